//! How much memory a device is said to have, and how large and how many its buffers may be.

use super::reported::Reported;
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

/// The bytes of all buffers together, and of the largest one.
pub(super) fn memory_limits(Reported { features, properties, memory, .. }: &Reported) -> (u64, u64) {
    let heaps = memory.memory_heaps_as_slice().iter();
    let heaps = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    let mut total = heaps.map(|heap| heap.size).max().unwrap_or(0);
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

/// The largest buffer that fits an allocation of this size with its padding.
fn largest_within(allocation: u64) -> u64 {
    (allocation & !0xfff).saturating_sub(0x1000)
}
