//! What every test needs to reach vulcl as a program does, through the system's ICD loader. See
//! `docs/contributing/testing.md`.
//!
//! Before `main`, the process selects the driver just built, a private cache and the Vulkan validation layer. A
//! validation message fails the tests that hold a [`Context`] at the time, and the process. A test that has asked for
//! a platform is ended if it hangs.
//!
//! The wrappers of OpenCL objects come from `vulcl_client`. They panic on an error unless they are named `try_*`, and
//! each has a `raw()` handle for calls to [`cl`].

mod child;
mod context;
mod environment;
mod scratch;
mod settings;
mod skip;
mod spirv;
pub mod validation;
mod watchdog;

pub use bytemuck::{self, Pod};
pub use child::{ChildOutput, in_child, rerun, role, test_in_child};
pub use context::{Context, platform};
pub use opencl_sys as cl;
pub use settings::{driver_dir, is_vulcl, repo_root};
pub use skip::{requires, skip, skip_without};
pub use spirv::assemble;
pub use vulcl_client::{
    Argument, Buffer, BuildError, CommandBuffer, Device, Event, Kernel, Local, Platform, Program, Queue, Range, Value,
    extension, extension_function, info, info_string, info_vec, record,
};
pub use watchdog::watch;

use cl::{CL_SUCCESS, cl_int};
use std::ffi::c_void;

/// Checks the code of a call to [`cl`].
#[track_caller]
pub fn check(code: cl_int) {
    assert!(code == CL_SUCCESS, "an OpenCL call returned {code}");
}

/// Makes a call to [`cl`] that returns an object and writes its error code through a pointer.
pub fn create(call: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<*mut c_void, cl_int> {
    let mut code = cl_int::MIN;
    let object = call(&mut code);
    if code == CL_SUCCESS { Ok(object) } else { Err(code) }
}

/// The major version of the LLVM that the compiler was built with.
pub fn llvm_version() -> u32 {
    let output = ChildOutput::of(std::process::Command::new(driver_dir().join("vulcl-compile")).arg("--version"));
    output.stdout.split_whitespace().last().and_then(|word| word.parse().ok()).expect("the compiler names its LLVM")
}
