//! Buffers that the host sees at their device address, for shared virtual memory.
//!
//! Vulkan chooses the device's address, so the host's side is mapped there afterwards. That works where the address is
//! one that a process can map and hasn't yet, as NVIDIA's and Intel's are.

use super::buffer::{Buffer, Placement, Pooling};
use crate::error::{Result, error};
use crate::sys::headroom;
use crate::sys::memory::{HostBytes, Pages, page_bytes};
use crate::vulkan::{Sharing, device::LogicalDevice};
use std::sync::Arc;

/// How many buffers are tried for one whose address is free on the host.
const ATTEMPTS: usize = 16;
/// After a miss, a buffer of this size is made only to use up addresses, and each further one is twice as large.
///
/// NVIDIA's addresses start low, where the heap of a program that isn't position-independent lies, as Python's does.
const FIRST_SPACER_BYTES: usize = 4 << 20;
const LARGEST_SPACER_BYTES: usize = 1 << 30;

pub struct SharedBuffer {
    pub buffer: Buffer,
    /// What the host has at the buffer's address. It is valid while `pages` and the buffer both last.
    pub view: HostBytes<'static>,
    /// They must outlive the buffer.
    pub pages: Vec<Pages>,
}

impl SharedBuffer {
    pub(in crate::vulkan) fn new(device: &Arc<LogicalDevice>, size: usize, kind: Sharing) -> Result<Self> {
        let size = size.next_multiple_of(page_bytes());
        // Buffers whose addresses the host has in use are kept meanwhile, so that the next one gets another address.
        let (mut rejected, mut spacers) = (Vec::new(), Vec::new());
        while rejected.len() < ATTEMPTS {
            // A pool would keep offering the gaps in the block that missed.
            let pooling = if rejected.is_empty() { Pooling::Pooled } else { Pooling::Dedicated };
            let allocate = |size| Buffer::with(device, size, page_bytes(), Placement::for_kernels(device), pooling);
            let (mut buffer, mut pages) = match kind >= Sharing::InPlace {
                true => Self::import_new_pages(device, size).map(|(buffer, pages)| (buffer, vec![pages]))?,
                false => (allocate(size)?, Vec::new()),
            };
            let address = buffer.address() as usize;
            let is_mapped_there = buffer.host().is_some_and(|host| host.start().addr() == address);
            if !is_mapped_there && !device.description.quirks.addresses_are_the_hosts {
                if pages.is_empty() {
                    headroom::ensure_for_mapping(size)?;
                }
                let placed = pages.first().map_or_else(|| Pages::at(address, size), |own| own.alias_at(address));
                let Some(placed) = placed else {
                    let spacer_bytes = LARGEST_SPACER_BYTES.min(FIRST_SPACER_BYTES << rejected.len());
                    spacers.extend(allocate(spacer_bytes).ok());
                    rejected.push((buffer, pages));
                    continue;
                };
                pages.push(placed);
            }
            // SAFETY: either the last of `pages` is there, or the device's memory itself.
            let view = unsafe { HostBytes::new(std::ptr::with_exposed_provenance_mut(address), size) };
            if kind >= Sharing::InPlace {
                // From now on the host reaches the imported pages through this other mapping of them.
                buffer.host = Some(view);
            }
            return Ok(Self { buffer, view, pages });
        }
        let address = rejected[0].0.address();
        Err(error!(CL_OUT_OF_RESOURCES, "the host can't map memory at the device's addresses, such as {address:#x}"))
    }

    fn import_new_pages(device: &Arc<LogicalDevice>, size: usize) -> Result<(Buffer, Pages)> {
        let pages =
            if device.description.quirks.addresses_are_the_hosts { Pages::new(size) } else { Pages::aliasable(size) }?;
        // SAFETY: the pages go wherever the buffer goes, and are dropped after it.
        let buffer = Buffer::import(device, unsafe { HostBytes::new(pages.bytes().start(), size) });
        Ok((buffer.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "the device can't import {size} bytes"))?, pages))
    }
}
