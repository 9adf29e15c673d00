//! Finds out what a launch's buffers and range are like, which decides the variants that it may run.

use super::range::NdRange;
use crate::runtime::{Memory, storage::Residence};
use crate::vulkan::Description;
use std::ops::Range;
use vulcl_interface::{Facts, Kernel, SMALL_BUFFER_ALIGNMENT, SMALL_RANGE_ITEMS};

/// The memory that a pointer argument may reach.
pub struct Extent {
    pub argument: usize,
    /// The argument's value, and the device's addresses of its whole object. Those are empty if they aren't known.
    pub pointer: u64,
    pub on_device: Range<u64>,
    /// Addresses of the host where it has the bytes, since the device may have the same pages at several. `None` where
    /// it may reach any memory, the program's variables included.
    bytes: Option<Range<u64>>,
    is_small: bool,
}

impl Extent {
    /// For a pointer with this device address, into an object that the kernel finds in this residence.
    pub fn of(argument: usize, address: u64, memory: &Memory, here: &Residence, device: &Description) -> Self {
        let (buffer, origin, size) = (here.buffer(), memory.origin as u64, memory.size as u64);
        let start = buffer.host().map_or(buffer.address(), |host| host.start().addr() as u64) + origin;
        // A descriptor starts where the object does.
        let most_offset = if device.target.binds_buffers() { 0 } else { size };
        let is_small = size <= device.small_buffer_bytes
            && address.is_multiple_of(SMALL_BUFFER_ALIGNMENT)
            && address.wrapping_sub(buffer.address() + origin) <= most_offset;
        let on_device = buffer.address() + origin..buffer.address() + origin + size;
        Self { argument, pointer: address, on_device, bytes: Some(start..start + size), is_small }
    }

    /// For a pointer that leads into nothing that the driver knows of.
    pub fn anywhere(argument: usize) -> Self {
        Self { argument, pointer: 0, on_device: 0..0, bytes: None, is_small: false }
    }

    fn may_overlap(&self, other: &Self) -> bool {
        self.bytes.as_ref().zip(other.bytes.as_ref()).is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
    }
}

pub fn of(kernel: &Kernel, extents: &[Extent], range: &NdRange) -> Facts {
    let is_written = |extent: &Extent| kernel.arguments[extent.argument].is_written;
    let mut distinct = Facts::USUAL.distinct;
    for (index, one) in extents.iter().enumerate() {
        if one.bytes.is_none() {
            distinct &= !Facts::bit_of(one.argument);
        }
        for other in &extents[..index] {
            if one.may_overlap(other) && (is_written(one) || is_written(other)) {
                distinct &= !(Facts::bit_of(one.argument) | Facts::bit_of(other.argument));
            }
        }
    }
    let has_small_range = range.offset == [0; 3] && range.global.iter().all(|&size| size <= SMALL_RANGE_ITEMS);
    Facts { distinct, has_small_buffers: extents.iter().all(|extent| extent.is_small), has_small_range }
}
