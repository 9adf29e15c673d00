//! Which of OpenCL C's optional features a device can have.

use super::reported::{Reported, on};
use ash::vk;
use vulcl_interface::{Emulated, Language, Subgroups};

/// The built-in library keeps a set of lanes in 64 bits.
const MOST_LANES: u32 = 64;
/// Where a device has a choice, narrower subgroups leave each lane more registers. Below this, its units stand idle.
const FEWEST_USUAL_LANES: u32 = 16;

pub(super) fn of(reported: &Reported, emulated: Emulated) -> Option<Language> {
    let (has, subgroups) = (&reported.features, subgroups(reported));
    (emulated == Emulated::default()).then(|| Language {
        subgroups,
        subgroup_clock: subgroups.is_some() && on(has.clock.shader_subgroup_clock),
        device_clock: on(has.clock.shader_device_clock),
        read_write_images: on(has.core.shader_storage_image_read_without_format),
        atomic_add32: on(has.float_atomics.shader_buffer_float32_atomic_add),
        atomic_add64: has.float_atomics.shader_buffer_float64_atomic_add & has.core.shader_float64 != vk::FALSE,
    })
}

fn subgroups(Reported { features, properties, quirks, hardware, .. }: &Reported) -> Option<Subgroups> {
    use vk::SubgroupFeatureFlags as Can;
    let (limits, sizes, control) = (&properties.core.limits, &properties.subgroup_sizes, &features.subgroup_sizes);
    let (smallest, largest) = (sizes.min_subgroup_size, sizes.max_subgroup_size);
    let most_items = limits.max_compute_work_group_invocations;
    let in_lockstep = quirks.runs_in_lockstep;
    let can_choose = on(control.subgroup_size_control)
        && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let suffices = on(control.compute_full_subgroups)
        && properties.v11.subgroup_supported_operations.contains(Can::BASIC | Can::BALLOT | Can::SHUFFLE | Can::ARITHMETIC)
        && (in_lockstep || on(features.reconvergence.shader_subgroup_uniform_control_flow))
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
        // The two threads of a fused pair take a branch's arms in turn, as the lanes of one do.
        let are_independent = quirks.schedules_subgroups_fairly && !hardware.pairs_threads;
        Subgroups { smallest, largest, usual, per_group, in_lockstep, are_independent }
    })
}
