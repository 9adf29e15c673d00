//! Shared virtual memory: a context's allocations, which have one address on the host and on a device.
//!
//! An allocation is a range of an *arena*: storage like a buffer's, whose maps point at its device address. Commands
//! see it through a passing [`Memory`], and so are those of buffers. It refers to no context, so a context that goes
//! takes along what the application never freed.

use crate::error::{Result, ensure, error};
use crate::runtime::command::mapping;
use crate::runtime::engine::Engine;
use crate::runtime::storage::Storage;
use crate::runtime::storage::holds::Since;
use crate::runtime::storage::table::Loan;
use crate::runtime::{Context, Device, Memory};
use crate::sys::memory::{HostBytes, Pages, page_bytes};
use crate::vulkan::{BUFFER_ALIGNMENT, SharedBuffer, Sharing};
use opencl_sys::*;
use parking_lot::{Mutex, RwLock};
use range_alloc::RangeAllocator;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Small allocations share arenas of this size, since each arena takes mappings, of which a process has only so many.
const ARENA_BYTES: usize = 2 << 20;
const SMALL_BYTES: usize = ARENA_BYTES / 8;

struct Arena {
    storage: Storage,
    /// Declared after `storage`, whose buffer uses them.
    _pages: Vec<Pages>,
    sharing: Sharing,
    free: Mutex<RangeAllocator<usize>>,
}

pub struct Allocation {
    arena: Arc<Arena>,
    /// Where its bytes start in the arena.
    pub origin: usize,
    pub size: usize,
    /// `None` only while the allocation is dropped.
    loan: Option<Loan>,
}

#[derive(Default)]
pub struct Space {
    /// By address.
    allocations: RwLock<BTreeMap<usize, (Arc<Allocation>, Since)>>,
    /// Those that small allocations share.
    arenas: Mutex<Vec<Arc<Arena>>>,
}

impl Arena {
    /// Memory is shared outright where it can be, whatever was `wanted`.
    fn new(engine: &Arc<Engine>, size: usize, wanted: Sharing, offered: Sharing) -> Result<Arc<Self>> {
        engine.backend.reserve(size)?;
        let make = |sharing| engine.backend.gpu.shared_buffer(size, sharing).map(|buffer| (buffer, sharing));
        let made = make(offered).or_else(|why| if wanted < offered { make(wanted) } else { Err(why) });
        let (SharedBuffer { buffer, view, pages }, sharing) = made.inspect_err(|_| engine.backend.unreserve(size))?;
        let (storage, free) = (Storage::adopt(engine, buffer, view, size), RangeAllocator::new(0..size).into());
        Ok(Arc::new(Self { storage, _pages: pages, sharing, free }))
    }

    fn take(self: &Arc<Self>, size: usize) -> Option<Arc<Allocation>> {
        let origin = self.free.lock().allocate_range(size.next_multiple_of(BUFFER_ALIGNMENT)).ok()?.start;
        let bytes = self.storage.host?.part(origin, size);
        let loan = |allocation: &_| Some(Loan::of_allocation(bytes, allocation));
        Some(Arc::new_cyclic(|allocation| Allocation { arena: self.clone(), origin, size, loan: loan(allocation) }))
    }
}

impl Allocation {
    pub fn storage(&self) -> &Storage {
        &self.arena.storage
    }

    pub fn bytes(&self) -> HostBytes<'static> {
        self.storage().host.expect("an arena has a view").part(self.origin, self.size)
    }

    /// Whether kernels of this device find it at its address.
    pub fn is_within_reach(&self, engine: &Arc<Engine>) -> bool {
        Arc::ptr_eq(&self.storage().home().engine, engine)
            || (self.arena.sharing == Sharing::Fine && engine.backend.gpu.description.addresses_are_the_hosts)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.loan = None;
        mapping::forget_all_of(self.storage(), std::ptr::from_ref(self).addr());
        self.arena.free.lock().free_range(self.origin..self.origin + self.size.next_multiple_of(BUFFER_ALIGNMENT));
    }
}

/// The device that a context's allocations live on.
pub fn home(context: &Context) -> Result<&Arc<Device>> {
    for device in &context.devices {
        if device.adapter.sharing()? > Sharing::None {
            return Ok(device);
        }
    }
    Err(error!(CL_INVALID_OPERATION, "no device of the context has shared virtual memory"))
}

pub fn allocate(context: &Context, flags: cl_svm_mem_flags, size: usize, alignment: usize) -> Result<*mut u8> {
    let device = home(context)?;
    let (offered, access) = (device.adapter.sharing()?, flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER);
    let wanted = if flags == access { Sharing::Coarse } else { Sharing::Fine };
    ensure!(
        [0, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY].contains(&access) && wanted <= offered,
        CL_INVALID_VALUE,
        "{flags:#x} aren't flags that {device} has for shared virtual memory"
    );
    let largest = context.devices.iter().map(|device| device.description().max_buffer_bytes).min().unwrap_or(0);
    ensure!(size > 0 && size as u64 <= largest, CL_INVALID_BUFFER_SIZE, "the size {size} isn't 1 to {largest}");
    ensure!(
        alignment.count_ones() <= 1 && alignment <= page_bytes(),
        CL_INVALID_VALUE,
        "the alignment {alignment} isn't a power of two up to a page"
    );
    let new_arena = |size| Arena::new(context.engine(device)?, size, wanted, offered);
    let allocation = if size > SMALL_BYTES || alignment > BUFFER_ALIGNMENT {
        new_arena(size.next_multiple_of(BUFFER_ALIGNMENT))?.take(size)
    } else {
        let mut arenas = context.svm.arenas.lock();
        match arenas.iter().rev().filter(|arena| arena.sharing >= wanted).find_map(|arena| arena.take(size)) {
            None => {
                arenas.push(new_arena(ARENA_BYTES)?);
                arenas[arenas.len() - 1].take(size)
            }
            found => found,
        }
    };
    let allocation = allocation.expect("a new arena has room");
    let pointer = allocation.bytes().start();
    context.svm.allocations.write().insert(pointer.addr(), (allocation, context.holds.expose()));
    Ok(pointer)
}

/// Commands and buffers that hold the allocation keep its memory until they go.
pub fn free(context: &Context, pointer: usize) -> Result<()> {
    let freed = context.svm.allocations.write().remove(&pointer);
    let (freed, since) =
        freed.ok_or_else(|| error!(CL_INVALID_VALUE, "{pointer:#x} isn't a live allocation of the context"))?;
    context.holds.retire(freed, since);
    // The newest stays, so that a program that allocates and frees in turn makes no arena each time.
    let mut arenas = context.svm.arenas.lock();
    let older = ..arenas.len().saturating_sub(1);
    let empty: Vec<_> = arenas.extract_if(older, |arena| Arc::strong_count(arena) == 1).collect();
    drop((arenas, empty));
    Ok(())
}

/// The allocation that an address lies in, and the offset into it.
pub fn find(context: &Context, address: usize) -> Option<(Arc<Allocation>, usize)> {
    let allocations = context.svm.allocations.read();
    let (start, (allocation, _)) = allocations.range(..=address).next_back()?;
    (address - start < allocation.size).then(|| (allocation.clone(), address - start))
}

/// As [`find`], with the allocation as a buffer for one command.
pub fn view(context: &Arc<Context>, address: usize) -> Option<(Arc<Memory>, usize)> {
    find(context, address).map(|(allocation, offset)| (Memory::view_of(context.clone(), allocation), offset))
}
