//! The programs and kernel arguments that only tests need.

use crate::Context;
use opencl_sys::cl_int;
use std::ptr::null;
use vulcl_client::{Argument, Kernel, Program, create, function};

impl Context {
    /// A program that isn't built yet.
    pub fn try_spirv_program(&self, module: &[u8]) -> Result<Program, cl_int> {
        // SAFETY: the module has the length given, and the new program's reference is ours.
        unsafe {
            let raw = create!(clCreateProgramWithIL(self.raw(), module.as_ptr().cast(), module.len())).result()?;
            Ok(Program::from_raw(raw))
        }
    }
}

/// Specialisation of a SPIR-V program.
pub trait ProgramExt {
    /// Returns the code of `clSetProgramSpecializationConstant`.
    fn specialise(&self, id: u32, value: &[u8]) -> cl_int;
}

impl ProgramExt for Program {
    fn specialise(&self, id: u32, value: &[u8]) -> cl_int {
        // SAFETY: the value has the size given.
        unsafe { function!(clSetProgramSpecializationConstant)(self.raw(), id, value.len(), value.as_ptr().cast()) }
    }
}

/// This many bytes of local memory.
pub struct Local(pub usize);

/// Any bytes, passed by value.
pub struct Value(pub Vec<u8>);

impl Argument for Local {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        // SAFETY: a local argument has no value.
        unsafe { function!(clSetKernelArg)(kernel.raw(), index, self.0, null()) }
    }
}

impl Argument for Value {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        kernel.set_bytes(index, &self.0)
    }
}
