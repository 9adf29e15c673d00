//! Programs from SPIR-V, for applications written before OpenCL 2.1.

use crate::api::extensions::{Extension, Kind, with_language};
use crate::api::program::clCreateProgramWithIL;

pub const EXTENSIONS: &[Extension] = &[Extension {
    functions: &[("clCreateProgramWithILKHR", clCreateProgramWithIL as *mut _)],
    ..Extension::new("cl_khr_il_program", Kind::Host, with_language)
}];
