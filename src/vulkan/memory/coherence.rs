//! Keeps the host's caches right for buffers in memory that is cached but not coherent.
//!
//! GPUs that don't share the processor's last-level cache, such as Intel Atom's, have coherent memory only uncached,
//! and the host reads that many times slower. Vulkan flushes whole *atoms*, so a range's first and last atoms may also
//! hold bytes of its neighbours. On coherent memory all of this does nothing.

use super::buffer::Buffer;
use crate::error::Result;
use ash::vk;
use std::ops::Range;

impl Buffer {
    pub fn is_coherent(&self) -> bool {
        self.incoherent_place().is_none()
    }

    /// To be called before the host reads, so that it sees what the device wrote.
    pub fn invalidate(&self, ranges: impl Iterator<Item = Range<usize>>) -> Result<()> {
        if self.is_coherent() {
            return Ok(());
        }
        let ranges: Vec<_> = ranges.collect();
        // Vulkan may drop what the host has written to a neighbour, unless that is flushed first.
        self.flush(ranges.iter().cloned().flat_map(ends))?;
        self.on_atoms(
            ranges.into_iter(),
            "vkInvalidateMappedMemoryRanges",
            ash::Device::invalidate_mapped_memory_ranges,
        )
    }

    /// To be called before the host overwrites whole ranges, so that stale neighbours aren't flushed with them.
    pub fn invalidate_ends(&self, ranges: impl Iterator<Item = Range<usize>>) -> Result<()> {
        self.invalidate(ranges.flat_map(ends))
    }

    /// To be called after the host has written, so that later submissions see it.
    pub fn flush(&self, ranges: impl Iterator<Item = Range<usize>>) -> Result<()> {
        self.on_atoms(ranges, "vkFlushMappedMemoryRanges", ash::Device::flush_mapped_memory_ranges)
    }

    fn on_atoms(
        &self,
        ranges: impl Iterator<Item = Range<usize>>,
        name: &str,
        call: unsafe fn(&ash::Device, &[vk::MappedMemoryRange]) -> ash::prelude::VkResult<()>,
    ) -> Result<()> {
        let Some((memory, start)) = self.incoherent_place() else { return Ok(()) };
        let atom = self.device.capabilities.atom_bytes;
        let widened = |range: Range<usize>| {
            assert!(range.end <= self.size(), "{range:?} doesn't fit a buffer of {}", self.size());
            let (first, end) = ((start + range.start as u64) / atom * atom, start + range.end as u64);
            vk::MappedMemoryRange::default().memory(memory).offset(first).size(end.next_multiple_of(atom) - first)
        };
        let atoms: Vec<_> = ranges.filter(|range| !range.is_empty()).map(widened).collect();
        if atoms.is_empty() {
            return Ok(());
        }
        // SAFETY: the memory is mapped, and the buffer's allocation is made of whole atoms.
        self.device.check(name, unsafe { call(&self.device.raw, &atoms) })
    }
}

/// The first byte and the last.
fn ends(range: Range<usize>) -> [Range<usize>; 2] {
    let byte = range.len().min(1);
    [range.start..range.start + byte, range.end - byte..range.end]
}
