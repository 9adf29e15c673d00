//! The optional features of OpenCL C 3, and what `clGetDeviceInfo` says of them.

use crate::api::ffi::{Info, version};
use crate::vulkan::MAX_WRITTEN_IMAGES;
use opencl_sys::*;
use vulcl_interface::{Target, il};

/// Larger variables work too, but all their bytes go into the program's binary.
const VARIABLE_BYTES: usize = 16 << 20;

/// The features that programs may use, with those of the device's extensions.
pub fn names(target: &Target) -> Vec<&'static str> {
    let language = [
        "__opencl_c_atomic_order_acq_rel",
        "__opencl_c_atomic_order_seq_cst",
        "__opencl_c_atomic_scope_all_devices",
        "__opencl_c_atomic_scope_device",
        "__opencl_c_generic_address_space",
        "__opencl_c_program_scope_global_variables",
    ];
    let groups: [(bool, &[&str]); 5] = [
        (true, &["__opencl_c_int64"]),
        (target.images, &["__opencl_c_images"]),
        (target.language.is_some(), &language),
        (target.has_read_write_images(), &["__opencl_c_read_write_images"]),
        (target.subgroups().is_some(), &["__opencl_c_subgroups", "__opencl_c_work_group_collective_functions"]),
    ];
    let own = groups.into_iter().filter(|(present, _)| *present).flat_map(|(_, names)| names).copied();
    own.chain(super::of(target).flat_map(|it| (it.features)(target))).collect()
}

/// `None` for a query about something else.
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
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => subgroups.is_some_and(|it| it.are_independent).into(),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => subgroups.map_or(0, |it| it.per_group).into(),
        CL_DEVICE_IL_VERSION => {
            il_versions.map(|minor| format!("SPIR-V_1.{minor}")).collect::<Vec<_>>().join(" ").into()
        }
        CL_DEVICE_ILS_WITH_VERSION => {
            il_versions.map(|minor| Info::name_version("SPIR-V", version(1, minor))).collect()
        }
        _ => return None,
    })
}
