//! Atomic sums, minima and maxima of floats and doubles.

use crate::api::extensions::{Extension, Kind, with_language};
use opencl_sys::cl_device_info;

// opencl-sys lacks these.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Loads and stores, sums, and minima and maxima; in global memory, and 16 bits higher in local memory.
const ALL: u64 = 0b111 << 16 | 0b111;

const FEATURES: [&str; 8] = [
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
];

pub const EXTENSIONS: &[Extension] = &[Extension {
    features: |target| FEATURES.into_iter().filter(|it| target.has_double_atomics() || it.contains("fp32")).collect(),
    describe: |device, name| match name {
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => Some(ALL.into()),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT if device.target.has_double_atomics() => Some(ALL.into()),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT | CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => Some(0u64.into()),
        _ => None,
    },
    ..Extension::new("cl_ext_float_atomics", Kind::MacroSince2, with_language)
}];
