//! What the child adds to `vulcl_client`'s raw calls. A failed call is a finding here, so nothing may panic on one.

use crate::stress::case::Id;
use crate::stress::rule::Rule;
use std::ffi::c_void;
use vulcl_client::{Outcome, call};

/// An OpenCL object, or memory that OpenCL uses.
#[derive(Clone, Copy)]
pub struct Raw(pub *mut c_void);

// SAFETY: OpenCL's objects may be used from any thread. The model orders the uses of kernels and of memory.
unsafe impl Send for Raw {}
// SAFETY: as above.
unsafe impl Sync for Raw {}

pub trait OrStop<T> {
    /// Every call of a case is valid, so an error is a finding, and ends the case.
    fn or_stop(self, step: Option<Id>) -> T;
}

impl<T> OrStop<T> for Outcome<T> {
    fn or_stop(self, step: Option<Id>) -> T {
        if self.code != 0 {
            let place = step.map_or(String::new(), |id| format!(" in step {id}"));
            super::stop(Rule::CallFailed, step, format!("{} returned {}{place}", self.call, self.code));
        }
        self.value
    }
}

/// One reference to an event.
pub struct Event(pub Raw);

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        unsafe { call!(clReleaseEvent(self.0.0)) }.or_stop(None);
    }
}
