//! The buffer that holds the private arrays which are too large to leave to the Vulkan driver.
//!
//! Each work-item of a dispatch has a part of it. So a launch is cut into dispatches that fit, and each of those waits
//! for all that came before it. That lets the kernels of a program, and all their launches, use one buffer.

use super::range::{NdRange, Part};
use crate::error::Result;
use crate::runtime::program::Code;
use crate::vulkan::Buffer;
use std::sync::Arc;

/// A workspace is larger only where one group needs more. Every Vulkan device can bind this much.
const MOST_BYTES: u64 = 128 << 20;

/// A dispatch of so many work-items fills an integrated GPU, and those are the devices that put small arrays here.
const MOST_ITEMS: u64 = 1 << 15;

#[derive(Clone)]
pub struct Workspace {
    pub buffer: Arc<Buffer>,
    item_bytes: u64,
}

impl Workspace {
    /// Gives `None` for a kernel that needs none.
    pub fn of(code: &Code, range: &NdRange) -> Result<Option<Self>> {
        let item_bytes = u64::from(code.signature().workspace_bytes);
        if item_bytes == 0 {
            return Ok(None);
        }
        let group_bytes = group_bytes(item_bytes, range.group);
        let most_bytes = MOST_BYTES.min(item_bytes * MOST_ITEMS);
        let bytes = group_bytes.saturating_mul(range.groups()).min(most_bytes).next_power_of_two().max(group_bytes);
        Ok(Some(Self { buffer: code.workspace(bytes as usize)?, item_bytes }))
    }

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
