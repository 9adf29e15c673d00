//! OpenCL's objects and their rules, in safe Rust.

pub mod command;
pub mod context;
pub mod engine;
pub mod event;
pub mod memory;
pub mod platform;
pub mod program;
pub mod queue;
pub mod storage;

pub use command::buffer::CommandBuffer;
pub use context::Context;
pub use event::Event;
pub use memory::Memory;
pub use platform::Device;
pub use program::Program;
pub use program::kernel::Kernel;
pub use queue::Queue;
