//! The queues and commands that only tests need. Transfers block; launches don't.

use crate::{Context, Event};
use bytemuck::Pod;
use opencl_sys::*;
use std::ptr::{null, null_mut};
use vulcl_client::{Argument, Buffer, Kernel, Queue, Range, call, create, function};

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
        // SAFETY: the handles are live, the list ends in 0, and the new queue's reference is ours.
        unsafe { Queue::from_raw(create!(clCreateCommandQueueWithProperties(context, device, list.as_ptr())).check()) }
    }
}

/// Commands with wait lists and events, and writes.
pub trait QueueExt {
    /// Makes a `clEnqueue*` call, passing it the last three arguments.
    fn try_enqueue(
        &self,
        after: &[&Event],
        call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
    ) -> Result<Event, cl_int>;
    fn try_launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[&Event]) -> Result<Event, cl_int>;
    fn launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[&Event]) -> Event;
    /// Sets the arguments, launches, and waits.
    fn run(&self, kernel: &Kernel, range: impl Into<Range>, arguments: &[&dyn Argument]);
    fn marker(&self, after: &[&Event]) -> Event;
    fn barrier(&self, after: &[&Event]) -> Event;
    /// Overwrites the start of `buffer`.
    fn write<T: Pod>(&self, buffer: &Buffer<T>, values: &[T]);
    fn flush(&self);
}

impl QueueExt for Queue {
    fn try_enqueue(
        &self,
        after: &[&Event],
        call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
    ) -> Result<Event, cl_int> {
        let events: Vec<_> = after.iter().map(|event| event.raw()).collect();
        let ((count, list), mut event) = (vulcl_client::list(&events), null_mut());
        match call(count, list, &mut event) {
            // SAFETY: a call that succeeds gives us a reference to its event.
            CL_SUCCESS => Ok(unsafe { Event::from_raw(event) }),
            code => Err(code),
        }
    }

    fn try_launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[&Event]) -> Result<Event, cl_int> {
        let range = range.into();
        let (dimensions, [offset, global, local]) = range.pointers();
        // SAFETY: the handles are live, and each list of sizes is null or has one for each dimension.
        self.try_enqueue(after, |count, list, event| unsafe {
            function!(clEnqueueNDRangeKernel)(
                self.raw(),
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
    fn launch(&self, kernel: &Kernel, range: impl Into<Range>, after: &[&Event]) -> Event {
        self.try_launch(kernel, range, after).expect("clEnqueueNDRangeKernel")
    }

    #[track_caller]
    fn run(&self, kernel: &Kernel, range: impl Into<Range>, arguments: &[&dyn Argument]) {
        self.launch(kernel.set_args(arguments), range, &[]).wait();
    }

    #[track_caller]
    fn marker(&self, after: &[&Event]) -> Event {
        // SAFETY: the queue is live.
        self.try_enqueue(after, |count, list, event| unsafe {
            function!(clEnqueueMarkerWithWaitList)(self.raw(), count, list, event)
        })
        .expect("clEnqueueMarkerWithWaitList")
    }

    #[track_caller]
    fn barrier(&self, after: &[&Event]) -> Event {
        // SAFETY: the queue is live.
        self.try_enqueue(after, |count, list, out| unsafe {
            function!(clEnqueueBarrierWithWaitList)(self.raw(), count, list, out)
        })
        .expect("clEnqueueBarrierWithWaitList")
    }

    #[track_caller]
    fn write<T: Pod>(&self, buffer: &Buffer<T>, values: &[T]) {
        let (bytes, from) = (size_of_val(values), values.as_ptr().cast());
        // SAFETY: the write blocks, and `values` has that many bytes.
        unsafe {
            call!(clEnqueueWriteBuffer(self.raw(), buffer.raw(), CL_TRUE, 0, bytes, from, 0, null(), null_mut()))
        }
        .check();
    }

    #[track_caller]
    fn flush(&self) {
        // SAFETY: the queue is live.
        unsafe { call!(clFlush(self.raw())) }.check();
    }
}
