//! What `clGetDeviceInfo` says of OpenCL C's optional features and of SPIR-V.

use super::info::Info;
use super::platform::version;
use crate::vulkan::MAX_WRITTEN_IMAGES;
use opencl_sys::*;
use std::ffi::CStr;
use vulcl_interface::{Target, il};

/// A variable's bytes are all in the program's binary, so this is a promise and not a limit.
const VARIABLE_BYTES: usize = 16 << 20;

// cl_ext_float_atomics, which opencl-sys lacks.
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Loads and stores, sums, and minima and maxima; in global memory, and 16 bits higher in local memory.
const ALL_FLOAT_ATOMICS: u64 = 0b111 << 16 | 0b111;

/// The extensions that come with those features, and that have no macro in OpenCL C.
pub fn extensions(target: &Target) -> impl Iterator<Item = &'static str> + use<> {
    let names = [
        "cl_ext_cxx_for_opencl",
        "cl_khr_expect_assume",
        "cl_khr_il_program",
        "cl_khr_spirv_linkonce_odr",
        "cl_khr_spirv_no_integer_wrap_decoration",
        "cl_khr_spirv_queries",
    ];
    target.language.into_iter().flat_map(move |_| names)
}

/// `None` for a query about something else, or of an extension that the device lacks.
pub fn describe(target: &Target, name: cl_device_info) -> Option<Info> {
    let (has_features, subgroups) = (target.language.is_some(), target.subgroups());
    let least_atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    let all_atomics = least_atomics
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE
        | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    let il_versions = il::MINOR_VERSIONS.filter(|_| has_features);
    Some(match name {
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => has_features.into(),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            if has_features { VARIABLE_BYTES } else { 0 }.into()
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => if has_features { all_atomics } else { least_atomics }.into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES if has_features => (all_atomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM).into(),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => (least_atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL).into(),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            if target.has_read_write_images() { MAX_WRITTEN_IMAGES } else { 0 }.into()
        }
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => subgroups.is_some().into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => subgroups.map_or(0, |it| it.per_group).into(),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => subgroups?.sizes().map(|size| size as usize).collect(),
        CL_DEVICE_IL_VERSION => {
            il_versions.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" ").into()
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            il_versions.map(|minor| Info::name_version("SPIR-V", version(1, minor))).collect()
        }
        _ if !has_features => return None,

        CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT => version(1, 0).into(),
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => ALL_FLOAT_ATOMICS.into(),
        CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
            if target.has_double_atomics() { ALL_FLOAT_ATOMICS } else { 0 }.into()
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => 0u64.into(),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => {
            (CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED).into()
        }
        // Six kinds of product, none of which is faster than its arithmetic spelt out.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | opencl_sys::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            [false; 6].into_iter().collect()
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => strings(&[c"OpenCL.std"]),
        CL_DEVICE_SPIRV_EXTENSIONS => strings(il::EXTENSIONS),
        CL_DEVICE_SPIRV_CAPABILITIES => il::capabilities(target).into_iter().map(|it| it as u32).collect(),
        _ => return None,
    })
}

/// An array of pointers, which the application may keep.
fn strings(names: &[&'static CStr]) -> Info {
    names.iter().map(|name| name.as_ptr().expose_provenance()).collect()
}
