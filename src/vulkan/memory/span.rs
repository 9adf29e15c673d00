//! Ranges of bytes in buffers, as copy commands name them.

use super::buffer::Buffer;
use ash::vk;

/// `len` bytes to copy between two offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

/// The part of a `VkBuffer` that a copy may touch.
#[derive(Clone, Copy)]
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
