//! Fills, and copies between any two of buffers, scratch memory and images.

use super::batch::{Batch, TRANSFER, UPDATE_BYTES};
use super::scratch::Scratch;
use crate::error::Result;
use crate::vulkan::memory::{Block, Buffer, Image, Region, Resource, Span, WHOLE};
use crate::vulkan::pipeline::ShortCopy;
use ash::vk::{self, ImageLayout};
use smallvec::SmallVec;

/// One side of a copy.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Bytes(Span),
    Texels(&'a Image),
}

impl From<&Buffer> for Side<'_> {
    fn from(buffer: &Buffer) -> Self {
        Self::Bytes(Span::of(buffer))
    }
}

impl<'a> From<&'a Resource> for Side<'a> {
    fn from(resource: &'a Resource) -> Self {
        match resource {
            Resource::Buffer(buffer) => buffer.as_ref().into(),
            Resource::Image(image) => Self::Texels(image),
        }
    }
}

impl Batch {
    pub fn upload<'a>(&mut self, from: Scratch, to: impl Into<Side<'a>>, regions: impl IntoIterator<Item = Region>) {
        self.copy(Side::Bytes(self.span(from)), to, regions);
    }

    pub fn download<'a>(&mut self, from: impl Into<Side<'a>>, to: Scratch, regions: impl IntoIterator<Item = Region>) {
        self.copy(from, Side::Bytes(self.span(to)), regions);
    }

    /// No byte may be both read and written. At most one side is an image, and then all offsets are whole texels.
    pub fn copy<'a>(
        &mut self,
        from: impl Into<Side<'a>>,
        to: impl Into<Side<'a>>,
        regions: impl IntoIterator<Item = Region>,
    ) {
        let (sides, mut regions) = ((from.into(), to.into()), regions.into_iter().peekable());
        let Some(first) = regions.next() else { return };
        if let (Side::Bytes(from), Side::Bytes(to)) = sides
            && regions.peek().is_none()
            && let Some(short) = self.pools.clone().short_copy.as_ref()
            && let Some((push, groups)) = ShortCopy::arguments(
                from.address_of(first.from, first.len),
                to.address_of(first.to, first.len),
                first.len,
            )
        {
            return self.dispatch(&short.0, &push, groups);
        }
        let regions = std::iter::once(first).chain(regions);
        let (vk, raw) = self.raw_for(TRANSFER);
        match sides {
            (Side::Bytes(from), Side::Bytes(to)) => {
                let mut regions = regions.map(|region| vk::BufferCopy {
                    src_offset: from.offset_of(region.from, region.len),
                    dst_offset: to.offset_of(region.to, region.len),
                    size: region.len as u64,
                });
                let next =
                    || Some(regions.by_ref().take(64).collect::<SmallVec<[_; 64]>>()).filter(|it| !it.is_empty());
                // SAFETY: the regions are in bounds, and the caller keeps the buffers until the batch has run.
                std::iter::from_fn(next).for_each(|some| unsafe { vk.cmd_copy_buffer(raw, from.raw, to.raw, &some) });
            }
            (Side::Bytes(from), Side::Texels(to)) => {
                let blocks = texel_copies(from, to, regions);
                // SAFETY: the blocks are in bounds, and the caller keeps both sides until the batch has run.
                unsafe { vk.cmd_copy_buffer_to_image(raw, from.raw, to.raw, ImageLayout::GENERAL, &blocks) };
            }
            (Side::Texels(from), Side::Bytes(to)) => {
                let blocks = texel_copies(to, from, regions.map(|it| Region { from: it.to, to: it.from, ..it }));
                // SAFETY: the blocks are in bounds, and the caller keeps both sides until the batch has run.
                unsafe { vk.cmd_copy_image_to_buffer(raw, from.raw, ImageLayout::GENERAL, to.raw, &blocks) };
            }
            (Side::Texels(_), Side::Texels(_)) => panic!("a copy between images takes a box"),
        }
    }

    /// Repeats `pattern`, whose length is a power of two that divides `len`.
    pub fn fill(&mut self, buffer: &Buffer, offset: usize, len: usize, pattern: &[u8]) -> Result<()> {
        let start = Span::of(buffer).offset_of(offset, len);
        let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        if start.is_multiple_of(4) && len.is_multiple_of(4) && pattern.chunks(4).all(|part| word.starts_with(part)) {
            let (vk, raw) = self.raw_for(TRANSFER);
            // SAFETY: the range is aligned and in bounds, and the caller keeps the buffer until the batch has run.
            unsafe { vk.cmd_fill_buffer(raw, buffer.raw, start, len as u64, u32::from_ne_bytes(word)) };
            return Ok(());
        }
        // Vulkan fills only with words, so write a seed and keep doubling it.
        let mut filled = len.min(UPDATE_BYTES);
        let seed = self.scratch(filled)?;
        self.bytes(seed).write(&pattern.repeat(filled / pattern.len()));
        self.upload(seed, buffer, [Region { from: 0, to: offset, len: filled }]);
        while filled < len {
            self.barrier();
            self.copy(buffer, buffer, [Region { from: offset, to: offset + filled, len: filled.min(len - filled) }]);
            filled *= 2;
        }
        Ok(())
    }

    /// Copies a box of bytes, rows and slices between two images of one format, from and to these offsets.
    pub fn copy_texels(&mut self, from: (&Image, usize), to: (&Image, usize), [bytes, height, depth]: [usize; 3]) {
        let size = [bytes / from.0.geometry.format.texel_bytes(), height, depth];
        let [(src_subresource, src_offset, one), (dst_subresource, dst_offset, other)] = [from, to]
            .map(|(image, offset)| image.geometry.part(Block { corner: image.geometry.corner(offset), size }));
        // Between an array and a volume, the depth is the volume's.
        let extent = one.depth(one.depth.max(other.depth));
        let copy = vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent };
        let (vk, raw) = self.raw_for(TRANSFER);
        // SAFETY: the box is in bounds, and the caller keeps the images until the batch has run.
        unsafe { vk.cmd_copy_image(raw, from.0.raw, ImageLayout::GENERAL, to.0.raw, ImageLayout::GENERAL, &[copy]) };
    }

    /// Gives a new image the layout that it keeps.
    pub(super) fn make_general(&mut self, image: &Image) {
        let change = vk::ImageMemoryBarrier::default().image(image.raw).subresource_range(WHOLE);
        let (change, ignored) = (change.new_layout(ImageLayout::GENERAL), vk::QUEUE_FAMILY_IGNORED);
        let change = change.src_queue_family_index(ignored).dst_queue_family_index(ignored);
        let change = change.dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let (before, after) = (vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::ALL_COMMANDS);
        let (vk, raw) = self.raw_for(TRANSFER);
        // SAFETY: nothing has used the image, and the caller keeps it until the batch has run.
        unsafe { vk.cmd_pipeline_barrier(raw, before, after, Default::default(), &[], &[], &[change]) };
    }
}

/// The regions go `from` the buffer `to` the image, whichever way the copy goes.
fn texel_copies(buffer: Span, image: &Image, regions: impl IntoIterator<Item = Region>) -> Vec<vk::BufferImageCopy> {
    let copy = |(start, block): (usize, Block)| {
        let (image_subresource, image_offset, image_extent) = image.geometry.part(block);
        let bytes = block.size.iter().product::<usize>() * image.geometry.format.texel_bytes();
        let buffer_offset = buffer.offset_of(start, bytes);
        vk::BufferImageCopy { buffer_offset, image_subresource, image_offset, image_extent, ..Default::default() }
    };
    image.geometry.blocks(regions).into_iter().map(copy).collect()
}
