//! OpenCL's objects and their rules, in safe Rust.

pub mod addressed;
pub mod binary;
pub mod cache;
pub mod code;
pub mod command;
pub mod compiler;
mod context;
pub mod engine;
mod event;
mod guard;
pub mod image;
pub mod kernel;
pub mod launch;
pub mod mapping;
pub mod memory;
mod pace;
pub mod platform;
pub mod printf;
mod program;
pub mod queue;
pub mod range;
pub mod shape;
mod staging;
mod storage;
pub mod svm;
mod time_limit;
pub mod transfer;
mod windows;
mod work;

pub use context::Context;
pub use event::Event;
pub use kernel::Kernel;
pub use memory::Memory;
pub use platform::Device;
pub use program::Program;
pub use queue::Queue;
