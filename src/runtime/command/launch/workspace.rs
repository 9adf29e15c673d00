//! The buffer that holds the private arrays which are too large to leave to the Vulkan driver.
//!
//! Each work-item of a dispatch has a part of it. So a launch is cut into dispatches that fit, and each of those waits
//! for all that came before it. That lets the kernels of a program, and all their launches, use one buffer.

use super::range::{NdRange, Part};
use crate::error::Result;
use crate::vulkan::{Buffer, Gpu};
use parking_lot::Mutex;
use std::sync::Arc;

/// A workspace is larger only where one group needs more. Every Vulkan device can bind this much.
const MOST_BYTES: u64 = 128 << 20;

/// The largest that a program has needed on one device.
#[derive(Default)]
pub struct Workspaces(Mutex<Option<Arc<Buffer>>>);

#[derive(Clone)]
pub struct Workspace {
    pub buffer: Arc<Buffer>,
    item_bytes: u64,
}

impl Workspaces {
    /// `None` for a kernel that needs none.
    pub fn get(&self, gpu: &Gpu, item_bytes: u32, range: &NdRange) -> Result<Option<Workspace>> {
        if item_bytes == 0 {
            return Ok(None);
        }
        let (item_bytes, group_bytes) = (item_bytes.into(), group_bytes(item_bytes.into(), range.group));
        let all = (0..3).map(|axis| range.group_count(axis)).fold(group_bytes, u64::saturating_mul);
        let bytes = all.min(MOST_BYTES).next_power_of_two().max(group_bytes) as usize;
        let mut largest = self.0.lock();
        let buffer = match &*largest {
            Some(buffer) if buffer.size() >= bytes => buffer.clone(),
            _ => largest.insert(Arc::new(gpu.buffer(bytes)?)).clone(),
        };
        Ok(Some(Workspace { buffer, item_bytes }))
    }
}

impl Workspace {
    /// Lowers the limits on a dispatch's groups to what there is room for.
    pub fn limit(&self, part: &Part, most_groups: [u32; 3]) -> [u32; 3] {
        let mut room = self.buffer.size() as u64 / group_bytes(self.item_bytes, part.group);
        std::array::from_fn(|axis| {
            let groups = part.count[axis].min(most_groups[axis].into()).min(room);
            room /= groups;
            groups as u32
        })
    }
}

fn group_bytes(item_bytes: u64, group: [u32; 3]) -> u64 {
    group.into_iter().map(u64::from).fold(item_bytes, u64::saturating_mul)
}
