//! Calls through the ICD loader. Each function is looked up once, since `dlsym` would put a lock between the threads.

use crate::loader::{self, Loader, function};
use crate::stress::rule::Rule;
use anyhow::{Context, Result};
use opencl_sys::cl_icd::cl_icd_dispatch;
use std::ffi::c_void;
use std::sync::OnceLock;

static FUNCTIONS: OnceLock<cl_icd_dispatch> = OnceLock::new();

pub fn load() -> Result<()> {
    let loader = Loader::open(loader::SYSTEM).context("no OpenCL loader (install ocl-icd-libopencl1)")?;
    // SAFETY: every field is an optional function or a pointer, for which zero is none.
    let mut table: cl_icd_dispatch = unsafe { std::mem::zeroed() };
    macro_rules! load {
        ($($name:ident)+) => { $(table.$name = Some(function!(loader, $name));)+ };
    }
    load! {
        clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo clCreateContext clReleaseContext
        clGetExtensionFunctionAddressForPlatform
        clCreateCommandQueue clReleaseCommandQueue clFlush clFinish clCreateBuffer clReleaseMemObject
        clCreateProgramWithSource clBuildProgram clGetProgramBuildInfo clReleaseProgram
        clCreateKernel clSetKernelArg clReleaseKernel clEnqueueNDRangeKernel
        clEnqueueWriteBuffer clEnqueueReadBuffer clEnqueueCopyBuffer clEnqueueFillBuffer
        clEnqueueMapBuffer clEnqueueUnmapMemObject clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clCreateUserEvent clSetUserEventStatus clSetEventCallback clWaitForEvents
        clGetEventInfo clGetEventProfilingInfo clReleaseEvent
    }
    // A loader for OpenCL 1.2 has none of these.
    if loader.function("clSVMAlloc", |table| table.clSVMAlloc).is_ok() {
        load! {
            clSVMAlloc clEnqueueSVMFree clSetKernelArgSVMPointer
            clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap
        }
    }
    FUNCTIONS.get_or_init(|| table);
    Ok(())
}

pub fn functions() -> &'static cl_icd_dispatch {
    FUNCTIONS.wait()
}

/// An OpenCL object, or memory that OpenCL uses.
#[derive(Clone, Copy)]
pub struct Raw(pub *mut c_void);

// SAFETY: OpenCL's objects may be used from any thread. The model orders the uses of kernels and of memory.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

/// A call's name and error code.
#[must_use]
pub struct Called(pub &'static str, pub i32);

impl Called {
    /// Every call of a case is valid, so an error is a finding.
    pub fn or_stop(self, step: Option<usize>) {
        if self.1 != 0 {
            let place = step.map_or(String::new(), |id| format!(" in step {id}"));
            super::stop(Rule::CallFailed, step, format!("{} returned {}{place}", self.0, self.1));
        }
    }
}

/// Calls a function that returns a code. It needs an `unsafe` block.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::stress::child::opencl::Called(
            stringify!($name),
            $crate::stress::child::opencl::functions().$name.expect("`load` lists it")($($argument),*),
        )
    };
}

/// Calls a function that returns an object and stores a code, and stops on an error. It needs an `unsafe` block.
macro_rules! create {
    ($step:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        use $crate::stress::child::opencl::{Called, Raw, functions};
        let mut code = 0;
        let object = functions().$name.expect("`load` lists it")($($argument,)* &mut code);
        Called(stringify!($name), code).or_stop($step);
        Raw(object)
    }};
}

pub(super) use {call, create};

/// The text that a `clGet*Info` call gives, or none. `query` gets the call's last three arguments.
pub fn text(query: impl Fn(usize, *mut c_void, *mut usize) -> Called) -> String {
    let mut size = 0;
    let _ = query(0, std::ptr::null_mut(), &mut size);
    let mut bytes = vec![0u8; size];
    let _ = query(size, bytes.as_mut_ptr().cast(), std::ptr::null_mut());
    String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().into()
}

/// One reference to an event.
pub struct Event(pub Raw);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        unsafe { call!(clReleaseEvent(self.0.0)) }.or_stop(None);
    }
}

/// A wait list's count and address.
pub fn wait_list(events: &[*mut c_void]) -> (u32, *const *mut c_void) {
    (events.len() as u32, if events.is_empty() { std::ptr::null() } else { events.as_ptr() })
}
