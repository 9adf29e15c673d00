//! Programs, kernels and their arguments.

use crate::{Buffer, Context, create, function, handle, info_string};
use bytemuck::Pod;
use opencl_sys::*;
use std::ffi::CString;
use std::ptr::{null, null_mut};

handle!(Program, clRetainProgram, clReleaseProgram, clGetProgramInfo);
handle!(Kernel, clRetainKernel, clReleaseKernel, clGetKernelInfo);

#[derive(Debug)]
pub struct BuildError {
    pub code: cl_int,
    pub log: String,
}

impl Context {
    /// A program that isn't built yet.
    #[track_caller]
    pub fn program(&self, source: impl AsRef<[u8]>) -> Program {
        let source = source.as_ref();
        // A length of 0 means a C string.
        let (mut text, length) = (if source.is_empty() { c"".as_ptr() } else { source.as_ptr().cast() }, source.len());
        // SAFETY: there is one string, of the length given.
        let raw = unsafe { create!(clCreateProgramWithSource(self.raw(), 1, &mut text, &length)) };
        Program(raw.check())
    }
}

impl Program {
    pub fn try_build(&self, options: impl AsRef<[u8]>) -> Result<(), BuildError> {
        let options = CString::new(options.as_ref()).unwrap();
        // SAFETY: the options are a C string, and there is no callback.
        match unsafe { function!(clBuildProgram)(self.0, 0, null(), options.as_ptr(), None, null_mut()) } {
            CL_SUCCESS => Ok(()),
            code => Err(BuildError { code, log: self.log() }),
        }
    }

    /// The build log of the first device.
    pub fn log(&self) -> String {
        let device = self.info_vec::<usize>(CL_PROGRAM_DEVICES)[0] as cl_device_id;
        // SAFETY: the handles are live, and `info_string` passes a buffer of the size that it states.
        info_string(CL_PROGRAM_BUILD_LOG, |name, size, value, size_out| unsafe {
            function!(clGetProgramBuildInfo)(self.0, device, name, size, value, size_out)
        })
    }

    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        let text = CString::new(name).unwrap();
        // SAFETY: the name is a C string.
        match unsafe { create!(clCreateKernel(self.0, text.as_ptr())) }.result() {
            Ok(raw) => Kernel(raw),
            Err(code) => panic!("clCreateKernel gave error {code} for {name}"),
        }
    }
}

impl Kernel {
    #[track_caller]
    pub fn set_arg(&self, index: u32, argument: &dyn Argument) {
        let code = argument.set(self, index);
        assert!(code == CL_SUCCESS, "clSetKernelArg gave error {code} for argument {index}");
    }

    /// Sets the arguments from the first on.
    #[track_caller]
    pub fn set_args(&self, arguments: &[&dyn Argument]) -> &Self {
        for (index, argument) in (0..).zip(arguments) {
            self.set_arg(index, *argument);
        }
        self
    }

    /// Returns the code of `clSetKernelArg`.
    pub fn set_bytes(&self, index: u32, bytes: &[u8]) -> cl_int {
        // SAFETY: the driver reads as many bytes as there are.
        unsafe { function!(clSetKernelArg)(self.0, index, bytes.len(), bytes.as_ptr().cast()) }
    }
}

/// A buffer, a number, or an array (for a vector).
pub trait Argument {
    /// Returns the code of `clSetKernelArg`.
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int;
}

impl<T> Argument for Buffer<T> {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        [self.raw() as usize].set(kernel, index)
    }
}

impl<T: Pod, const N: usize> Argument for [T; N] {
    fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
        kernel.set_bytes(index, bytemuck::cast_slice(self))
    }
}

macro_rules! number_arguments {
    ($($type:ty),+) => {$(
        impl Argument for $type {
            fn set(&self, kernel: &Kernel, index: u32) -> cl_int {
                [*self].set(kernel, index)
            }
        }
    )+};
}

number_arguments!(i8, u8, i16, u16, i32, u32, i64, u64, f32, f64);
