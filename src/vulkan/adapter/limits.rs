//! How much memory a device is said to have, and how large and how many its buffers may be.

use super::reported::{Reported, on};
use ash::vk;

/// The alignment in bytes of an allocated buffer's device address: that of `long16`.
pub const BUFFER_ALIGNMENT: usize = 128;

/// The most buffers that one descriptor set is given, whatever the device allows.
pub const MOST_BINDINGS: u32 = 256;

/// The limits where addresses are emulated in 32 bits. They leave room for gaps, and keep offsets within 31 bits.
const MOST_EMULATED_MEMORY: u64 = 2 << 30;
const LARGEST_EMULATED_BUFFER: u64 = 1 << 30;

/// OpenCL wants a buffer of this size to be possible on a device with four times as much memory.
const REQUIRED_BUFFER: u64 = 1 << 30;

/// The Vulkan driver needs some of the memory itself, so the largest buffer leaves it one part in this many.
const DRIVERS_SHARE: u64 = 32;

/// The bytes of all buffers together, and of the largest one.
pub(super) fn memory_limits(reported @ Reported { features, properties, .. }: &Reported) -> (u64, u64) {
    let mut total = heap_bytes(reported);
    if let Some(largest) = largest_in_pieces(reported) {
        return (total, largest_within(largest));
    }
    let mut allocation = properties.v11.max_memory_allocation_size.min(properties.sizes.max_buffer_size);
    if features.emulated().addresses {
        allocation =
            allocation.min(properties.core.limits.max_storage_buffer_range.into()).min(LARGEST_EMULATED_BUFFER);
        // OpenCL wants one buffer to be able to take a quarter of the memory.
        total = total.min(MOST_EMULATED_MEMORY).min(4 * largest_within(allocation));
    }
    // Broadwell's limit is just what is required, so there the largest buffers do without padding.
    let is_tight = allocation == REQUIRED_BUFFER && total > allocation && !features.emulated().addresses;
    (total, if is_tight { allocation } else { largest_within(allocation.min(total)) })
}

/// The size of the largest buffer that is bound to several allocations, where that is more than one can hold.
pub(super) fn largest_in_pieces(reported @ Reported { features, properties, .. }: &Reported) -> Option<u64> {
    let (_, family) = reported.queue_family()?;
    let can_bind = on(features.core.sparse_binding) && family.queue_flags.contains(vk::QueueFlags::SPARSE_BINDING);
    let fitting = heap_bytes(reported) - heap_bytes(reported) / DRIVERS_SHARE;
    let largest = fitting.min(properties.sizes.max_buffer_size).min(properties.core.limits.sparse_address_space_size);
    (can_bind && !features.emulated().addresses && largest > properties.v11.max_memory_allocation_size)
        .then_some(largest)
}

fn heap_bytes(reported: &Reported) -> u64 {
    let heaps = reported.memory.memory_heaps_as_slice().iter();
    let own = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    own.map(|heap| heap.size).max().unwrap_or(0)
}

/// The largest buffer that fits an allocation of this size with its padding.
fn largest_within(allocation: u64) -> u64 {
    (allocation & !0xfff).saturating_sub(0x1000)
}
