//! What a physical device is and can do, in plain Rust.

use super::hardware::Hardware;
use super::limits::{MOST_BINDINGS, memory_limits};
use super::reported::{Reported, on, text};
use super::{
    ImageSupport,
    features::target,
    quirks::{PrivateMemory, Quirks},
};
use crate::settings::{self, MemoryMode};
use crate::sys::thread;
use ash::vk;
use vulcl_interface::{SMALL_BUFFER_ALIGNMENT, SMALL_BUFFER_BYTES, Target};

/// In the order in which devices are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Discrete,
    Integrated,
    /// A virtual GPU, or a device that Vulkan has no word for.
    Other,
    Cpu,
}

/// How much shared virtual memory a device can offer, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    None,
    /// Both sides use the same addresses, but the bytes may have to be copied between them.
    Coarse,
    /// Both sides use the same bytes, but must take turns with each cache line. To OpenCL that is coarse too.
    InPlace,
    /// Both sides use the same bytes, coherently.
    Fine,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub name: String,
    pub kind: Kind,
    /// The PCI vendor id, or Khronos's for a vendor without one.
    pub vendor_id: u32,
    pub device_id: u32,
    /// The domain, the bus, the device and the function.
    pub pci_address: Option<[u32; 4]>,
    /// The Vulkan driver's name and version.
    pub driver: String,
    /// What other APIs know the device and its driver by.
    pub device_uuid: [u8; 16],
    pub driver_uuid: [u8; 16],
    /// Stored pipelines are good only for a device with the same value.
    pub pipeline_cache_uuid: [u8; 16],
    /// The units that each run whole groups. `None` where the Vulkan driver doesn't tell.
    pub compute_units: Option<u32>,
    pub hardware: Hardware,
    pub subgroup_size: u32,
    /// Whether the dot product of four bytes is one instruction, where they are signed, unsigned and mixed.
    pub fast_dot_products: [bool; 3],
    /// The most work-items in a group.
    pub max_group_items: u32,
    pub max_group_size: [u32; 3],
    /// The work-items that a group gets where the application leaves it to us.
    pub preferred_group_items: u32,
    /// The most groups in one dispatch. A launch may have more.
    pub max_group_count: [u32; 3],
    pub local_bytes: u32,
    pub memory_bytes: u64,
    pub max_buffer_bytes: u64,
    /// The most buffers that one kernel can use, where addresses are emulated.
    pub max_bindings: Option<u32>,
    /// The size of the largest buffer that counts as small to a kernel's variants.
    pub small_buffer_bytes: u64,
    /// Buffers are in memory that the host reads and writes directly.
    pub shares_memory: bool,
    pub timer_resolution_ns: u64,
    pub images: Option<ImageSupport>,
    pub private_memory: PrivateMemory,
    pub target: Target,
    pub quirks: Quirks,
}

impl Description {
    /// The address space that opening the device may take. A CPU's Vulkan driver starts two threads for each core.
    pub(in crate::vulkan) fn opening_bytes(&self) -> usize {
        let threads = if self.kind == Kind::Cpu { 4 + 2 * thread::cores().min(32) } else { 4 };
        threads * thread::STACK_BYTES
    }

    /// Programs size their launches by this, so where nothing tells, 1 would leave a GPU idle.
    pub fn reported_compute_units(&self) -> u32 {
        self.hardware.execution_units.or(self.compute_units).unwrap_or(32)
    }

    /// What a group's size should be a multiple of, for a kernel that may have a fixed size of sub-groups.
    pub fn group_multiple(&self, lanes: Option<u32>) -> u32 {
        lanes.or(self.hardware.usual_width).unwrap_or(self.subgroup_size) << u32::from(self.hardware.pairs_threads)
    }

    pub(super) fn of(
        name: String,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        reported: &Reported,
    ) -> Self {
        let Reported { features, properties, quirks, .. } = reported;
        let (core, v11, v12, limits) = (&properties.core, &properties.v11, &properties.v12, &properties.core.limits);
        let kind = match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => Kind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => Kind::Integrated,
            vk::PhysicalDeviceType::CPU => Kind::Cpu,
            _ => Kind::Other,
        };
        let ((memory_bytes, max_buffer_bytes), binds) = (memory_limits(reported), features.emulated().addresses);
        let compute_units = properties.nvidia.shader_sm_count.max(properties.amd.active_compute_unit_count);
        let images = ImageSupport::of(instance, physical, reported);
        // A CPU filters no faster than our own code does, and with fewer bits.
        let filters_images = kind != Kind::Cpu;
        Self {
            name,
            kind,
            vendor_id: core.vendor_id,
            device_id: core.device_id,
            pci_address: properties.pci.map(|it| [it.pci_domain, it.pci_bus, it.pci_device, it.pci_function]),
            driver: format!("{} {}", text(v12.driver_name_as_c_str()), text(v12.driver_info_as_c_str())),
            device_uuid: v11.device_uuid,
            driver_uuid: v11.driver_uuid,
            pipeline_cache_uuid: core.pipeline_cache_uuid,
            compute_units: match kind {
                Kind::Cpu => Some(thread::cores() as u32),
                _ => Some(compute_units).filter(|&units| units > 0),
            },
            hardware: reported.hardware,
            subgroup_size: v11.subgroup_size,
            fast_dot_products: [
                properties.dot_product.integer_dot_product4x8_bit_packed_signed_accelerated,
                properties.dot_product.integer_dot_product4x8_bit_packed_unsigned_accelerated,
                properties.dot_product.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated,
            ]
            .map(on),
            max_group_items: limits.max_compute_work_group_invocations,
            max_group_size: limits.max_compute_work_group_size,
            preferred_group_items: quirks.group_items,
            max_group_count: limits.max_compute_work_group_count,
            local_bytes: limits.max_compute_shared_memory_size,
            memory_bytes,
            max_buffer_bytes,
            max_bindings: binds.then_some(limits.max_per_stage_descriptor_storage_buffers.min(MOST_BINDINGS)),
            small_buffer_bytes: match reported.quirks.tuning.most_bindings {
                0 => SMALL_BUFFER_BYTES,
                _ => SMALL_BUFFER_BYTES.min(u64::from(limits.max_storage_buffer_range) & !(SMALL_BUFFER_ALIGNMENT - 1)),
            },
            shares_memory: match settings::get().memory {
                Some(mode) => mode == MemoryMode::Shared,
                None => matches!(kind, Kind::Integrated | Kind::Cpu),
            },
            timer_resolution_ns: limits.timestamp_period.ceil().max(1.0) as u64,
            private_memory: reported.private_memory,
            target: Target { images: images.is_some(), filters_images, ..target(reported) },
            images,
            quirks: *quirks,
        }
    }
}
