//! Images, which stay in Vulkan's general layout.

use super::geometry::{Block, Geometry};
use super::pieces::{Pieces, Sparse};
use crate::error::{Result, ensure, error};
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
    /// It is bound to one of these two.
    memory: Option<Allocation>,
    pieces: Option<Pieces>,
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
        device.ensure_intact()?;
        let size = geometry.size;
        Self::bound(device, geometry).map_err(|why| {
            error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device has no room for an image of {size:?} texels: {why}")
        })
    }

    fn bound(device: &Arc<LogicalDevice>, geometry: Geometry) -> Result<Self> {
        let (mut image, requirements) = Self::unbound(device, geometry, Default::default())?;
        let most = device.description.max_buffer_bytes;
        ensure!(requirements.size <= most, CL_MEM_OBJECT_ALLOCATION_FAILURE, "it takes more than {most} bytes");
        if Pieces::are_needed(device, requirements.size)? {
            let (mut image, requirements) = Self::unbound(device, geometry, vk::ImageCreateFlags::SPARSE_BINDING)?;
            image.pieces = Some(Pieces::bind(device, Sparse::Image(image.raw), requirements)?);
            return Ok(image);
        }
        let (location, allocation_scheme) = (MemoryLocation::GpuOnly, AllocationScheme::GpuAllocatorManaged);
        let request = AllocationCreateDesc { name: "", requirements, location, linear: false, allocation_scheme };
        let memory = device.allocate(&request).map_err(|why| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{why}"))?;
        let memory = image.memory.insert(memory);
        // SAFETY: the image is unbound, and the memory meets its requirements.
        let bound = unsafe { device.raw.bind_image_memory(image.raw, memory.memory(), memory.offset()) };
        device.check("vkBindImageMemory", bound).map(|()| image)
    }

    fn unbound(
        device: &Arc<LogicalDevice>,
        geometry: Geometry,
        mut flags: vk::ImageCreateFlags,
    ) -> Result<(Self, vk::MemoryRequirements)> {
        use vk::ImageUsageFlags as Usage;
        let kind =
            if geometry.kind.view() == ImageView::Volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D };
        let (layers, _, extent) = geometry.part(Block { corner: [0; 3], size: geometry.size });
        if geometry.kind == ImageKind::Plane {
            // Sub-groups move blocks of it through a view of another format.
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        }
        let written = if geometry.format.is_read_only() { Usage::empty() } else { Usage::STORAGE };
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(geometry.format.raw())
            .extent(extent)
            .mip_levels(1)
            .array_layers(layers.layer_count)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | written | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        // SAFETY: the format has these uses, and the extent is within the device's limits.
        let raw = device.check("vkCreateImage", unsafe { device.raw.create_image(&info, None) })?;
        let image = Self { device: device.clone(), raw, memory: None, pieces: None, geometry };
        // SAFETY: the image was just made.
        Ok((image, unsafe { device.raw.get_image_memory_requirements(raw) }))
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: work in flight holds the images that it uses, so the device is done with this one.
        exit::destroy(|| unsafe { self.device.raw.destroy_image(self.raw, None) });
        self.memory.take().into_iter().for_each(|memory| self.device.free(memory));
    }
}
