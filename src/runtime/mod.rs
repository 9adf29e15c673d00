//! OpenCL's objects and their rules, in safe Rust.

pub mod binary;
pub mod cache;
pub mod code;
pub mod compiler;
mod context;
pub mod kernel;
pub mod platform;
pub mod printf;
mod program;

pub use context::Context;
pub use kernel::Kernel;
pub use platform::Device;
pub use program::Program;
