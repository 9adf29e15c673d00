//! What every test needs to reach vulcl as a program does, through the system's ICD loader. See `docs/contributing/testing.md`.
//!
//! Before `main`, the process selects the driver just built, a private cache and the Vulkan validation layer. A
//! validation message fails the tests that hold a [`Context`] at the time, and the process. A test that has asked for
//! a platform is ended if it hangs.
//!
//! The wrappers panic on an error unless they are named `try_*`. Each has a `raw()` handle for calls to [`cl`].

mod child;
mod command_buffer;
mod context;
mod environment;
mod event;
mod handle;
mod memory;
mod program;
mod queue;
#[path = "../../tools/src/selection.rs"]
mod selection;
mod spirv;
pub mod validation;
mod watchdog;

pub use bytemuck::{self, Pod};
pub use child::{ChildOutput, in_child, rerun, role, test_in_child};
pub use command_buffer::{CommandBuffer, extension_function};
pub use context::{Context, Device, Platform, platform};
pub use environment::{driver_dir, is_vulcl, llvm_version, repo_root};
pub use event::Event;
pub use handle::{check, create, info, info_string, info_vec};
pub use memory::Buffer;
pub use opencl_sys as cl;
pub use program::{Argument, BuildError, Kernel, Local, Program, Value};
pub use queue::{Queue, Range};
pub use spirv::assemble;
pub use watchdog::watch;
