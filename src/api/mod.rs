//! The C entry points. They check handles and arguments, call the runtime, and turn `Result`s into codes.

mod command_buffer;
mod context;
mod device;
mod device_info;
mod dispatch;
mod enqueue;
mod entry;
mod event;
mod image;
mod image_transfer;
mod info;
mod kernel;
mod language_info;
mod launch;
mod memory;
mod object;
mod platform;
mod pointers;
mod program;
mod queue;
mod record;
mod refusal;
mod sampler;
mod subgroups;
mod svm;
mod transfer;

pub use platform::linked_platform;
