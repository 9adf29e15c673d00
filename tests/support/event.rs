//! Events, user events and callbacks.

use crate::Context;
use opencl_sys::*;
use std::ffi::c_void;
use vulcl_client::{Outcome, call, create, function, handle, info};

handle!(Event, clRetainEvent, clReleaseEvent, clGetEventInfo);

impl Context {
    #[track_caller]
    pub fn user_event(&self) -> Event {
        // SAFETY: the context is live.
        Event(unsafe { create!(clCreateUserEvent(self.raw())) }.check())
    }
}

impl Event {
    /// Hands the reference to the caller.
    pub fn into_raw(self) -> cl_event {
        std::mem::ManuallyDrop::new(self).0
    }

    #[track_caller]
    pub fn status(&self) -> cl_int {
        self.info(CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    #[track_caller]
    pub fn set_status(&self, status: cl_int) {
        // SAFETY: the event is live.
        unsafe { call!(clSetUserEventStatus(self.0, status)) }.check();
    }

    /// Returns the code of `clWaitForEvents`.
    pub fn try_wait(&self) -> cl_int {
        // SAFETY: the list is one live event.
        unsafe { function!(clWaitForEvents)(1, &self.0) }
    }

    #[track_caller]
    pub fn wait(&self) {
        Outcome { call: "clWaitForEvents", code: self.try_wait(), value: () }.check();
    }

    /// One of the `CL_PROFILING_COMMAND_*` times.
    #[track_caller]
    pub fn time(&self, name: cl_profiling_info) -> u64 {
        // SAFETY: the event is live, and `info` passes a buffer of the size that it states.
        info(name, |name, size, value, size_out| unsafe {
            function!(clGetEventProfilingInfo)(self.0, name, size, value, size_out)
        })
    }

    /// Calls `callback` with the status that the driver passes. A panic in it aborts the process.
    #[track_caller]
    pub fn on<F: FnOnce(cl_int) + Send + 'static>(&self, status: cl_int, callback: F) {
        extern "C" fn call<F: FnOnce(cl_int)>(_: cl_event, status: cl_int, callback: *mut c_void) {
            // SAFETY: this is the box made below, and a callback runs once.
            (unsafe { Box::from_raw(callback.cast::<F>()) })(status);
        }
        let callback = Box::into_raw(Box::new(callback)).cast();
        // SAFETY: the event is live, and `call` knows the data's type.
        unsafe { call!(clSetEventCallback(self.0, status, Some(call::<F>), callback)) }.check();
    }
}
