//! Command queues, and the common commands. Transfers block; launches don't.

use crate::handle::handle;
use crate::{Argument, Buffer, Context, Event, Kernel, call, create, function};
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
    pub(crate) fn pointers(&self) -> (u32, [*const usize; 3]) {
        let lists = [self.offset.as_ref(), Some(&self.global), self.local.as_ref()];
        (self.global.len() as u32, lists.map(|sizes| sizes.map_or(null(), Vec::as_ptr)))
    }
}

impl From<usize> for Range {
    fn from(items: usize) -> Self {
        Self::new(&[items])
    }
}

impl Context {
    /// An in-order queue.
    #[track_caller]
    pub fn queue(&self) -> Queue {
        self.queue_with(0)
    }

    #[track_caller]
    pub fn queue_with(&self, properties: cl_command_queue_properties) -> Queue {
        let (context, device) = (self.raw(), self.device().raw());
        let list = [CL_QUEUE_PROPERTIES.into(), properties, 0];
        // SAFETY: the handles are live, and the list ends in 0.
        let raw = unsafe { create!(clCreateCommandQueueWithProperties(context, device, list.as_ptr())) };
        Queue(raw.check())
    }
}

impl Queue {
    /// Makes a `clEnqueue*` call, passing it the last three arguments.
    pub fn try_enqueue(
        &self,
        after: &[&Event],
        call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
    ) -> Result<Event, cl_int> {
        let events: Vec<_> = after.iter().map(|event| event.raw()).collect();
        let ((count, list), mut event) = (crate::list(&events), null_mut());
        match call(count, list, &mut event) {
            // SAFETY: a call that succeeds gives us a reference to its event.
            CL_SUCCESS => Ok(unsafe { Event::from_raw(event) }),
            code => Err(code),
        }
    }

    pub fn try_launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[&Event]) -> Result<Event, cl_int> {
        let range = range.into();
        let (dimensions, [offset, global, local]) = range.pointers();
        // SAFETY: the handles are live, and each list of sizes is null or has one for each dimension.
        self.try_enqueue(after, |count, list, event| unsafe {
            function!(clEnqueueNDRangeKernel)(
                self.0,
                kernel.raw(),
                dimensions,
                offset,
                global,
                local,
                count,
                list,
                event,
            )
        })
    }

    #[track_caller]
    pub fn launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[&Event]) -> Event {
        self.try_launch(kernel, range, after).expect("clEnqueueNDRangeKernel")
    }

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

    /// Sets the arguments, launches, and waits.
    #[track_caller]
    pub fn run(&self, kernel: &Kernel, range: impl Into<Range>, arguments: &[&dyn Argument]) {
        self.launch(kernel.set_args(arguments), range, &[]).wait();
    }

    #[track_caller]
    pub fn marker(&self, after: &[&Event]) -> Event {
        // SAFETY: the queue is live.
        self.try_enqueue(after, |count, list, event| unsafe {
            function!(clEnqueueMarkerWithWaitList)(self.0, count, list, event)
        })
        .expect("clEnqueueMarkerWithWaitList")
    }

    #[track_caller]
    pub fn barrier(&self, after: &[&Event]) -> Event {
        // SAFETY: the queue is live.
        self.try_enqueue(after, |count, list, out| unsafe {
            function!(clEnqueueBarrierWithWaitList)(self.0, count, list, out)
        })
        .expect("clEnqueueBarrierWithWaitList")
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

    /// Overwrites the start of `buffer`.
    #[track_caller]
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, values: &[T]) {
        let (bytes, from) = (size_of_val(values), values.as_ptr().cast());
        // SAFETY: the write blocks, and `values` has that many bytes.
        unsafe { call!(clEnqueueWriteBuffer(self.0, buffer.raw(), CL_TRUE, 0, bytes, from, 0, null(), null_mut())) }
            .check();
    }

    #[track_caller]
    pub fn flush(&self) {
        // SAFETY: the queue is live.
        unsafe { call!(clFlush(self.0)) }.check();
    }

    #[track_caller]
    pub fn finish(&self) {
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.0)) }.check();
    }
}
