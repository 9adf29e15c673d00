//! Host memory that a discrete GPU copies to and from by itself, with no staging.

use super::{BUFFER_ALIGNMENT, Buffer, Gpu, Placement};
use crate::error::Result;
use crate::sys::memory::HostBytes;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub(super) struct Pinned(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// By the host's address of their first byte.
    buffers: BTreeMap<usize, Weak<Buffer>>,
    /// How many were left by the last sweep for those that are gone.
    swept: usize,
}

impl Gpu {
    /// A host buffer that [`Self::pinned_around`] finds for as long as it lives.
    pub fn pinned_buffer(&self, size: usize) -> Result<Arc<Buffer>> {
        let buffer = Arc::new(Buffer::new(&self.device, size, BUFFER_ALIGNMENT, Placement::Host)?);
        let mut known = self.pinned.0.lock();
        if known.buffers.len() >= 2 * known.swept {
            known.buffers.retain(|_, buffer| buffer.strong_count() > 0);
            known.swept = known.buffers.len();
        }
        let start = buffer.host().map_or(0, |bytes| bytes.start().addr());
        // Those that used to lie within it would hide it.
        while let Some((&gone, _)) = known.buffers.range(start..start + size).next() {
            known.buffers.remove(&gone);
        }
        known.buffers.insert(start, Arc::downgrade(&buffer));
        Ok(buffer)
    }

    /// The pinned buffer that holds all these bytes, and where they start in it.
    pub fn pinned_around(&self, bytes: HostBytes) -> Option<(Arc<Buffer>, usize)> {
        let (address, known) = (bytes.start().addr(), self.pinned.0.lock());
        let (start, buffer) = known.buffers.range(..=address).next_back()?;
        Some((buffer.upgrade()?, address - start)).filter(|(buffer, offset)| offset + bytes.size() <= buffer.size())
    }
}
