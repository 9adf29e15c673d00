//! What the rest of the Vulkan layer needs to know of a device, and the runtime doesn't.

use super::reported::{Reported, on};
use super::{BUFFER_ALIGNMENT, Instance};
use ash::{ext, khr, vk};

#[derive(Clone, Debug)]
pub struct Capabilities {
    pub queue_family: u32,
    /// How many queues we use. A second lets large transfers run beside kernels.
    pub queue_count: u32,
    pub timestamp_bits: u32,
    pub timestamp_period_ns: f64,
    pub calibrated_timestamps: bool,
    /// The alignment of imported host memory, where the device imports any.
    pub import_alignment: Option<usize>,
    /// The unit in which the host's caches are flushed.
    pub atom_bytes: u64,
    /// The size of the largest `VkBuffer`.
    pub most_buffer_bytes: usize,
    /// The size of the largest `VkDeviceMemory`.
    pub most_allocation_bytes: u64,
    /// A larger buffer or image is bound to several of those, with `sparseBinding`.
    pub binds_pieces: bool,
    pub memory_types: Vec<vk::MemoryType>,
    pub memory_model_device_scope: bool,
    pub texel_alignment: usize,
    /// The alignment of the start of a buffer's descriptor, where addresses are emulated.
    pub binding_alignment: Option<usize>,
    /// Vulkan requires the feature of every device that has the extension.
    pub pipeline_statistics: bool,
}

impl Capabilities {
    /// An error says why the device is unusable.
    pub(super) fn of(
        instance: &Instance,
        physical: vk::PhysicalDevice,
        reported: &Reported,
    ) -> Result<Self, &'static str> {
        let Reported { extensions, features, properties, .. } = reported;
        let (queue_family, family) = reported.queue_family().ok_or("it has no compute queue")?;
        let limits = &properties.core.limits;
        let binding_alignment =
            features.emulated().addresses.then_some(limits.min_storage_buffer_offset_alignment as usize);
        if binding_alignment > Some(BUFFER_ALIGNMENT) {
            return Err("it lacks device addresses, and can't bind a buffer where a sub-buffer starts");
        }
        let import_alignment = properties.import.min_imported_host_pointer_alignment as usize;
        Ok(Self {
            queue_family,
            queue_count: family.queue_count.min(2),
            timestamp_bits: family.timestamp_valid_bits,
            timestamp_period_ns: limits.timestamp_period.into(),
            calibrated_timestamps: extensions.has(ext::calibrated_timestamps::NAME) && calibrates(instance, physical),
            import_alignment: Some(import_alignment).filter(|&bytes| bytes > 0),
            atom_bytes: limits.non_coherent_atom_size,
            most_buffer_bytes: properties.sizes.max_buffer_size.try_into().unwrap_or(usize::MAX),
            most_allocation_bytes: properties.v11.max_memory_allocation_size,
            binds_pieces: super::limits::largest_in_pieces(reported).is_some(),
            memory_types: reported.memory.memory_types_as_slice().to_vec(),
            memory_model_device_scope: on(features.v12.vulkan_memory_model_device_scope),
            texel_alignment: limits.min_texel_buffer_offset_alignment as usize,
            binding_alignment,
            pipeline_statistics: extensions.has(khr::pipeline_executable_properties::NAME),
        })
    }
}

/// Whether the device can read its own clock and the host's at one moment.
fn calibrates(instance: &Instance, physical: vk::PhysicalDevice) -> bool {
    let extension = ext::calibrated_timestamps::Instance::new(instance.entry, &instance.raw);
    // SAFETY: the caller saw that the device has the extension.
    let domains = unsafe { extension.get_physical_device_calibrateable_time_domains(physical) }.unwrap_or_default();
    domains.contains(&vk::TimeDomainEXT::DEVICE) && domains.contains(&vk::TimeDomainEXT::CLOCK_MONOTONIC)
}
