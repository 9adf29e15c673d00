//! Makes the `VkDevice`.
//!
//! It has exactly the features that its [`Target`] names, so that the validation layer catches a shader that uses any
//! other.

use crate::error::{Result, error};
use crate::sys::late_faults::COMPILING_THREAD;
use crate::sys::thread;
use crate::vulkan::adapter::{Adapter, Instance, PhysicalDevice};
use crate::vulkan::error::failure;
use crate::{exit, guest};
use ash::{ext, khr, vk};
use std::ffi::CStr;
use std::sync::Arc;
use vulcl_interface::{Language, Target};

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

/// Makes a device, and makes sure that the threads which the Vulkan driver starts for it exist and are well named.
pub(super) fn with_threads(adapter: &Adapter, create: impl FnOnce() -> Result<RawDevice> + Send) -> Result<RawDevice> {
    let no_thread = |why| error!(CL_OUT_OF_HOST_MEMORY, "the device's threads didn't all start: {why}");
    let create = || {
        let device = create()?;
        if adapter.quirks.hides_missing_threads {
            // If the Vulkan driver couldn't start a thread, this one fails too.
            _ = guest::spawn("vulcl-spare", || ()).map_err(no_thread)?.join();
        }
        Ok(device)
    };
    if !adapter.quirks.compiles_at_first_dispatch {
        return create();
    }
    // This driver compiles on its own threads, which inherit the name by which an exit knows a compiling thread.
    std::thread::scope(|scope| {
        let creator = thread::spawn_scoped(scope, COMPILING_THREAD, create).map_err(no_thread)?;
        creator.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub(super) fn create(
    adapter: &Adapter,
    physical: &PhysicalDevice,
    queue_count: u32,
    has_statistics: bool,
) -> Result<RawDevice> {
    let (capabilities, target) = (&adapter.capabilities, &adapter.description.target);
    let optional = [
        (target.explicit_local_layout, khr::workgroup_memory_explicit_layout::NAME),
        (capabilities.import_alignment.is_some(), ext::external_memory_host::NAME),
        (capabilities.calibrated_timestamps, ext::calibrated_timestamps::NAME),
        (has_statistics, khr::pipeline_executable_properties::NAME),
    ];
    let mut language = LanguageFeatures::of(target);
    let optional = optional.into_iter().chain(language.extensions());
    let extensions: Vec<_> = optional.filter(|(present, _)| *present).map(|(_, name)| name.as_ptr()).collect();
    let has_narrow_access = !target.emulated.narrow_access;
    let core = vk::PhysicalDeviceFeatures::default()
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
        .shader_buffer_int64_atomics(target.int64_atomics)
        .shader_shared_int64_atomics(target.int64_atomics);
    let mut layout = vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR::default()
        .workgroup_memory_explicit_layout(true)
        .workgroup_memory_explicit_layout8_bit_access(true)
        .workgroup_memory_explicit_layout16_bit_access(true);
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    let priorities = vec![0.5; queue_count as usize];
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(capabilities.queue_family)
        .queue_priorities(&priorities)];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&core)
        .push_next(&mut v11)
        .push_next(&mut v12);
    if target.explicit_local_layout {
        info = info.push_next(&mut layout);
    }
    info = language.add_to(info);
    if has_statistics {
        info = info.push_next(&mut statistics);
    }
    // SAFETY: the device reported every feature and extension that `info` asks for.
    let device = unsafe { physical.instance.raw.create_device(physical.raw, &info, None) };
    Ok(RawDevice { raw: device.map_err(|code| failure("vkCreateDevice", code))?, _instance: physical.instance.clone() })
}

/// The feature structs of the extensions that a target's [`Language`] needs.
struct LanguageFeatures {
    subgroup_sizes: Option<vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>>,
    reconvergence: Option<vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>>,
    float_atomics: Option<vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>>,
}

impl LanguageFeatures {
    fn of(target: &Target) -> Self {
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

    fn extensions(&self) -> [(bool, &'static CStr); 3] {
        [
            (self.subgroup_sizes.is_some(), ext::subgroup_size_control::NAME),
            (self.reconvergence.is_some(), khr::shader_subgroup_uniform_control_flow::NAME),
            (self.float_atomics.is_some(), ext::shader_atomic_float::NAME),
        ]
    }

    fn add_to<'a>(&'a mut self, info: vk::DeviceCreateInfo<'a>) -> vk::DeviceCreateInfo<'a> {
        let info = self.subgroup_sizes.iter_mut().fold(info, |info, features| info.push_next(features));
        let info = self.reconvergence.iter_mut().fold(info, |info, features| info.push_next(features));
        self.float_atomics.iter_mut().fold(info, |info, features| info.push_next(features))
    }
}
