//! Makes the `VkDevice`.
//!
//! It has exactly the features that its target names, so that the validation layer catches a shader that uses any
//! other.

use crate::error::{Result, error};
use crate::sys::{late_faults::COMPILING_THREAD, thread};
use crate::vulkan::adapter::{Adapter, Instance, PhysicalDevice};
use crate::vulkan::error::failure;
use crate::{exit, guest};
use ash::{ext, khr, vk};
use std::{ffi::CStr, sync::Arc};
use vulcl_interface::Language;

pub struct RawDevice {
    raw: ash::Device,
    _instance: Arc<Instance>,
}

impl std::ops::Deref for RawDevice {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.raw
    }
}

impl Drop for RawDevice {
    fn drop(&mut self) {
        // SAFETY: every child object holds the device, so none is left.
        exit::destroy(|| unsafe { self.raw.destroy_device(None) });
    }
}

/// Runs `create` so that the threads which the Vulkan driver starts have the right name, and fails if any is missing.
pub(super) fn with_threads(adapter: &Adapter, create: impl FnOnce() -> Result<RawDevice> + Send) -> Result<RawDevice> {
    let no_thread = |why| error!(CL_OUT_OF_HOST_MEMORY, "the device's threads didn't all start: {why}");
    let create = || {
        let device = create()?;
        if adapter.description.quirks.hides_missing_threads {
            // If the Vulkan driver couldn't start a thread, this one fails too.
            _ = guest::spawn("vulcl-spare", || ()).map_err(no_thread)?.join();
        }
        Ok(device)
    };
    if !adapter.description.quirks.compiles_at_first_dispatch {
        return create();
    }
    // This driver compiles on its own threads, which inherit the name by which an exit knows a compiling thread.
    std::thread::scope(|scope| {
        let creator = thread::spawn_scoped(scope, COMPILING_THREAD, create).map_err(no_thread)?;
        creator.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(super) fn create(adapter: &Adapter, physical: &PhysicalDevice, has_statistics: bool) -> Result<RawDevice> {
    let (capabilities, target) = (&adapter.capabilities, &adapter.description.target);
    let has_narrow_access = !target.emulated.narrow_access;
    let core = vk::PhysicalDeviceFeatures::default()
        .sparse_binding(capabilities.binds_pieces)
        .shader_int64(!target.emulated.int64)
        .shader_int16(has_narrow_access)
        .shader_storage_image_read_without_format(target.has_read_write_images())
        .shader_storage_image_write_without_format(target.images)
        .shader_float64(target.float64.is_some());
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has_narrow_access);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
        .timeline_semaphore(true)
        .host_query_reset(true)
        .buffer_device_address(!target.emulated.addresses)
        .vulkan_memory_model(true)
        .vulkan_memory_model_device_scope(capabilities.memory_model_device_scope)
        .shader_float16(target.float16.is_some())
        .shader_int8(has_narrow_access)
        .storage_buffer8_bit_access(has_narrow_access)
        .shader_buffer_int64_atomics(target.global_int64_atomics)
        .shader_shared_int64_atomics(target.local_int64_atomics);
    let mut layout = vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR::default()
        .workgroup_memory_explicit_layout(true)
        .workgroup_memory_explicit_layout8_bit_access(true)
        .workgroup_memory_explicit_layout16_bit_access(true);
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    let language @ Language { subgroups, atomic_add32, atomic_add64, .. } = target.language.unwrap_or_default();
    let mut clock = vk::PhysicalDeviceShaderClockFeaturesKHR::default()
        .shader_subgroup_clock(language.subgroup_clock)
        .shader_device_clock(language.device_clock);
    let mut sizes = vk::PhysicalDeviceSubgroupSizeControlFeatures::default()
        .compute_full_subgroups(true)
        .subgroup_size_control(subgroups.is_some_and(|it| it.smallest != it.largest));
    let mut reconvergence = vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR::default()
        .shader_subgroup_uniform_control_flow(true);
    let mut atomics = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default()
        .shader_buffer_float32_atomic_add(atomic_add32)
        .shader_buffer_float64_atomic_add(atomic_add64);
    let mut dot_product = vk::PhysicalDeviceShaderIntegerDotProductFeatures::default().shader_integer_dot_product(true);
    let can_diverge = subgroups.is_some_and(|it| !it.in_lockstep);
    // Each extension, with whether it is wanted, and its features if it has any.
    let optional: [(bool, &CStr, Option<&mut dyn vk::ExtendsDeviceCreateInfo>); 9] = [
        (language.has_clock(), khr::shader_clock::NAME, Some(&mut clock)),
        (target.integer_dot_product, khr::shader_integer_dot_product::NAME, Some(&mut dot_product)),
        (target.explicit_local_layout, khr::workgroup_memory_explicit_layout::NAME, Some(&mut layout)),
        (capabilities.import_alignment.is_some(), ext::external_memory_host::NAME, None),
        (capabilities.calibrated_timestamps, ext::calibrated_timestamps::NAME, None),
        (has_statistics, khr::pipeline_executable_properties::NAME, Some(&mut statistics)),
        (subgroups.is_some(), ext::subgroup_size_control::NAME, Some(&mut sizes)),
        (can_diverge, khr::shader_subgroup_uniform_control_flow::NAME, Some(&mut reconvergence)),
        (atomic_add32 || atomic_add64, ext::shader_atomic_float::NAME, Some(&mut atomics)),
    ];
    let mut info = vk::DeviceCreateInfo::default().enabled_features(&core).push_next(&mut v11).push_next(&mut v12);
    let mut extensions = Vec::new();
    for (_, name, features) in optional.into_iter().filter(|&(is_wanted, ..)| is_wanted) {
        extensions.push(name.as_ptr());
        info = features.into_iter().fold(info, vk::DeviceCreateInfo::push_next);
    }
    let (family, priorities) = (capabilities.queue_family, vec![0.5; capabilities.queue_count as usize]);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&priorities)];
    let info = info.queue_create_infos(&queues).enabled_extension_names(&extensions);
    // SAFETY: the device reported every feature and extension that `info` asks for.
    let device = unsafe { physical.instance.raw.create_device(physical.raw, &info, None) };
    Ok(RawDevice { raw: device.map_err(|code| failure("vkCreateDevice", code))?, _instance: physical.instance.clone() })
}
