//! Command buffers of `cl_khr_command_buffer`.

use crate::handle::handle;
use crate::{Buffer, Event, Kernel, Queue, Range, check, create, platform};
use opencl_sys::*;
use std::ffi::{CString, c_void};
use std::ptr::null;

/// The address of an extension's function.
pub fn extension_function(name: &str) -> *mut c_void {
    let name = CString::new(name).unwrap();
    // SAFETY: the platform is live, and the name is a C string.
    unsafe { clGetExtensionFunctionAddressForPlatform(platform().raw(), name.as_ptr()) }
}

/// `extension!(clFinalizeCommandBufferKHR_t)` is the function that this type is named for. It needs `unsafe`.
#[macro_export]
macro_rules! extension {
    ($type:ident) => {{
        let address = $crate::extension_function(stringify!($type).trim_end_matches("_t"));
        std::mem::transmute::<*mut std::ffi::c_void, $crate::cl::$type>(address).expect(stringify!($type))
    }};
}

/// `record!(buffer, clCommandFillBufferKHR_t, wait_list, arguments...)` gives the sync point. It needs `unsafe`.
#[macro_export]
macro_rules! record {
    ($buffer:expr, $type:ident, $after:expr $(, $argument:expr)*) => {{
        let (after, mut point): (&[u32], u32) = ($after, 0);
        let (count, list) = (after.len() as u32, if after.is_empty() { std::ptr::null() } else { after.as_ptr() });
        let (queue, handle) = (std::ptr::null_mut(), std::ptr::null_mut());
        let call = $crate::extension!($type);
        match call($buffer.raw(), queue, std::ptr::null(), $($argument,)* count, list, &mut point, handle) {
            0 => Ok(point),
            code => Err::<u32, i32>(code),
        }
    }};
}

unsafe fn retain(raw: *mut c_void) -> cl_int {
    // SAFETY: the caller holds a reference.
    unsafe { extension!(clRetainCommandBufferKHR_t)(raw) }
}

unsafe fn release(raw: *mut c_void) -> cl_int {
    // SAFETY: the caller holds a reference.
    unsafe { extension!(clReleaseCommandBufferKHR_t)(raw) }
}

unsafe fn get_info(raw: *mut c_void, name: cl_uint, size: usize, value: *mut c_void, size_out: *mut usize) -> cl_int {
    // SAFETY: the caller holds a reference, and gives the room that it states.
    unsafe { extension!(clGetCommandBufferInfoKHR_t)(raw, name, size, value, size_out) }
}

handle!(CommandBuffer, retain, release, get_info);

impl Queue {
    #[track_caller]
    pub fn command_buffer(&self) -> CommandBuffer {
        // SAFETY: the list is one live queue.
        let made = create(|code| unsafe { extension!(clCreateCommandBufferKHR_t)(1, &self.raw(), null(), code) });
        CommandBuffer(made.expect("clCreateCommandBufferKHR"))
    }

    pub fn try_replay(&self, buffer: &CommandBuffer, after: &[&Event]) -> Result<Event, cl_int> {
        // SAFETY: the handles are live.
        self.try_enqueue(after, |count, list, event| unsafe {
            extension!(clEnqueueCommandBufferKHR_t)(1, &mut self.raw(), buffer.0, count, list, event)
        })
    }

    #[track_caller]
    pub fn replay(&self, buffer: &CommandBuffer, after: &[&Event]) -> Event {
        self.try_replay(buffer, after).expect("clEnqueueCommandBufferKHR")
    }
}

/// Each command gives its sync point, and its offsets and lengths are in bytes.
impl CommandBuffer {
    pub fn try_launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[u32]) -> Result<u32, cl_int> {
        let range = range.into();
        let (dimensions, [offset, global, local]) = range.pointers();
        // SAFETY: the handles are live, and each list of sizes is null or has one for each dimension.
        unsafe { record!(self, clCommandNDRangeKernelKHR_t, after, kernel.raw(), dimensions, offset, global, local) }
    }

    #[track_caller]
    pub fn launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[u32]) -> u32 {
        self.try_launch(kernel, range, after).expect("clCommandNDRangeKernelKHR")
    }

    pub fn copy<T>(
        &self,
        from: (&Buffer<T>, usize),
        to: (&Buffer<T>, usize),
        len: usize,
        after: &[u32],
    ) -> Result<u32, cl_int> {
        // SAFETY: the handles are live.
        unsafe { record!(self, clCommandCopyBufferKHR_t, after, from.0.raw(), to.0.raw(), from.1, to.1, len) }
    }

    pub fn fill<T>(&self, to: (&Buffer<T>, usize), pattern: &[u8], len: usize, after: &[u32]) -> Result<u32, cl_int> {
        let (bytes, size) = (pattern.as_ptr().cast(), pattern.len());
        // SAFETY: the handles are live, and the pattern is read during the call.
        unsafe { record!(self, clCommandFillBufferKHR_t, after, to.0.raw(), bytes, size, to.1, len) }
    }

    pub fn barrier(&self, after: &[u32]) -> Result<u32, cl_int> {
        // SAFETY: the handle is live.
        unsafe { record!(self, clCommandBarrierWithWaitListKHR_t, after) }
    }

    pub fn try_finalize(&self) -> cl_int {
        // SAFETY: the handle is live.
        unsafe { extension!(clFinalizeCommandBufferKHR_t)(self.0) }
    }

    #[track_caller]
    pub fn finalize(&self) {
        check(self.try_finalize());
    }
}
