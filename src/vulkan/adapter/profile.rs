//! Cuts any device down to what Mesa's hasvk and ANV report for a generation of Intel GPUs.
//!
//! A profile only takes away, so it is safe on every device. Where members of a generation or releases of Mesa differ,
//! it keeps what the least of them has. Other code sees only the smaller device, with Intel as its vendor.

use super::hardware::IntelModel;
use super::quirks::{self, PrivateMemory, Quirks};
use super::reported::{Extensions, Features, Properties, Reported};
use crate::settings::Profile::{self, Gen7, Gen8, Gen9, Gen12, Xe2};
use ash::{ext, khr, vk};
use std::ffi::CStr;
use vulcl_interface::Tuning;

const INTEL: u32 = 0x8086;

/// The extensions that matter to compute, each with the first generation that has it. All others are cut.
const EXTENSIONS: &[(&CStr, Profile)] = &[
    (ext::calibrated_timestamps::NAME, Gen7),
    (ext::external_memory_host::NAME, Gen7),
    (ext::memory_budget::NAME, Gen7),
    (ext::pci_bus_info::NAME, Gen7),
    (ext::physical_device_drm::NAME, Gen7),
    (ext::robustness2::NAME, Gen7),
    (ext::shader_atomic_float::NAME, Gen7),
    (ext::subgroup_size_control::NAME, Gen7),
    (khr::maintenance4::NAME, Gen7),
    (khr::pipeline_executable_properties::NAME, Gen7),
    (khr::push_descriptor::NAME, Gen7),
    (khr::shader_clock::NAME, Gen7),
    (khr::shader_integer_dot_product::NAME, Gen7),
    (khr::shader_subgroup_uniform_control_flow::NAME, Gen7),
    (khr::synchronization2::NAME, Gen7),
    (khr::workgroup_memory_explicit_layout::NAME, Gen7),
    (khr::zero_initialize_workgroup_memory::NAME, Gen7),
    (ext::map_memory_placed::NAME, Gen9),
    (ext::shader_atomic_float2::NAME, Gen9),
    (khr::map_memory2::NAME, Gen9),
    (khr::shader_float_controls2::NAME, Gen9),
    (khr::shader_maximal_reconvergence::NAME, Gen9),
    (khr::shader_subgroup_rotate::NAME, Gen9),
];

/// Clears the flags of a struct unless the condition holds.
macro_rules! only_if {
    ($condition:expr, $part:expr => $($flag:ident),+ $(,)?) => {
        if !$condition {
            $($part.$flag = vk::FALSE;)+
        }
    };
}

/// What the device reports, under the profile if there is one.
pub(super) fn report(instance: &ash::Instance, physical: vk::PhysicalDevice, profile: Option<Profile>) -> Reported {
    let mut extensions = Extensions::of(instance, physical);
    let Some(profile) = profile else { return Reported::of(instance, physical, extensions) };
    extensions.retain(|name| EXTENSIONS.iter().any(|&(known, first)| known == name && profile >= first));
    let mut device = Reported::of(instance, physical, extensions);
    // Programs choose their paths by the vendor. The driver never does.
    let (family, device_id) = match profile {
        Gen7 => ("HSW", 0x0412),
        Gen8 => ("BDW", 0x1616),
        Gen9 => ("SKL", 0x1912),
        Gen12 => ("TGL", 0x9a49),
        Xe2 => ("LNL", 0x64a0),
    };
    if device.hardware.intel.is_none() {
        (device.properties.core.vendor_id, device.properties.core.device_id) = (INTEL, device_id);
        device.hardware.intel = Some(IntelModel::of(family, ""));
    }
    cut_types(&mut device.features, profile);
    cut_atomics(&mut device.features, profile);
    cut_descriptors(&mut device.features, profile);
    cut_limits(&mut device.properties, profile);
    cut_arithmetic(&mut device, profile);
    // These of Intel's quirks are safe on any device, and make it take the same paths through the driver.
    let Quirks { has_watchdog, pins_imports_late, incoherent_line_bytes, group_items, tuning, .. } =
        Quirks::of(vk::DriverId::INTEL_OPEN_SOURCE_MESA, device.properties.core.device_type);
    let tuning = Tuning { unrolls_barriers: device.quirks.tuning.unrolls_barriers, ..tuning };
    device.quirks =
        Quirks { has_watchdog, pins_imports_late, incoherent_line_bytes, group_items, tuning, ..device.quirks };
    let mesa = vk::make_api_version(0, 25, 0, 0);
    device.miscompiles |= quirks::miscompiles(
        vk::DriverId::INTEL_OPEN_SOURCE_MESA,
        mesa,
        &device.features.v12,
        &device.features.float_atomics,
    );
    let private_memory = if profile == Gen7 { PrivateMemory::IVY_BRIDGE } else { PrivateMemory::INTEL };
    lower(&mut device.private_memory.most_array_bytes, private_memory.most_array_bytes);
    for family in &mut device.families {
        family.queue_count = family.queue_count.min(1);
        lower(&mut family.timestamp_valid_bits, if profile == Xe2 { 64 } else { 36 });
    }
    device
}

fn cut_types(has: &mut Features, profile: Profile) {
    only_if!(profile >= Gen8, has.core => shader_int64, shader_int16);
    only_if!(profile >= Gen8 && profile != Gen12, has.core => shader_float64);
    only_if!(false, has.clock => shader_device_clock);
    // ANV's buffers are no larger than its allocations, so it has no use for this.
    only_if!(false, has.core => sparse_binding);
    only_if!(profile == Xe2, has.core => shader_storage_image_read_without_format);
    only_if!(profile >= Gen8, has.v11 =>
        storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16);
    only_if!(profile >= Gen8, has.v12 =>
        shader_int8, shader_float16, storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access,
        storage_push_constant8, buffer_device_address, buffer_device_address_capture_replay);
}

fn cut_atomics(has: &mut Features, profile: Profile) {
    only_if!(profile >= Gen9, has.v12 => shader_buffer_int64_atomics);
    only_if!(false, has.v12 => shader_shared_int64_atomics);
    only_if!(profile == Xe2, has.float_atomics =>
        shader_buffer_float32_atomic_add, shader_buffer_float64_atomics, shader_buffer_float64_atomic_add,
        shader_image_float32_atomic_add);
    only_if!(false, has.float_atomics =>
        shader_shared_float32_atomic_add, shader_shared_float64_atomics, shader_shared_float64_atomic_add);
}

/// hasvk has no descriptor indexing.
fn cut_descriptors(has: &mut Features, profile: Profile) {
    only_if!(profile >= Gen9, has.v12 =>
        descriptor_indexing, runtime_descriptor_array,
        shader_uniform_texel_buffer_array_dynamic_indexing, shader_storage_texel_buffer_array_dynamic_indexing,
        shader_uniform_buffer_array_non_uniform_indexing, shader_storage_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing, shader_storage_image_array_non_uniform_indexing,
        shader_uniform_texel_buffer_array_non_uniform_indexing, shader_storage_texel_buffer_array_non_uniform_indexing,
        descriptor_binding_uniform_buffer_update_after_bind, descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_sampled_image_update_after_bind, descriptor_binding_storage_image_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind, descriptor_binding_update_unused_while_pending,
        descriptor_binding_partially_bound, descriptor_binding_variable_descriptor_count);
}

fn cut_limits(properties: &mut Properties, profile: Profile) {
    let limits = &mut properties.core.limits;
    // ANV has had 256 only since Mesa 25.
    lower(&mut limits.max_push_constants_size, 128);
    // Mesa 26's ANV has 48 KiB on every GPU, where 25's has 64, and 128 on Xe2.
    lower(&mut limits.max_compute_shared_memory_size, if profile >= Gen9 { 48 << 10 } else { 64 << 10 });
    lower(&mut limits.max_compute_work_group_invocations, 1024);
    limits.max_compute_work_group_size.iter_mut().for_each(|size| lower(size, 1024));
    limits.max_compute_work_group_count.iter_mut().for_each(|count| lower(count, 65_535));
    lower(&mut limits.max_image_dimension1_d, 16_384);
    lower(&mut limits.max_image_dimension2_d, if profile == Gen7 { 8192 } else { 16_384 });
    lower(&mut limits.max_image_dimension3_d, 2048);
    lower(&mut limits.max_image_array_layers, 2048);
    lower(&mut limits.max_texel_buffer_elements, 128 << 20);
    lower(&mut limits.max_bound_descriptor_sets, 8);
    limits.min_texel_buffer_offset_alignment = limits.min_texel_buffer_offset_alignment.max(16);
    limits.non_coherent_atom_size = limits.non_coherent_atom_size.max(64);
    if profile <= Gen8 {
        lower(&mut limits.max_per_stage_descriptor_sampled_images, 128);
        lower(&mut limits.max_per_stage_descriptor_storage_images, 64);
        lower(&mut limits.max_per_stage_resources, 231);
        lower(&mut limits.max_storage_buffer_range, 1 << 30);
        lower(&mut properties.sizes.max_buffer_size, 1 << 30);
        lower(&mut properties.v11.max_memory_allocation_size, 1 << 31);
    }
    if profile == Gen7 {
        lower(&mut limits.max_per_stage_descriptor_storage_buffers, 64);
        lower(&mut limits.max_per_stage_descriptor_samplers, 16);
    }
    lower(&mut properties.sizes.max_buffer_size, 1 << 32);

    use vk::SubgroupFeatureFlags as Can;
    let mut operations = Can::BASIC | Can::VOTE | Can::BALLOT | Can::SHUFFLE | Can::SHUFFLE_RELATIVE | Can::QUAD;
    if profile >= Gen8 {
        operations |= Can::ARITHMETIC | Can::CLUSTERED;
    }
    if profile >= Gen9 {
        operations |= Can::ROTATE_KHR | Can::ROTATE_CLUSTERED_KHR;
    }
    properties.v11.subgroup_supported_operations &= operations;
    // A subgroup's size is the hardware's, and stays. A group's subgroups are the threads of the smallest subslice.
    let threads = match profile {
        Gen7 => 32,
        Gen8 | Gen9 => 36,
        Gen12 | Xe2 => 64,
    };
    lower(&mut properties.subgroup_sizes.max_compute_workgroup_subgroups, threads);
}

fn cut_arithmetic(device: &mut Reported, profile: Profile) {
    let v12 = &mut device.properties.v12;
    only_if!(profile >= Gen8, v12 => shader_denorm_preserve_float32);
    only_if!(profile >= Gen9, v12 => shader_denorm_preserve_float16);
    only_if!(false, v12 => shader_denorm_flush_to_zero_float16);
    // An instruction counts as exact only if Intel's is too, so that kernels take the paths that they would there.
    let intel = quirks::arithmetic(vk::DriverId::INTEL_OPEN_SOURCE_MESA, &device.features.core);
    for (own, intel) in [(&mut device.arithmetic.0, intel.0), (&mut device.arithmetic.1, intel.1)] {
        own.fused_fma &= intel.fused_fma;
        own.exact_division &= intel.exact_division;
        own.exact_sqrt &= intel.exact_sqrt;
        own.close_roots &= intel.close_roots;
        own.close_exp2 &= intel.close_exp2;
        own.flushes_extremes &= intel.flushes_extremes;
        own.keeps_denormals &= profile >= Gen8;
    }
}

fn lower<T: Ord + Copy>(limit: &mut T, most: T) {
    *limit = most.min(*limit);
}
