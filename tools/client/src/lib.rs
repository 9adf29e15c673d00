//! An OpenCL client for `vulcl doctor`, `vulcl stress` and the tests. It works with any vendor's driver.
//!
//! The ICD loader is opened at run time by [`load`], so a program that uses this crate starts on a machine without one.
//! For the same reason, nothing here may call a function that `opencl_sys` declares: that would link the loader.
//!
//! [`call!`] and [`create!`] make raw calls, and leave errors to the caller. The typed wrappers own their objects, and
//! panic on an error unless they are named `try_*`. Each has a `raw()` handle. Wrappers that only tests need belong
//! in `tests/support`.

mod context;
mod handle;
pub mod intel;
mod loader;
mod memory;
mod platform;
mod program;
mod queue;
pub mod selection;

pub use context::Context;
pub use handle::{Query, info, info_string, info_vec, text, try_info_vec};
pub use loader::{Outcome, SYSTEM_LOADER, functions, library_of, list, load};
pub use memory::Buffer;
pub use opencl_sys as cl;
pub use platform::{Device, Platform, driver_version, extension_function, platform_names, platforms};
pub use program::{Argument, BuildError, Kernel, Program};
pub use queue::{Queue, Range};
