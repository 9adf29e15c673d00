//! A launch's images: their views, and the copies between a buffer and the 2D image that stands for it.

use crate::error::Result;
use crate::runtime::storage::shape::{Layout, Shape};
use crate::runtime::{Memory, storage::Residence};
use crate::vulkan::{Batch, Geometry, Resource, View};
use vulcl_interface::ImageUse;

#[derive(Clone, Default)]
pub struct Images {
    /// One for each binding.
    pub views: Vec<View>,
    shadows: Vec<Shadow>,
}

#[derive(Clone)]
struct Shadow {
    buffer: Resource,
    image: Resource,
    /// From the buffer to the image.
    shape: Shape,
    is_written: bool,
}

impl Images {
    /// Adds the next argument, an image that the kernel finds in this residence.
    pub fn add(&mut self, memory: &Memory, here: &Residence, usage: ImageUse) -> Result<()> {
        if let Some(image) = memory.image()?.add_views(here, memory.origin, usage, &mut self.views)? {
            let Geometry { format, size: [width, height, _], row_pitch, slice_pitch, .. } = memory.image()?.geometry;
            let [from, to] = [memory.origin, 0].map(|offset| Layout { offset, row_pitch, slice_pitch });
            let shape = Shape { from, to, extent: [width * format.texel_bytes(), height, 1] };
            self.shadows.push(Shadow { buffer: here.resource.clone(), image, shape, is_written: usage.writes });
        }
        Ok(())
    }

    /// Even an image that is only written is filled, since the kernel may leave texels out.
    pub fn fill(&self, batch: &mut Batch) {
        for Shadow { buffer, image, shape, .. } in &self.shadows {
            batch.barrier();
            batch.copy(buffer, image, shape.regions());
            batch.barrier();
        }
    }

    pub fn write_back(&self, batch: &mut Batch) {
        for Shadow { buffer, image, shape, .. } in self.shadows.iter().filter(|it| it.is_written) {
            batch.barrier();
            batch.copy(image, buffer, Shape { from: shape.to, to: shape.from, ..*shape }.regions());
        }
    }
}
