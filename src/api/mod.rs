//! The C entry points. They check handles and arguments, call the runtime, and turn `Result`s into codes.

mod dispatch;
mod entry;
mod info;
mod object;
mod platform;
mod pointers;
mod refusal;
