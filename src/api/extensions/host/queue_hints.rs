//! A queue's priority and throttle, and the call by which programs for OpenCL 1.2 give them.

use crate::api::extensions::{Extension, Kind, always};
use crate::api::queue::clCreateCommandQueueWithProperties;
use crate::error::{Result, bail};
use crate::event::{Hints, Priority};
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[
    Extension {
        functions: &[("clCreateCommandQueueWithPropertiesKHR", clCreateCommandQueueWithProperties as *mut _)],
        ..Extension::new("cl_khr_create_command_queue", Kind::Host, always)
    },
    Extension::new("cl_khr_priority_hints", Kind::Host, always),
    Extension::new("cl_khr_throttle_hints", Kind::Host, always),
];

/// Takes the values of the two properties, where they are given.
pub fn read(priority: Option<cl_queue_properties>, throttle: Option<cl_queue_properties>) -> Result<Hints> {
    let priority = match priority.map(cl_uint::try_from) {
        Some(Ok(CL_QUEUE_PRIORITY_HIGH_KHR)) => Priority::High,
        Some(Ok(CL_QUEUE_PRIORITY_MED_KHR)) | None => Priority::Medium,
        Some(Ok(CL_QUEUE_PRIORITY_LOW_KHR)) => Priority::Low,
        Some(_) => bail!(CL_INVALID_VALUE, "the queue's priority isn't high, medium or low"),
    };
    let is_throttled = match throttle.map(cl_uint::try_from) {
        Some(Ok(CL_QUEUE_THROTTLE_HIGH_KHR | CL_QUEUE_THROTTLE_MED_KHR)) | None => false,
        Some(Ok(CL_QUEUE_THROTTLE_LOW_KHR)) => true,
        Some(_) => bail!(CL_INVALID_VALUE, "the queue's throttle isn't high, medium or low"),
    };
    Ok(Hints { priority, is_throttled })
}
