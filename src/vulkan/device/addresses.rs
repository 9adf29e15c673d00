//! Addresses for the buffers of a device that has none.
//!
//! Each `VkBuffer` gets a range of a 32-bit address space for as long as it lives. So pointers into one buffer compare
//! as they should, and stay good from launch to launch.

use crate::error::{Result, error};
use range_alloc::RangeAllocator;
use std::{collections::BTreeMap, ops::Range};
use vulcl_interface::BOUND_ADDRESSES;

/// An address and the offset into memory that it stands for are equal modulo this, so that they are aligned alike.
const GRANULE: u64 = 256;

pub struct Addresses {
    free: RangeAllocator<u64>,
    /// By the address of their first byte.
    buffers: BTreeMap<u64, Range<u64>>,
}

impl Addresses {
    pub fn new() -> Self {
        Self { free: RangeAllocator::new(BOUND_ADDRESSES), buffers: BTreeMap::new() }
    }

    /// Gives the address of a buffer that is bound at `offset` into its memory.
    pub fn assign(&mut self, size: usize, offset: u64) -> Result<u64> {
        // The extra byte keeps the address just past a buffer out of every other buffer.
        let length = (offset % GRANULE + size as u64 + 1).next_multiple_of(GRANULE);
        let full = |_| error!(CL_OUT_OF_RESOURCES, "its 32-bit address space has no gap that large");
        let range = self.free.allocate_range(length).map_err(full)?;
        let address = range.start + offset % GRANULE;
        self.buffers.insert(address, range);
        Ok(address)
    }

    /// `address` is what [`Self::assign`] gave.
    pub fn release(&mut self, address: u64) {
        if let Some(range) = self.buffers.remove(&address) {
            self.free.free_range(range);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_aligned_like_their_memory_and_leave_gaps() {
        let mut addresses = Addresses::new();
        let starts = [(); 3].map(|()| addresses.assign(1024, 4096 + 64).unwrap());
        assert!(
            starts.iter().all(|start| start % GRANULE == 64) && starts.is_sorted_by(|one, next| one + 1024 < *next)
        );
    }

    #[test]
    fn a_full_space_is_an_error_until_a_buffer_goes() {
        let mut addresses = Addresses::new();
        let assign = |addresses: &mut Addresses| addresses.assign(1 << 30, 0);
        let starts = [(); 3].map(|()| assign(&mut addresses).unwrap());
        assert!(assign(&mut addresses).is_err());
        addresses.release(starts[1]);
        assert_eq!(assign(&mut addresses), Ok(starts[1]));
    }
}
