//! Images, which stay in Vulkan's general layout.

use super::geometry::{Block, Geometry};
use crate::error::{Result, error};
use crate::exit;
use crate::vulkan::device::LogicalDevice;
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::sync::Arc;
use vulcl_interface::{ImageKind, ImageView};

pub struct Image {
    device: Arc<LogicalDevice>,
    pub(in crate::vulkan) raw: vk::Image,
    memory: Option<Allocation>,
    pub(in crate::vulkan) geometry: Geometry,
}

pub const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

impl Image {
    /// The geometry must be within the device's limits. A command must set the image's layout before its first use.
    pub(in crate::vulkan) fn new(device: &Arc<LogicalDevice>, geometry: Geometry) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let size = geometry.size;
        device.ensure_intact()?;
        let no_room = |why: &dyn std::fmt::Display| {
            error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device has no room for an image of {size:?} texels: {why}")
        };
        let kind =
            if geometry.kind.view() == ImageView::Volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D };
        let (layers, _, extent) = geometry.part(Block { corner: [0; 3], size });
        // Sub-groups move blocks of a 2D image through a view of another format.
        let flags =
            if geometry.kind == ImageKind::Plane { vk::ImageCreateFlags::MUTABLE_FORMAT } else { Default::default() };
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(geometry.format.raw())
            .extent(extent)
            .mip_levels(1)
            .array_layers(layers.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the format has these uses, and the extent is within the device's limits.
        let raw = device.check("vkCreateImage", unsafe { device.raw.create_image(&info, None) });
        let raw = raw.map_err(|why| no_room(&why))?;
        let mut image = Self { device: device.clone(), raw, memory: None, geometry };

        // SAFETY: the image was just made.
        let requirements = unsafe { device.raw.get_image_memory_requirements(raw) };
        if requirements.size > device.description.max_buffer_bytes {
            return Err(no_room(&"it is larger than one allocation"));
        }
        let (location, allocation_scheme) = (MemoryLocation::GpuOnly, AllocationScheme::GpuAllocatorManaged);
        let request = AllocationCreateDesc { name: "", requirements, location, linear: false, allocation_scheme };
        let memory = image.memory.insert(device.allocate(&request).map_err(|why| no_room(&why))?);
        // SAFETY: the image is unbound, and the memory meets its requirements.
        device.check("vkBindImageMemory", unsafe {
            device.raw.bind_image_memory(raw, memory.memory(), memory.offset())
        })?;
        Ok(image)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: work in flight holds the images that it uses, so the device is done with this one.
        exit::destroy(|| unsafe { self.device.raw.destroy_image(self.raw, None) });
        self.memory.take().into_iter().for_each(|memory| self.device.free(memory));
    }
}
