//! A buffer or an image, for the code that treats both alike.

use super::{Buffer, Image};
use crate::sys::memory::HostBytes;
use std::sync::Arc;

/// What a memory object is on a device.
#[derive(Clone)]
pub enum Resource {
    Buffer(Arc<Buffer>),
    Image(Arc<Image>),
}

impl Resource {
    /// Differs from that of every other resource that exists.
    pub(in crate::vulkan) fn id(&self) -> usize {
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
