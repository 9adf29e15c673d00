//! OpenCL's objects and their rules, in safe Rust.
//!
//! Each module uses only those before it in this order: `device`, `platform`, `engine`, `storage`, `context`,
//! `memory`, `program`, `queue`, `event`, `command`.

pub mod command;
mod context;
mod device;
pub mod engine;
mod event;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod storage;

pub use command::buffer::CommandBuffer;
pub use context::Context;
pub use device::Device;
pub use event::Event;
pub use memory::Memory;
pub use program::{Program, kernel::Kernel};
pub use queue::Queue;
