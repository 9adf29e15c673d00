//! A context's pointer allocations: memory that the application names by an address, on the host and on a device.
//!
//! An allocation is a range of an *arena*, which is a storage whose maps point at its device address. An allocation
//! doesn't hold its context, so dropping a context frees whatever the application didn't.

use super::Storage;
use super::holds::{Holds, Since};
use super::table::{self, Registration, Source};
use crate::error::{Result, error};
use crate::runtime::engine::Engine;
use crate::sys::memory::{HostBytes, Pages};
use crate::vulkan::{BUFFER_ALIGNMENT, SharedBuffer, Sharing};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use slab::Slab;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};

/// Small allocations share arenas of this size, since each arena takes mappings, of which a process has only so many.
const ARENA_BYTES: usize = 2 << 20;
const SMALL_BYTES: usize = ARENA_BYTES / 8;

pub struct Arena {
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
    /// The id of its heap, or 0 once the application has freed it.
    heap: AtomicUsize,
    /// Its place among the heap's live allocations.
    key: AtomicUsize,
    /// `None` only while the allocation is dropped.
    registration: Option<Registration>,
}

pub struct Heap {
    id: usize,
    /// Owns the allocations that the application hasn't freed. They are found through the table of addresses.
    live: Mutex<Slab<(Arc<Allocation>, Since)>>,
    /// The arenas that small allocations share.
    arenas: Mutex<Vec<Arc<Arena>>>,
    /// They also keep the context's buffers that have device addresses.
    pub holds: Holds,
}

impl Arena {
    /// Tries the most sharing that the device has `offered` first, since that saves copies, and then what was `wanted`.
    pub fn new(engine: &Arc<Engine>, size: usize, wanted: Sharing, offered: Sharing) -> Result<Arc<Self>> {
        engine.capacity.reserve(size)?;
        let make = |sharing| engine.gpu.shared_buffer(size, sharing).map(|buffer| (buffer, sharing));
        let made = make(offered).or_else(|why| if wanted < offered { make(wanted) } else { Err(why) });
        let (SharedBuffer { buffer, view, pages }, sharing) = made.inspect_err(|_| engine.capacity.unreserve(size))?;
        let (storage, free) = (Storage::adopt(engine, buffer, view, size), RangeAllocator::new(0..size).into());
        Ok(Arc::new(Self { storage, _pages: pages, sharing, free }))
    }

    fn take(self: &Arc<Self>, size: usize) -> Option<Arc<Allocation>> {
        let origin = self.free.lock().allocate_range(size.next_multiple_of(BUFFER_ALIGNMENT)).ok()?.start;
        let bytes = self.storage.host?.part(origin, size);
        Some(Arc::new_cyclic(|allocation: &Weak<Allocation>| {
            let registration = Some(Registration::on_host(bytes, allocation.clone(), Source::Driver));
            Allocation { arena: self.clone(), origin, size, heap: 0.into(), key: 0.into(), registration }
        }))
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
            || (self.arena.sharing >= Sharing::InPlace && engine.gpu.description.quirks.addresses_are_the_hosts)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.registration = None;
        self.storage().close_maps_of(std::ptr::from_ref(self).addr());
        self.arena.free.lock().free_range(self.origin..self.origin + self.size.next_multiple_of(BUFFER_ALIGNMENT));
    }
}

impl Heap {
    pub fn new() -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(1);
        let (live, arenas, holds) = Default::default();
        Self { id: NEXT_ID.fetch_add(1, SeqCst), live, arenas, holds }
    }

    /// Allocates in an arena that has at least the `wanted` sharing. `new_arena` makes one of a given size.
    pub fn allocate(
        &self,
        size: usize,
        alignment: usize,
        wanted: Sharing,
        new_arena: impl Fn(usize) -> Result<Arc<Arena>>,
    ) -> Result<*mut u8> {
        let allocation = if size > SMALL_BYTES || alignment > BUFFER_ALIGNMENT {
            new_arena(size.next_multiple_of(BUFFER_ALIGNMENT))?.take(size)
        } else {
            let mut arenas = self.arenas.lock();
            match arenas.iter().rev().filter(|arena| arena.sharing >= wanted).find_map(|arena| arena.take(size)) {
                None => {
                    arenas.push(new_arena(ARENA_BYTES)?);
                    arenas[arenas.len() - 1].take(size)
                }
                found => found,
            }
        };
        let (allocation, since) = (allocation.expect("a new arena has room"), self.holds.expose());
        allocation.key.store(self.live.lock().insert((allocation.clone(), since)), SeqCst);
        allocation.heap.store(self.id, SeqCst);
        Ok(allocation.bytes().start())
    }

    /// Frees the allocation that starts at an address. Commands and buffers that hold it keep its memory meanwhile.
    pub fn free(&self, address: usize) -> Result<()> {
        let found = self.find(address).filter(|(it, offset)| *offset == 0 && it.heap.swap(0, SeqCst) != 0);
        let key = found.map(|(allocation, _)| allocation.key.load(SeqCst));
        let key = key.ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} isn't a live allocation of the context"))?;
        let (freed, since) = self.live.lock().remove(key);
        self.holds.retire(freed, since);
        // The newest arena stays, so that a program that allocates and frees in turn doesn't make one each time.
        let mut arenas = self.arenas.lock();
        let older = ..arenas.len().saturating_sub(1);
        let empty: Vec<_> = arenas.extract_if(older, |arena| Arc::strong_count(arena) == 1).collect();
        drop((arenas, empty));
        Ok(())
    }

    /// This heap's live allocation that an address lies in, and the offset into it.
    pub fn find(&self, address: usize) -> Option<(Arc<Allocation>, usize)> {
        let allocation = table::host_owner(address)?.downcast::<Allocation>().ok()?;
        let offset = address - allocation.bytes().start().addr();
        (allocation.heap.load(SeqCst) == self.id).then_some((allocation, offset))
    }
}
