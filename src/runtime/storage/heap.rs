//! A context's pointer allocations: memory that the application names by an address, on the host and on a device.
//!
//! An allocation is a range of an *arena*, which is a storage whose maps point at its device address. An allocation
//! doesn't hold its context, so dropping a context frees whatever the application didn't.

use super::Storage;
use super::holds::{Holds, Since};
use super::table::{self, Registration, Source};
use crate::error::{Result, ensure, error};
use crate::runtime::{Device, engine::Engine};
use crate::sys::memory::{HostBytes, Pages, page_bytes};
use crate::vulkan::{BUFFER_ALIGNMENT, SharedBuffer, Sharing};
use opencl_sys::{cl_mem_alloc_flags_intel, cl_unified_shared_memory_type_intel};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use slab::Slab;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, Weak};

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

/// The memory that an allocation asks for.
#[derive(Clone, Copy)]
pub struct Wish<'a> {
    pub engine: &'a Arc<Engine>,
    /// The most sharing that suits it is tried first, since that saves copies.
    pub best: Sharing,
    pub least: Sharing,
}

/// What the application said of an allocation of unified shared memory.
#[derive(Clone)]
pub struct Unified {
    pub kind: cl_unified_shared_memory_type_intel,
    pub device: Option<Arc<Device>>,
    pub flags: cl_mem_alloc_flags_intel,
}

pub struct Allocation {
    /// `None` for shared virtual memory.
    pub unified: Option<Unified>,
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
    /// Something to drop when the memory has gone.
    pub last_word: OnceLock<Box<dyn Send + Sync>>,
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
    fn new(size: usize, Wish { engine, best, least }: Wish) -> Result<Arc<Self>> {
        engine.capacity.reserve(size)?;
        let make = |sharing| engine.gpu.shared_buffer(size, sharing).map(|buffer| (buffer, sharing));
        let made = make(best).or_else(|why| if least < best { make(least) } else { Err(why) });
        let (SharedBuffer { buffer, view, pages }, sharing) = made.inspect_err(|_| engine.capacity.unreserve(size))?;
        if sharing >= Sharing::InPlace {
            engine.gpu.expect_host_writes();
        }
        let (storage, free) = (Storage::adopt(engine, buffer, view, size), RangeAllocator::new(0..size).into());
        Ok(Arc::new(Self { storage, _pages: pages, sharing, free }))
    }

    fn suits(&self, wish: Wish) -> bool {
        Arc::ptr_eq(&self.storage.home().engine, wish.engine) && (wish.least..=wish.best).contains(&self.sharing)
    }

    fn take(self: &Arc<Self>, size: usize, unified: &Option<Unified>) -> Option<Arc<Allocation>> {
        let origin = self.free.lock().allocate_range(size.next_multiple_of(BUFFER_ALIGNMENT)).ok()?.start;
        let bytes = self.storage.host?.part(origin, size);
        Some(Arc::new_cyclic(|allocation: &Weak<Allocation>| {
            let registration = Some(Registration::on_host(bytes, allocation.clone(), Source::Driver));
            let (unified, (heap, key, last_word)) = (unified.clone(), Default::default());
            Allocation { unified, arena: self.clone(), origin, size, heap, key, registration, last_word }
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

    pub fn allocate(&self, size: usize, alignment: usize, wish: Wish, unified: Option<Unified>) -> Result<*mut u8> {
        ensure!(
            alignment.count_ones() <= 1 && alignment <= page_bytes(),
            CL_INVALID_VALUE,
            "the alignment {alignment} isn't a power of two up to a page"
        );
        let allocation = if size > SMALL_BYTES || alignment > BUFFER_ALIGNMENT {
            Arena::new(size.next_multiple_of(BUFFER_ALIGNMENT), wish)?.take(size, &unified)
        } else {
            let mut arenas = self.arenas.lock();
            match arenas.iter().rev().filter(|arena| arena.suits(wish)).find_map(|arena| arena.take(size, &unified)) {
                None => {
                    arenas.push(Arena::new(ARENA_BYTES, wish)?);
                    arenas[arenas.len() - 1].take(size, &unified)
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
        // The newest arenas stay, so that a program that allocates and frees in turn doesn't make one each time. One
        // may be the host's memory, and one the device's.
        let mut arenas = self.arenas.lock();
        let has_two_kinds = arenas.last_chunk().is_some_and(|[older, newest]| older.sharing != newest.sharing);
        let older = ..arenas.len().saturating_sub(1 + usize::from(has_two_kinds));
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
