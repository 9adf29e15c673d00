//! Clocks that a kernel can read, to time a part of itself.

use crate::api::extensions::{Extension, Kind};
use opencl_sys::*;
use vulcl_interface::{Language, Target};

pub const EXTENSIONS: &[Extension] = &[Extension {
    features: |target| scopes(target).map(|(feature, _)| feature).collect(),
    describe: |device, name| {
        let capabilities = || scopes(&device.target).map(|(_, bit)| bit).sum::<u64>().into();
        (name == CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR).then(capabilities)
    },
    ..Extension::new("cl_khr_kernel_clock", Kind::Macro, |target| target.language.is_some_and(Language::has_clock))
}];

/// The device's clocks. Vulkan has none for a work-group, so that one is the device's.
fn scopes(target: &Target) -> impl Iterator<Item = (&'static str, cl_bitfield)> {
    let Language { subgroup_clock, device_clock, .. } = target.language.unwrap_or_default();
    let all = [
        device_clock.then_some(("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR)),
        device_clock
            .then_some(("__opencl_c_kernel_clock_scope_work_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR)),
        subgroup_clock
            .then_some(("__opencl_c_kernel_clock_scope_sub_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR)),
    ];
    all.into_iter().flatten()
}
