//! Buffers that the host sees at their device address, for shared virtual memory.
//!
//! Vulkan chooses the device's address, so the host's side is mapped there afterwards. That works where the address is
//! one that a process can map and hasn't yet, as NVIDIA's and Intel's are.

use super::{Adapter, Buffer, Gpu};
use crate::error::{Result, ensure, error};
use crate::sys::headroom;
use crate::sys::memory::{HostBytes, Pages, page_bytes};
use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};

/// How many buffers are tried for one whose address is free on the host.
const ATTEMPTS: usize = 8;

/// What a device can share with the host, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    None,
    /// Addresses. The bytes may have to be copied between the two sides.
    Coarse,
    /// The bytes themselves, coherently.
    Fine,
}

pub struct SharedBuffer {
    pub buffer: Buffer,
    /// What the host has at the buffer's address. It is valid while `pages` and the buffer both last.
    pub view: HostBytes<'static>,
    /// They must outlive the buffer.
    pub pages: Vec<Pages>,
}

impl Adapter {
    /// Found by trying, at the first call that has the memory for it.
    pub fn sharing(&self) -> Result<Sharing> {
        match self.sharing.get() {
            Some(&known) => Ok(known),
            None => self.try_sharing().map(|found| *self.sharing.get_or_init(|| found)),
        }
    }

    fn try_sharing(&self) -> Result<Sharing> {
        if self.description.target.emulated.addresses {
            return Ok(Sharing::None);
        }
        // Without a context it takes a device of its own, so that asking leaves no driver threads behind.
        let gpu = self.opened_gpu().map_or_else(|| Gpu::new(self).map(Into::into), Ok)?;
        for kind in [Sharing::Fine, Sharing::Coarse] {
            match gpu.shared_buffer(page_bytes(), kind) {
                Ok(_) => return Ok(kind),
                Err(why) if [CL_OUT_OF_HOST_MEMORY, CL_MEM_OBJECT_ALLOCATION_FAILURE].contains(&why.code) => {
                    return Err(why);
                }
                Err(why) => tracing::info!("no {kind:?} shared virtual memory: {why}"),
            }
            headroom::ensure(0)?;
        }
        Ok(Sharing::None)
    }
}

impl Gpu {
    /// A buffer of whole pages, with undefined contents. A fine one's view is its own memory, and a coarse one's isn't.
    pub fn shared_buffer(&self, size: usize, kind: Sharing) -> Result<SharedBuffer> {
        let size = size.next_multiple_of(page_bytes());
        // Those whose addresses were taken are kept meanwhile, so that the next gets another.
        let mut rejected = Vec::new();
        while rejected.len() < ATTEMPTS {
            let (mut buffer, mut pages) = match kind {
                Sharing::Fine => self.import_new_pages(size).map(|(buffer, pages)| (buffer, vec![pages]))?,
                _ => (self.aligned_buffer(size, page_bytes())?, Vec::new()),
            };
            let address = buffer.address() as usize;
            let is_mapped_there = buffer.host().is_some_and(|host| host.start().addr() == address);
            if !is_mapped_there && !self.description.addresses_are_the_hosts {
                if pages.is_empty() {
                    headroom::ensure_for_mapping(size)?;
                }
                let placed = pages.first().map_or_else(|| Pages::at(address, size), |own| own.alias_at(address));
                let Some(placed) = placed else {
                    rejected.push((buffer, pages));
                    continue;
                };
                pages.push(placed);
            }
            // SAFETY: either the last of `pages` is there, or the device's memory itself.
            let view = unsafe { HostBytes::new(std::ptr::with_exposed_provenance_mut(address), size) };
            if kind == Sharing::Fine {
                buffer.move_host_side(view);
            }
            return Ok(SharedBuffer { buffer, view, pages });
        }
        let address = rejected[0].0.address();
        Err(error!(CL_OUT_OF_RESOURCES, "the host can't map memory at the device's addresses, such as {address:#x}"))
    }

    fn import_new_pages(&self, size: usize) -> Result<(Buffer, Pages)> {
        ensure!(self.description.shares_memory, CL_OUT_OF_RESOURCES, "the device has memory of its own");
        let pages = if self.description.addresses_are_the_hosts { Pages::new(size) } else { Pages::aliasable(size) }?;
        // SAFETY: the pages go wherever the buffer goes, and are dropped after it.
        let buffer = self.import(unsafe { HostBytes::new(pages.bytes().start(), size) });
        Ok((buffer.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "the device can't import {size} bytes"))?, pages))
    }
}
