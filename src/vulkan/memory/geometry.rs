//! The shape of an image, and the conversion of byte offsets to its coordinates.
//!
//! To the runtime an image's texels have byte offsets, as if they lay in a buffer with the image's pitches. So
//! transfers, staging and maps treat both alike, and only the copy commands turn offsets back into coordinates.

use super::span::Region;
use crate::vulkan::adapter::Format;
use ash::vk;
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

/// A box of texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub corner: [usize; 3],
    pub size: [usize; 3],
}

impl Geometry {
    pub(in crate::vulkan) fn corner(&self, offset: usize) -> [usize; 3] {
        [
            offset % self.row_pitch / self.format.texel_bytes(),
            offset % self.slice_pitch / self.row_pitch,
            offset / self.slice_pitch,
        ]
    }

    /// A block as Vulkan names it, with `z` as layers in an array.
    pub(in crate::vulkan) fn part(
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
    pub(in crate::vulkan) fn blocks(&self, runs: impl IntoIterator<Item = Region>) -> Vec<(usize, Block)> {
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
