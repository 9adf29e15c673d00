//! Command buffers of `cl_khr_command_buffer`.

use crate::{Event, QueueExt, extension};
use opencl_sys::*;
use std::ptr::null;
use vulcl_client::{Buffer, Kernel, Outcome, Queue, Range, handle};

/// `record!(buffer, clCommandFillBufferKHR_t, wait_list, arguments...)` gives the sync point. It needs `unsafe`.
#[macro_export]
macro_rules! record {
    ($buffer:expr, $type:ident, $after:expr $(, $argument:expr)*) => {{
        let (after, mut point): (&[u32], u32) = ($after, 0);
        let (count, list) = $crate::list(after);
        let (queue, handle) = (std::ptr::null_mut(), std::ptr::null_mut());
        let call = $crate::extension!($type);
        match call($buffer.raw(), queue, std::ptr::null(), $($argument,)* count, list, &mut point, handle) {
            0 => Ok(point),
            code => Err::<u32, i32>(code),
        }
    }};
}

handle!(
    CommandBuffer,
    extension!(clRetainCommandBufferKHR_t),
    extension!(clReleaseCommandBufferKHR_t),
    extension!(clGetCommandBufferInfoKHR_t)
);

/// Makes command buffers, and enqueues them.
pub trait QueueReplayExt {
    fn command_buffer(&self) -> CommandBuffer;
    fn try_replay(&self, buffer: &CommandBuffer, after: &[&Event]) -> Result<Event, cl_int>;
    fn replay(&self, buffer: &CommandBuffer, after: &[&Event]) -> Event;
}

impl QueueReplayExt for Queue {
    #[track_caller]
    fn command_buffer(&self) -> CommandBuffer {
        let mut code = cl_int::MIN;
        // SAFETY: the list is one live queue.
        let value = unsafe { extension!(clCreateCommandBufferKHR_t)(1, &self.raw(), null(), &mut code) };
        CommandBuffer(Outcome { call: "clCreateCommandBufferKHR", code, value }.check())
    }

    fn try_replay(&self, buffer: &CommandBuffer, after: &[&Event]) -> Result<Event, cl_int> {
        // SAFETY: the handles are live.
        self.try_enqueue(after, |count, list, event| unsafe {
            extension!(clEnqueueCommandBufferKHR_t)(1, &mut self.raw(), buffer.0, count, list, event)
        })
    }

    #[track_caller]
    fn replay(&self, buffer: &CommandBuffer, after: &[&Event]) -> Event {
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
        Outcome { call: "clFinalizeCommandBufferKHR", code: self.try_finalize(), value: () }.check();
    }
}
