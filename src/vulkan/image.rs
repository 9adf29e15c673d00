//! Images, which stay in the general layout.
//!
//! Outside this module an image's texels have byte offsets, as if they lay in a buffer with the image's pitches. So
//! transfers, staging and maps treat both alike, and only the copy commands here turn offsets back into coordinates.

use super::device::LogicalDevice;
use super::{Buffer, Format, Gpu, Region};
use crate::error::{Result, error};
use crate::exit;
use crate::sys::memory::HostBytes;
use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use std::sync::Arc;
use vulcl_interface::{ImageKind, ImageView};

#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub kind: ImageKind,
    pub format: Format,
    /// In texels. The layers of an array take the place after its axes.
    pub size: [usize; 3],
    /// The bytes from one `y` to the next, a whole number of texels.
    pub row_pitch: usize,
    /// The bytes from one `z` to the next, a whole number of rows.
    pub slice_pitch: usize,
}

/// What a memory object is on a device.
#[derive(Clone)]
pub enum Resource {
    Buffer(Arc<Buffer>),
    Image(Arc<Image>),
}

impl Resource {
    /// Tells it from all others that exist.
    pub(super) fn id(&self) -> usize {
        match self {
            Self::Buffer(buffer) => Arc::as_ptr(buffer).addr(),
            Self::Image(image) => Arc::as_ptr(image).addr(),
        }
    }

    /// The bytes themselves, where the host can reach them.
    pub fn host(&self) -> Option<HostBytes<'_>> {
        if let Self::Buffer(buffer) = self { buffer.host() } else { None }
    }
}

pub struct Image {
    device: Arc<LogicalDevice>,
    pub(super) raw: vk::Image,
    memory: Option<Allocation>,
    pub(super) geometry: Geometry,
}

pub(super) const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

impl Image {
    /// The geometry must be within the device's [`super::ImageSupport`]. Its contents are undefined.
    pub fn new(gpu: &Gpu, geometry: Geometry) -> Result<Arc<Self>> {
        use vk::ImageUsageFlags as Usage;
        let (device, size) = (&gpu.device, geometry.size);
        device.ensure_intact()?;
        let no_room = |why: &dyn std::fmt::Display| {
            error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the device has no room for an image of {size:?} texels: {why}")
        };
        let kind =
            if geometry.kind.view() == ImageView::Volume { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D };
        let (layers, _, extent) = geometry.part(Block { corner: [0; 3], size });
        let info = vk::ImageCreateInfo::default()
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
        if requirements.size > gpu.description.max_buffer_bytes {
            return Err(no_room(&"it is larger than one allocation"));
        }
        let (location, allocation_scheme) = (MemoryLocation::GpuOnly, AllocationScheme::GpuAllocatorManaged);
        let request = AllocationCreateDesc { name: "", requirements, location, linear: false, allocation_scheme };
        let memory = image.memory.insert(device.allocate(&request).map_err(|why| no_room(&why))?);
        // SAFETY: the image is unbound, and the memory meets its requirements.
        device.check("vkBindImageMemory", unsafe {
            device.raw.bind_image_memory(raw, memory.memory(), memory.offset())
        })?;
        let image = Arc::new(image);
        gpu.upload(&Resource::Image(image.clone()), 0).lay_out()?;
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

/// A box of texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Block {
    pub corner: [usize; 3],
    pub size: [usize; 3],
}

impl Geometry {
    pub(super) fn corner(&self, offset: usize) -> [usize; 3] {
        [
            offset % self.row_pitch / self.format.texel_bytes(),
            offset % self.slice_pitch / self.row_pitch,
            offset / self.slice_pitch,
        ]
    }

    /// A block as Vulkan names it, with `z` as layers in an array.
    pub(super) fn part(
        &self,
        Block { corner, size }: Block,
    ) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        assert!((0..3).all(|axis| size[axis] > 0 && corner[axis] + size[axis] <= self.size[axis]));
        let ([x, y, z], [width, height, depth]) = (corner.map(|it| it as i32), size.map(|it| it as u32));
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        if self.kind.view() == ImageView::Volume {
            return (layers.layer_count(1), vk::Offset3D { x, y, z }, vk::Extent3D { width, height, depth });
        }
        let layers = layers.base_array_layer(z as u32).layer_count(depth);
        (layers, vk::Offset3D { x, y, z: 0 }, vk::Extent3D { width, height, depth: 1 })
    }

    /// Gathers runs of bytes, `from` a buffer `to` this image, into blocks that lie packed in the buffer. Gives each
    /// with its offset there.
    pub(super) fn blocks(&self, runs: impl IntoIterator<Item = Region>) -> Vec<(usize, Block)> {
        let texel = self.format.texel_bytes();
        let mut blocks: Vec<(usize, Block)> = Vec::new();
        for Region { mut from, mut to, mut len } in runs {
            assert!([from, to, len].iter().all(|bytes| bytes.is_multiple_of(texel)));
            // A run goes on past the end of a row only where rows have no padding.
            while len > 0 {
                let corner = self.corner(to);
                let width = (len / texel).min(self.size[0] - corner[0]);
                let rows =
                    if width == self.size[0] { (len / (width * texel)).min(self.size[1] - corner[1]) } else { 1 };
                match blocks.last_mut() {
                    Some((start, Block { corner: [x, y, z], size: [same, height, _] }))
                        if corner == [*x, *y + *height, *z]
                            && width == *same
                            && from == *start + width * *height * texel =>
                    {
                        *height += rows;
                    }
                    _ => blocks.push((from, Block { corner, size: [width, rows, 1] })),
                }
                let bytes = width * rows * texel;
                (from, to, len) = (from + bytes, to + bytes, len - bytes);
            }
        }
        blocks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_become_the_fewest_blocks_of_one_slice() {
        let format = Format { order: opencl_sys::CL_R, channel: opencl_sys::CL_UNORM_INT16 };
        let image = Geometry { kind: ImageKind::Volume, format, size: [4, 3, 2], row_pitch: 8, slice_pitch: 24 };
        let block = |start, corner, size| (start, Block { corner, size });
        assert_eq!(
            image.blocks([Region { from: 0, to: 2, len: 36 }]),
            [
                block(0, [1, 0, 0], [3, 1, 1]),
                block(6, [0, 1, 0], [4, 2, 1]),
                block(22, [0, 0, 1], [4, 1, 1]),
                block(30, [0, 1, 1], [3, 1, 1])
            ]
        );
        let column = (0..3).map(|row| Region { from: 4 * row, to: 26 + 8 * row, len: 4 });
        assert_eq!(image.blocks(column), [block(0, [1, 0, 1], [2, 3, 1])]);
    }
}
