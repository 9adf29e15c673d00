//! Host memory that the application or a device may also touch.
//!
//! Rust references promise that nobody else writes, which can't be promised here, so bytes only ever move by raw copy.

use super::headroom;
use crate::error::{Error, Result, error};
use rustix::mm::{self, Advice, MapFlags, MsyncFlags, ProtFlags};
use std::{marker::PhantomData, ptr};

pub use rustix::param::page_size as page_bytes;

/// A range of host addresses that stays valid for `'a`. Every access checks its bounds.
#[derive(Clone, Copy, Debug)]
pub struct HostBytes<'a> {
    start: *mut u8,
    len: usize,
    owner: PhantomData<&'a ()>,
}

// SAFETY: the range belongs to no thread, and the event graph orders the commands that touch it.
unsafe impl Send for HostBytes<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBytes<'_> {}

impl HostBytes<'_> {
    /// # Safety
    /// The range must be valid for every access made through this value and its copies.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len, owner: PhantomData }
    }

    pub fn start(self) -> *mut u8 {
        self.start
    }

    pub fn size(self) -> usize {
        self.len
    }

    pub fn part(self, offset: usize, len: usize) -> Self {
        assert!(offset <= self.len && len <= self.len - offset, "{len} bytes at {offset} exceed {}", self.len);
        Self { start: self.start.wrapping_add(offset), len, owner: PhantomData }
    }

    /// Whether it starts and ends at multiples of `unit`.
    pub fn is_aligned_to(self, unit: usize) -> bool {
        self.start.addr().is_multiple_of(unit) && self.len.is_multiple_of(unit)
    }

    /// Copies all of `source` to the start of this range. The two may overlap.
    pub fn copy_from(self, source: HostBytes) {
        let target = self.part(0, source.len);
        if target.start != source.start {
            // SAFETY: both ranges are valid, and they are equally long.
            unsafe { ptr::copy(source.start, target.start, source.len) };
        }
    }

    /// Copies `bytes` to the start of this range.
    pub fn write(self, bytes: &[u8]) {
        // SAFETY: the slice is valid, and is only read.
        self.copy_from(unsafe { HostBytes::new(bytes.as_ptr().cast_mut(), bytes.len()) });
    }

    /// Whether a kernel driver could pin these pages for a device to write. It can't if they are read-only or a
    /// device's own. This faults them in, as pinning would, and changes no byte. Linux before 5.14 can't tell.
    pub fn can_be_pinned(self) -> bool {
        let lead = self.start.addr() % page_bytes();
        // SAFETY: the advice only faults pages in.
        let populate =
            |len| unsafe { mm::madvise(self.start.wrapping_sub(lead).cast(), len, Advice::LinuxPopulateWrite).is_ok() };
        populate(lead + self.len) || !populate(0)
    }

    /// Whether a range that could be pinned, and isn't empty, has been unmapped or replaced by pages that can't be. Its
    /// time doesn't grow with the size, since it finds any hole, but tries only the first page and the last.
    pub fn seems_freed(self) -> bool {
        let lead = self.start.addr() % page_bytes();
        // SAFETY: with this flag Linux only looks for holes.
        let is_mapped = unsafe { mm::msync(self.start.wrapping_sub(lead).cast(), lead + self.len, MsyncFlags::ASYNC) };
        is_mapped == Err(rustix::io::Errno::NOMEM)
            || [0, self.len - 1].iter().any(|&at| !self.part(at, 1).can_be_pinned())
    }

    pub fn to_vec(self) -> Vec<u8> {
        let mut bytes = vec![0; self.len];
        // SAFETY: the vector is valid, and nothing else refers to it during the copy.
        unsafe { HostBytes::new(bytes.as_mut_ptr(), self.len) }.copy_from(self);
        bytes
    }
}

/// Whether this is what `mmap` returns when it fails.
pub fn is_failed_mapping(start: *mut std::ffi::c_void) -> bool {
    start == libc::MAP_FAILED
}

/// Zeroed pages of our own. They take no memory until they are touched.
#[derive(Debug)]
pub struct Pages(HostBytes<'static>);

impl Pages {
    pub fn new(len: usize) -> Result<Self> {
        headroom::ensure_for_mapping(len)?;
        Self::map(0, len, MapFlags::PRIVATE).ok_or_else(|| no_room(len))
    }

    /// Pages that [`Self::alias_at`] can show at a second address.
    pub fn aliasable(len: usize) -> Result<Self> {
        headroom::ensure_for_mapping(len.saturating_mul(2))?;
        Self::map(0, len, MapFlags::SHARED).ok_or_else(|| no_room(len))
    }

    /// `None` where any of the range is taken, or is none that a process can have.
    pub fn at(address: usize, len: usize) -> Option<Self> {
        let pages = Self::map(address, len, MapFlags::PRIVATE | MapFlags::FIXED_NOREPLACE | MapFlags::NORESERVE)?;
        // Linux before 4.17 takes the address as a hint.
        (pages.0.start.addr() == address).then_some(pages)
    }

    /// The same bytes at a second address, for [`Self::aliasable`] pages. `None` as for [`Self::at`].
    pub fn alias_at(&self, address: usize) -> Option<Self> {
        // Through the C library, rustix's `mremap_fixed` passes the wrong flag.
        let (alias, flags) = (Self::at(address, self.0.len)?, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED);
        // SAFETY: an old size of 0 leaves our mapping as it is, and the one that is replaced is `alias`'s own.
        let start = unsafe { libc::mremap(self.0.start.cast(), 0, self.0.len, flags, alias.0.start) };
        (!is_failed_mapping(start)).then_some(alias)
    }

    fn map(address: usize, len: usize, flags: MapFlags) -> Option<Self> {
        let (address, protection) = (ptr::without_provenance_mut(address), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: an anonymous mapping that replaces no other disturbs nothing.
        let start = unsafe { mm::mmap_anonymous(address, len, protection, flags) }.ok()?;
        // SAFETY: the mapping lasts until `self` is dropped, and `bytes` lends it out for no longer.
        Some(Self(unsafe { HostBytes::new(start.cast(), len) }))
    }

    pub fn bytes(&self) -> HostBytes<'_> {
        self.0
    }
}

fn no_room(len: usize) -> Error {
    error!(CL_OUT_OF_HOST_MEMORY, "the host has no room for {len} more bytes")
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and nothing borrows it any more.
        _ = unsafe { mm::munmap(self.0.start.cast(), self.0.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Where no test's allocator or Vulkan driver has any business, and within 39 bits.
    const LOW: usize = 0x35_7000_0000;

    #[test]
    fn an_alias_shows_the_same_bytes_at_its_address_and_replaces_nothing() {
        let len = 2 * page_bytes();
        let own = Pages::aliasable(len).unwrap();
        let alias = own.alias_at(LOW).unwrap();
        own.bytes().part(len - 1, 1).write(&[7]);
        alias.bytes().write(&[9]);
        assert!(alias.bytes().start().addr() == LOW && alias.bytes().to_vec() == own.bytes().to_vec());
        assert!(Pages::at(LOW + len / 2, len).is_none() && own.alias_at(LOW).is_none());
        assert!(Pages::at(0xffff_8000_0000_0000, len).is_none());
        drop(alias);
        assert_eq!(Pages::at(LOW, len).unwrap().bytes().to_vec(), vec![0; len]);
        assert_eq!(own.bytes().to_vec()[0], 9);
    }
}
