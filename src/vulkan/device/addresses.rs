//! Addresses for the buffers of a device that has none.
//!
//! Each `VkBuffer` gets a range of a 32-bit address space for as long as it lives. So pointers into one buffer compare
//! as they should and stay good from launch to launch, and an address is all that the rest of the driver need keep in
//! order to bind a buffer.

use crate::error::{Result, error};
use ash::vk;
use range_alloc::RangeAllocator;
use std::{collections::BTreeMap, ops::Range};
use vulcl_interface::BOUND_ADDRESSES;

/// An address and the offset into memory that it stands for are equal modulo this, so that they are aligned alike.
const GRANULE: u64 = 256;

/// A kernel may touch the whole vector around a buffer's last byte, and every `VkBuffer` has room for that.
const WIDEST_ACCESS: u64 = 16;

/// The bytes that one descriptor gives a kernel. The address suits `minStorageBufferOffsetAlignment`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BufferBinding {
    pub address: u64,
    pub bytes: usize,
}

pub struct Addresses {
    free: RangeAllocator<u64>,
    /// By the address of their first byte.
    buffers: BTreeMap<u64, (vk::Buffer, Range<u64>)>,
}

impl Addresses {
    pub fn new() -> Self {
        Self { free: RangeAllocator::new(BOUND_ADDRESSES), buffers: BTreeMap::new() }
    }

    /// Gives the address of a buffer that is bound at `offset` into its memory.
    pub fn assign(&mut self, buffer: vk::Buffer, size: usize, offset: u64) -> Result<u64> {
        // The extra byte keeps the address just past a buffer out of every other buffer.
        let length = (offset % GRANULE + size as u64 + 1).next_multiple_of(GRANULE);
        let full = |_| error!(CL_OUT_OF_RESOURCES, "its 32-bit address space has no gap that large");
        let range = self.free.allocate_range(length).map_err(full)?;
        let address = range.start + offset % GRANULE;
        self.buffers.insert(address, (buffer, range));
        Ok(address)
    }

    /// `address` is what [`Self::assign`] gave.
    pub fn release(&mut self, address: u64) {
        if let Some((_, range)) = self.buffers.remove(&address) {
            self.free.free_range(range);
        }
    }

    /// The binding must lie in a live buffer.
    pub fn descriptor(&self, BufferBinding { address, bytes }: BufferBinding) -> vk::DescriptorBufferInfo {
        let (start, (buffer, _)) = self.buffers.range(..=address).next_back().expect("the address is a buffer's");
        let range = (bytes as u64).next_multiple_of(WIDEST_ACCESS);
        vk::DescriptorBufferInfo { buffer: *buffer, offset: address - start, range }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ash::vk::Handle;

    #[test]
    fn an_address_leads_back_to_its_buffer() {
        let mut addresses = Addresses::new();
        let starts = [1, 2, 3].map(|raw| addresses.assign(vk::Buffer::from_raw(raw), 1024, 4096 + 64).unwrap());
        for (raw, start) in (1..).zip(starts) {
            assert_eq!(start % GRANULE, 64);
            let found = addresses.descriptor(BufferBinding { address: start + 896, bytes: 17 });
            assert_eq!((found.buffer.as_raw(), found.offset, found.range), (raw, 896, 32));
        }
    }

    #[test]
    fn a_full_space_is_an_error_until_a_buffer_goes() {
        let mut addresses = Addresses::new();
        let assign = |addresses: &mut Addresses| addresses.assign(vk::Buffer::null(), 1 << 30, 0);
        let starts = [(); 3].map(|()| assign(&mut addresses).unwrap());
        assert!(assign(&mut addresses).is_err());
        addresses.release(starts[1]);
        assert_eq!(assign(&mut addresses), Ok(starts[1]));
    }
}
