//! The ICD loader, opened at run time so that the command starts without one.

use crate::stress::rule::Rule;
use anyhow::{Context, Result};
use libloading::Library;
use opencl_sys::cl_function_types::*;
use std::ffi::c_void;
use std::sync::OnceLock;

static FUNCTIONS: OnceLock<Functions> = OnceLock::new();

macro_rules! functions {
    ($($name:ident: $type:ty,)+) => {
        #[allow(non_snake_case)]
        pub struct Functions {
            $(pub $name: $type,)+
        }

        pub fn load() -> Result<()> {
            // SAFETY: this is the library that OpenCL programs link. It stays loaded, and the types are OpenCL's.
            let functions = unsafe {
                let library = Library::new("libOpenCL.so.1").context("no OpenCL loader (install ocl-icd-libopencl1)")?;
                let library = Box::leak(Box::new(library));
                Functions { $($name: *library.get(stringify!($name).as_bytes())?,)+ }
            };
            FUNCTIONS.get_or_init(|| functions);
            Ok(())
        }
    };
}

functions! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateContext: clCreateContext_t,
    clReleaseContext: clReleaseContext_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clCreateBuffer: clCreateBuffer_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clBuildProgram: clBuildProgram_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clReleaseProgram: clReleaseProgram_t,
    clCreateKernel: clCreateKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clReleaseKernel: clReleaseKernel_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
    clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
    clFlush: clFlush_t,
    clFinish: clFinish_t,
    clCreateUserEvent: clCreateUserEvent_t,
    clSetUserEventStatus: clSetUserEventStatus_t,
    clSetEventCallback: clSetEventCallback_t,
    clWaitForEvents: clWaitForEvents_t,
    clGetEventInfo: clGetEventInfo_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clReleaseEvent: clReleaseEvent_t,
}

pub fn functions() -> &'static Functions {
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
            $crate::stress::child::opencl::functions().$name.expect("the loader has it")($($argument),*),
        )
    };
}

/// Calls a function that returns an object and stores a code, and stops on an error. It needs an `unsafe` block.
macro_rules! create {
    ($step:expr, $name:ident($($argument:expr),* $(,)?)) => {{
        use $crate::stress::child::opencl::{Called, Raw, functions};
        let mut code = 0;
        let object = functions().$name.expect("the loader has it")($($argument,)* &mut code);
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
