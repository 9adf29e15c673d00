//! A queue's priority and throttle, and the call by which programs for OpenCL 1.2 give them.

use crate::api::extensions::{Extension, Kind, always};
use crate::api::queue::clCreateCommandQueueWithProperties;

pub const EXTENSIONS: &[Extension] = &[
    Extension {
        functions: &[("clCreateCommandQueueWithPropertiesKHR", clCreateCommandQueueWithProperties as *mut _)],
        ..Extension::new("cl_khr_create_command_queue", Kind::Host, always)
    },
    Extension::new("cl_khr_priority_hints", Kind::Host, always),
    Extension::new("cl_khr_throttle_hints", Kind::Host, always),
];
