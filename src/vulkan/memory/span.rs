//! Ranges of bytes in buffers, as copy commands and descriptors name them.

use super::buffer::{Buffer, TAIL_ALIGNMENT};
use ash::vk;

/// `len` bytes to copy between two offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

/// The part of a `VkBuffer` that a copy or a kernel may touch.
#[derive(Clone, Copy, PartialEq)]
pub struct Span {
    pub(in crate::vulkan) raw: vk::Buffer,
    start: usize,
    len: usize,
    pub address: u64,
}

impl Span {
    pub fn of(buffer: &Buffer) -> Self {
        Self { raw: buffer.raw, start: buffer.offset, len: buffer.size(), address: buffer.address() }
    }

    pub fn part(self, offset: usize, len: usize) -> Self {
        Self { start: self.start + offset, len, address: self.address + offset as u64, ..self }
    }

    /// Its start must suit `minStorageBufferOffsetAlignment`.
    pub(in crate::vulkan) fn descriptor(self) -> vk::DescriptorBufferInfo {
        let range = self.len.next_multiple_of(TAIL_ALIGNMENT) as u64;
        vk::DescriptorBufferInfo { buffer: self.raw, offset: self.start as u64, range }
    }

    /// The device address of these bytes, which must lie in the span.
    pub fn address_of(self, offset: usize, len: usize) -> u64 {
        self.address + self.offset_of(offset, len) - self.start as u64
    }

    /// Where these bytes start in the `VkBuffer`. They must lie in the span.
    pub fn offset_of(self, offset: usize, len: usize) -> u64 {
        assert!(len > 0 && offset + len <= self.len, "{len} bytes at {offset} don't fit a buffer of {}", self.len);
        (self.start + offset) as u64
    }
}
