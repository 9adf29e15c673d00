//! Kernels in C++ for OpenCL.

use crate::api::extensions::{Extension, Kind, with_language};
use crate::api::ffi::version;
use opencl_sys::CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT;

pub const EXTENSIONS: &[Extension] = &[Extension {
    describe: |_, name| (name == CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT).then(|| version(1, 0).into()),
    ..Extension::new("cl_ext_cxx_for_opencl", Kind::Host, with_language)
}];
