//! What a descriptor names: an image, or part of a buffer seen as texels.
//!
//! On some drivers, making or destroying a view waits for the running batch. There Vulkan's view is made only when it
//! is needed, and a spent one is destroyed only when the next is made, by a thread that can afford to wait.

use super::{Geometry, Resource, WHOLE};
use crate::error::{Result, ensure};
use crate::exit;
use crate::sys::headroom;
use crate::vulkan::device::LogicalDevice;
use ash::vk;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use vulcl_interface::ImageView;

#[derive(Clone)]
pub struct View(Arc<Inner>);

struct Inner {
    spent: Arc<SpentViews>,
    resource: Resource,
    /// Where the texels start in a buffer.
    offset: usize,
    geometry: Geometry,
    /// It puts the channels in order, which Vulkan allows only for an image that is sampled.
    is_swizzled: bool,
    raw: OnceLock<RawView>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RawView {
    Image(vk::ImageView),
    Buffer(vk::BufferView),
}

/// A device's views that have yet to be destroyed. Vulkan lets them outlast their images and buffers.
pub struct SpentViews {
    device: Arc<LogicalDevice>,
    waits_for_batches: bool,
    views: Mutex<Vec<RawView>>,
}

impl View {
    pub(in crate::vulkan) fn new(
        spent: &Arc<SpentViews>,
        resource: &Resource,
        offset: usize,
        geometry: Geometry,
        is_swizzled: bool,
    ) -> Result<Self> {
        if let Resource::Buffer(buffer) = resource {
            assert!(offset + geometry.size[0] * geometry.format.texel_bytes() <= buffer.size());
            let alignment = spent.device.capabilities.texel_alignment;
            let is_aligned = (buffer.offset + offset).is_multiple_of(alignment);
            ensure!(is_aligned, CL_OUT_OF_RESOURCES, "an image's buffer isn't aligned to {alignment}");
        }
        let (spent, resource) = (spent.clone(), resource.clone());
        let view = Self(Arc::new(Inner { spent, resource, offset, geometry, is_swizzled, raw: OnceLock::new() }));
        if !view.0.spent.waits_for_batches {
            view.make()?;
        }
        Ok(view)
    }

    /// Until it is made, [`Self::make`] or binding it may wait for the device.
    pub fn is_made(&self) -> bool {
        self.0.raw.get().is_some()
    }

    pub fn make(&self) -> Result<()> {
        self.raw().map(drop)
    }

    pub(in crate::vulkan) fn raw(&self) -> Result<RawView> {
        if let Some(&raw) = self.0.raw.get() {
            return Ok(raw);
        }
        self.0.spent.destroy_all();
        let made = exit::guarded(|| self.0.create())?;
        self.0.raw.set(made).unwrap_or_else(|second| self.0.spent.add(second));
        Ok(*self.0.raw.wait())
    }
}

impl Inner {
    fn create(&self) -> Result<RawView> {
        let (device, Geometry { kind, format, size, .. }) = (&self.spent.device, self.geometry);
        device.ensure_intact()?;
        if self.spent.waits_for_batches {
            // Such a driver compiles code for the view.
            headroom::ensure(0)?;
        }
        match &self.resource {
            Resource::Image(image) => {
                let kind = match kind.view() {
                    ImageView::Volume => vk::ImageViewType::TYPE_3D,
                    ImageView::Layers => vk::ImageViewType::TYPE_2D_ARRAY,
                    ImageView::Flat | ImageView::TexelBuffer => vk::ImageViewType::TYPE_2D,
                };
                let info = vk::ImageViewCreateInfo::default().image(image.raw).view_type(kind).format(format.raw());
                let info = if self.is_swizzled { info.components(format.swizzle()) } else { info };
                // SAFETY: the image is bound, and has this kind, and this format or a mutable one of its size.
                let raw = unsafe { device.raw.create_image_view(&info.subresource_range(WHOLE), None) };
                device.check("vkCreateImageView", raw).map(RawView::Image)
            }
            Resource::Buffer(buffer) => {
                let (start, len) = (buffer.offset + self.offset, size[0] * format.texel_bytes());
                let info = vk::BufferViewCreateInfo::default().buffer(buffer.raw).format(format.raw());
                // SAFETY: the buffer has texel uses, and the range is aligned and in bounds.
                let raw = unsafe { device.raw.create_buffer_view(&info.offset(start as u64).range(len as u64), None) };
                device.check("vkCreateBufferView", raw).map(RawView::Buffer)
            }
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.raw.take().into_iter().for_each(|raw| self.spent.add(raw));
    }
}

impl SpentViews {
    pub fn new(device: &Arc<LogicalDevice>) -> Self {
        let waits_for_batches = device.description.quirks.pipelines_wait_for_batches;
        Self { device: device.clone(), waits_for_batches, views: Mutex::default() }
    }

    fn add(&self, view: RawView) {
        if self.waits_for_batches { self.views.lock().push(view) } else { self.destroy(view) }
    }

    fn destroy_all(&self) {
        let views = std::mem::take(&mut *self.views.lock());
        views.into_iter().for_each(|view| self.destroy(view));
    }

    fn destroy(&self, view: RawView) {
        // SAFETY: work in flight holds the views that it uses, so the device is done with this one.
        exit::destroy(|| unsafe {
            match view {
                RawView::Image(view) => self.device.raw.destroy_image_view(view, None),
                RawView::Buffer(view) => self.device.raw.destroy_buffer_view(view, None),
            }
        });
    }
}

impl Drop for SpentViews {
    fn drop(&mut self) {
        self.destroy_all();
    }
}
