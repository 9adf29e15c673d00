//! Command queues, launches and reads. Reads block; launches don't.

use crate::{Buffer, Kernel, call, handle};
use bytemuck::Pod;
use opencl_sys::*;
use std::ptr::{null, null_mut};

handle!(Queue, clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo);

/// The work-items of a launch. A plain number converts to a range of one dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range {
    global: Vec<usize>,
    local: Option<Vec<usize>>,
    offset: Option<Vec<usize>>,
}

impl Range {
    pub fn new(global: &[usize]) -> Self {
        Self { global: global.into(), ..Self::default() }
    }

    pub fn local(self, local: &[usize]) -> Self {
        assert_eq!(local.len(), self.global.len(), "the group size has the wrong number of dimensions");
        Self { local: Some(local.into()), ..self }
    }

    pub fn offset(self, offset: &[usize]) -> Self {
        assert_eq!(offset.len(), self.global.len(), "the offset has the wrong number of dimensions");
        Self { offset: Some(offset.into()), ..self }
    }

    /// The dimensions, and the offset, the global size and the local size as a launch takes them.
    pub fn pointers(&self) -> (u32, [*const usize; 3]) {
        let lists = [self.offset.as_ref(), Some(&self.global), self.local.as_ref()];
        (self.global.len() as u32, lists.map(|sizes| sizes.map_or(null(), Vec::as_ptr)))
    }
}

impl From<usize> for Range {
    fn from(items: usize) -> Self {
        Self::new(&[items])
    }
}

impl Queue {
    /// A launch that makes no event.
    #[track_caller]
    pub fn submit(&self, kernel: &Kernel, range: &Range) {
        let ((dimensions, [offset, global, local]), kernel) = (range.pointers(), kernel.raw());
        // SAFETY: the handles are live, and each list of sizes is null or has one for each dimension.
        unsafe {
            call!(clEnqueueNDRangeKernel(self.0, kernel, dimensions, offset, global, local, 0, null(), null_mut()))
        }
        .check();
    }

    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Vec<T> {
        let mut values = vec![T::zeroed(); buffer.length()];
        self.read_into(buffer, &mut values);
        values
    }

    /// Reads the start of `buffer`.
    #[track_caller]
    pub fn read_into<T: Pod>(&self, buffer: &Buffer<T>, values: &mut [T]) {
        let (bytes, to) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: the read blocks, and `values` has room.
        unsafe { call!(clEnqueueReadBuffer(self.0, buffer.raw(), CL_TRUE, 0, bytes, to, 0, null(), null_mut())) }
            .check();
    }

    #[track_caller]
    pub fn finish(&self) {
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.0)) }.check();
    }
}
