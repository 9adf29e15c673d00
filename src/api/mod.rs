//! The C entry points. They check handles and arguments, call the runtime, and turn `Result`s into codes.

mod context;
mod device;
mod device_info;
mod dispatch;
mod entry;
mod info;
mod kernel;
mod object;
mod platform;
mod pointers;
mod program;
mod refusal;
