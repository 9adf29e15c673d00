//! Which of OpenCL C's optional features a device can have, and the Vulkan features that they need.

use super::quirks;
use super::reported::Reported;
use ash::{ext, khr, vk};
use std::ffi::CStr;
use vulcl_interface::{Emulated, Language, Subgroups, Target};

/// The library keeps a set of lanes in 64 bits.
const MOST_LANES: u32 = 64;
/// Where a device has a choice, fewer lanes leave each more registers. Fewer than this leave its units idle.
const FEWEST_USUAL_LANES: u32 = 16;

pub(super) fn of(reported: &Reported, emulated: Emulated) -> Option<Language> {
    let has = &reported.features;
    (emulated == Emulated::default()).then(|| Language {
        subgroups: subgroups(reported),
        read_write_images: has.core.shader_storage_image_read_without_format != vk::FALSE,
        atomic_add32: has.float_atomics.shader_buffer_float32_atomic_add != vk::FALSE,
        atomic_add64: has.float_atomics.shader_buffer_float64_atomic_add & has.core.shader_float64 != vk::FALSE,
    })
}

fn subgroups(Reported { features, properties, .. }: &Reported) -> Option<Subgroups> {
    use vk::SubgroupFeatureFlags as Can;
    let (limits, sizes, control) = (&properties.core.limits, &properties.subgroup_sizes, &features.subgroup_sizes);
    let (smallest, largest) = (sizes.min_subgroup_size, sizes.max_subgroup_size);
    let most_items = limits.max_compute_work_group_invocations;
    let in_lockstep = quirks::runs_in_lockstep(properties.v12.driver_id);
    let can_choose = control.subgroup_size_control != vk::FALSE
        && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let suffices = control.compute_full_subgroups != vk::FALSE
        && properties.v11.subgroup_supported_operations.contains(Can::BASIC | Can::BALLOT | Can::SHUFFLE | Can::ARITHMETIC)
        && (in_lockstep || features.reconvergence.shader_subgroup_uniform_control_flow != vk::FALSE)
        && (smallest == largest || can_choose)
        && largest <= MOST_LANES
        // A group is dispatched as one row.
        && limits.max_compute_work_group_size[0] >= most_items;
    suffices.then(|| {
        // The limit holds only for a pipeline that asks for a size.
        let limit = if smallest == largest { u32::MAX } else { sizes.max_compute_workgroup_subgroups };
        let per_group = limit.min(most_items / smallest);
        let fills_largest_group = most_items.div_ceil(per_group).next_power_of_two();
        let usual = fills_largest_group.max(FEWEST_USUAL_LANES).clamp(smallest, largest);
        Subgroups { smallest, largest, usual, per_group, in_lockstep }
    })
}

/// The feature structs of the extensions that a target's [`Language`] needs.
pub(super) struct Needs {
    subgroup_sizes: Option<vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>>,
    reconvergence: Option<vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>>,
    float_atomics: Option<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>>,
}

impl Needs {
    pub fn of(target: &Target) -> Self {
        let Language { subgroups, atomic_add32, atomic_add64, .. } = target.language.unwrap_or_default();
        Self {
            subgroup_sizes: subgroups.map(|it| {
                let features = vk::PhysicalDeviceSubgroupSizeControlFeatures::default().compute_full_subgroups(true);
                features.subgroup_size_control(it.smallest != it.largest)
            }),
            reconvergence: subgroups.filter(|it| !it.in_lockstep).map(|_| {
                let features = vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR::default();
                features.shader_subgroup_uniform_control_flow(true)
            }),
            float_atomics: (atomic_add32 || atomic_add64).then(|| {
                let features = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default();
                features.shader_buffer_float32_atomic_add(atomic_add32).shader_buffer_float64_atomic_add(atomic_add64)
            }),
        }
    }

    pub fn extensions(&self) -> [(bool, &'static CStr); 3] {
        [
            (self.subgroup_sizes.is_some(), ext::subgroup_size_control::NAME),
            (self.reconvergence.is_some(), khr::shader_subgroup_uniform_control_flow::NAME),
            (self.float_atomics.is_some(), ext::shader_atomic_float::NAME),
        ]
    }

    pub fn add_to<'a>(&'a mut self, info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
        let info = self.subgroup_sizes.iter_mut().fold(info, |info, features| info.push_next(features));
        let info = self.reconvergence.iter_mut().fold(info, |info, features| info.push_next(features));
        self.float_atomics.iter_mut().fold(info, |info, features| info.push_next(features))
    }
}
