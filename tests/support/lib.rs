//! What every test needs to reach vulcl as a program does, through the system's ICD loader. See
//! `docs/contributing/testing.md`.
//!
//! Before `main`, the process selects the driver just built, a private cache and the Vulkan validation layer. A
//! validation message fails the tests that hold a [`Context`] at the time, and the process. A test that has asked for
//! a platform is ended if it hangs.
//!
//! The wrappers of OpenCL objects come from `vulcl_client`. What only tests need is added here, partly through traits
//! such as [`QueueExt`]. All panic on an error unless they are named `try_*`, and each has a `raw()` handle for calls
//! to [`cl`].

mod child;
mod command_buffer;
mod context;
mod environment;
mod event;
mod intel;
mod program;
mod queue;
mod scratch;
mod settings;
mod skip;
mod spirv;
pub mod validation;
mod watchdog;

pub use bytemuck::{self, Pod};
pub use child::{ChildOutput, in_child, rerun, role, test_in_child};
pub use command_buffer::{CommandBuffer, QueueReplayExt};
pub use context::{Context, DeviceExt, platform};
pub use event::Event;
pub use intel::{INTEL_GPUS, intel_gpu, launch_blindly, on_intel_gpus};
pub use opencl_sys as cl;
pub use program::{Local, ProgramExt, Value};
pub use queue::QueueExt;
pub use settings::{checks_results, driver_dir, is_vulcl, repo_root};
pub use skip::{requires, skip, skip_without};
pub use spirv::assemble;
pub use vulcl_client::{
    Argument, Buffer, BuildError, Device, Kernel, Platform, Program, Queue, Range, extension_function, info,
    info_string, info_vec, list, try_extension,
};
pub use watchdog::watch;

use cl::{CL_SUCCESS, cl_int};
use std::ffi::c_void;

/// As [`try_extension!`], but it panics if there is no such function.
#[macro_export]
macro_rules! extension {
    ($type:ident) => {
        $crate::try_extension!($type).expect(stringify!($type))
    };
}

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
