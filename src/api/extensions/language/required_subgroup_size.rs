//! The attribute by which a kernel chooses its sub-groups' size.

use crate::api::extensions::{Extension, Kind};
use opencl_sys::CL_DEVICE_SUB_GROUP_SIZES_INTEL;

pub const EXTENSIONS: &[Extension] = &[Extension {
    describe: |device, name| match name {
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Some(device.target.subgroups()?.sizes().map(|size| size as usize).collect()),
        _ => None,
    },
    ..Extension::new("cl_intel_required_subgroup_size", Kind::Macro, |target| target.subgroups().is_some())
}];
