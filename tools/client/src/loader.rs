//! The ICD loader's functions, and raw calls of them.
//!
//! A process opens one library, and never closes it, since drivers leave threads behind. Every function is looked up
//! at the start, because `dlsym` takes a lock that would serialise the threads of a stress test.

use anyhow::{Context, Result};
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_SUCCESS, cl_int};
use std::ffi::{CStr, OsStr, c_void};
use std::sync::OnceLock;

/// The name by which programs find the system's loader.
pub const SYSTEM_LOADER: &str = "libOpenCL.so.1";

static FUNCTIONS: OnceLock<cl_icd_dispatch> = OnceLock::new();

/// Opens the loader that all later calls go to.
pub fn load(name: impl AsRef<OsStr>) -> Result<()> {
    open(name.as_ref(), "clGetPlatformIDs")
}

/// Fails unless the library exports the function `required`. Others may be missing, as in a loader for OpenCL 1.2.
pub(crate) fn open(name: &OsStr, required: &str) -> Result<()> {
    // SAFETY: every OpenCL program loads this library.
    let library = Box::leak(Box::new(unsafe { Library::new(name) }?));
    // SAFETY: the address isn't used.
    unsafe { library.get::<*const c_void>(required.as_bytes()) }.context("it isn't an OpenCL library")?;
    // SAFETY: every field is an optional function or a pointer, for which zero is none.
    let mut table: cl_icd_dispatch = unsafe { std::mem::zeroed() };
    macro_rules! look_up {
        ($($name:ident)+) => {$(
            // SAFETY: the field has the signature that OpenCL gives to this name, and the library is never closed.
            table.$name = unsafe { library.get(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol);
        )+};
    }
    look_up! {
        clGetPlatformIDs clGetPlatformInfo clGetExtensionFunctionAddressForPlatform clGetDeviceIDs clGetDeviceInfo
        clCreateContext clRetainContext clReleaseContext clGetContextInfo
        clCreateCommandQueue clCreateCommandQueueWithProperties clRetainCommandQueue clReleaseCommandQueue
        clGetCommandQueueInfo clFlush clFinish clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clCreateBuffer clCreateImage2D clRetainMemObject clReleaseMemObject clGetMemObjectInfo
        clEnqueueWriteBuffer clEnqueueReadBuffer clEnqueueCopyBuffer clEnqueueFillBuffer
        clEnqueueMapBuffer clEnqueueUnmapMemObject
        clSVMAlloc clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
        clCreateProgramWithSource clCreateProgramWithIL clSetProgramSpecializationConstant clBuildProgram
        clRetainProgram clReleaseProgram clGetProgramInfo clGetProgramBuildInfo
        clCreateKernel clRetainKernel clReleaseKernel clGetKernelInfo clSetKernelArg clSetKernelArgSVMPointer
        clEnqueueNDRangeKernel
        clCreateUserEvent clSetUserEventStatus clSetEventCallback clWaitForEvents
        clRetainEvent clReleaseEvent clGetEventInfo clGetEventProfilingInfo
    }
    FUNCTIONS.set(table).ok().context("this process has an OpenCL library already")
}

/// A field is `None` where the loader lacks the function, or [`load`] doesn't look it up.
pub fn functions() -> &'static cl_icd_dispatch {
    FUNCTIONS.get().expect("`load` comes before any OpenCL call")
}

/// The path of the library that holds the function at this address.
pub fn library_of(function: usize) -> Option<String> {
    // SAFETY: `dladdr` takes any address, and fills the zeroed record with strings that live as long as the library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(function as *const c_void, &mut found) != 0)
            .then(|| CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())
    }
}

/// The count and address by which a call takes a list. OpenCL wants null for an empty one.
pub fn list<T>(items: &[T]) -> (u32, *const T) {
    (items.len() as u32, if items.is_empty() { std::ptr::null() } else { items.as_ptr() })
}

/// What a call gave.
#[must_use]
pub struct Outcome<T = ()> {
    pub call: &'static str,
    pub code: cl_int,
    pub value: T,
}

impl<T> Outcome<T> {
    /// Panics on an error.
    #[track_caller]
    pub fn check(self) -> T {
        assert!(self.code == CL_SUCCESS, "{} gave error {}", self.call, self.code);
        self.value
    }

    pub fn result(self) -> Result<T, cl_int> {
        if self.code == CL_SUCCESS { Ok(self.value) } else { Err(self.code) }
    }
}

/// The loader's function of this name. It panics if there is none.
#[macro_export]
macro_rules! function {
    ($name:ident) => {
        $crate::functions().$name.expect(concat!("the loader has no ", stringify!($name)))
    };
}

/// Calls a function that returns a code, and gives the [`Outcome`]. It needs an `unsafe` block.
#[macro_export]
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::Outcome { call: stringify!($name), code: $crate::function!($name)($($argument),*), value: () }
    };
}

/// As [`call!`], for a function that returns an object. Leave out its last argument, through which it stores the code.
#[macro_export]
macro_rules! create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        // A driver that stores no code has failed.
        let mut code = $crate::cl::cl_int::MIN;
        let value = $crate::function!($name)($($argument,)* &mut code);
        $crate::Outcome { call: stringify!($name), code, value }
    }};
}
