//! The group size that a launch without one would get.

use crate::api::commands::launch::clGetKernelSuggestedLocalWorkSize;
use crate::api::extensions::{Extension, Kind, always};

pub const EXTENSIONS: &[Extension] = &[Extension {
    functions: &[("clGetKernelSuggestedLocalWorkSizeKHR", clGetKernelSuggestedLocalWorkSize as *mut _)],
    ..Extension::new("cl_khr_suggested_local_work_size", Kind::Platform, always)
}];
