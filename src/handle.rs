//! The addresses by which an application knows our objects, and its reference counts on them.
//!
//! A handle is the address of a *slot*, which opens with the dispatch pointer that the ICD loader reads. Slots are
//! never unmapped, so the loader can read a stale one, and an address is found by range before it is used, so any
//! value is safe to look up. An object keeps its slot until it is dropped, whatever the application's count: a handle
//! that a query returns stays usable. A freed slot waits behind [`QUARANTINE`] others before it is used again.

use crate::sys::headroom;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::{any::Any, collections::VecDeque};

const QUARANTINE: usize = 1024;
const FIRST_CHUNK_SLOTS: usize = 1024;
const FREE_LISTS: usize = 16;

/// Each chunk is twice the size of the one before.
static CHUNKS: [OnceLock<Box<[Slot]>>; 32] = [const { OnceLock::new() }; 32];
static SLOTS_MADE: AtomicUsize = AtomicUsize::new(0);
/// Threads take slots from different lists, and a slot returns to the list of the thread that took it.
static FREE: [FreeList; FREE_LISTS] = [const { FreeList(Mutex::new(VecDeque::new())) }; FREE_LISTS];

#[repr(align(64))]
struct FreeList(Mutex<VecDeque<&'static Slot>>);

type Shared = dyn Any + Send + Sync;

#[repr(C)]
#[derive(Default)]
struct Slot {
    dispatch: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    object: Option<Weak<Shared>>,
    /// Present exactly while `references` isn't 0. Never dropped under the lock, which the object's drop takes.
    held: Option<Arc<Shared>>,
    references: u32,
    free_list: u32,
}

/// A field of each object that an application can name. It takes no slot until the object is first handed out.
#[derive(Default)]
pub struct Handle(OnceLock<&'static Slot>);

impl Handle {
    /// The object's address for the application. `object` must be the one that owns this handle.
    pub fn publish<T: Any + Send + Sync>(&self, object: &Arc<T>, dispatch: usize) -> usize {
        let slot = self.0.get_or_init(|| {
            let (slot, free_list) = take_slot();
            slot.dispatch.store(dispatch, Relaxed);
            let object = Some(Arc::downgrade(object) as Weak<Shared>);
            *slot.state.lock() = State { object, held: None, references: 0, free_list };
            slot
        });
        std::ptr::from_ref(*slot).expose_provenance()
    }

    /// The address that [`Self::publish`] gave, or 0 before it.
    pub fn address(&self) -> usize {
        self.0.get().map_or(0, |slot| std::ptr::from_ref(*slot).expose_provenance())
    }

    /// How many references the application holds.
    pub fn references(&self) -> u32 {
        self.0.get().map_or(0, |slot| slot.state.lock().references)
    }

    /// Counts one more reference of the application's to the published `object`.
    pub fn retain<T: Any + Send + Sync>(&self, object: &Arc<T>) {
        let mut state = self.0.get().expect("the object is published").state.lock();
        state.references = state.references.saturating_add(1);
        state.held.get_or_insert_with(|| object.clone());
    }

    /// Gives the references that are left, or `None` where there was none to release.
    pub fn release(&self) -> Option<u32> {
        let mut state = self.0.get()?.state.lock();
        let left = state.references.checked_sub(1)?;
        state.references = left;
        let _held = state.held.take_if(|_| left == 0);
        drop(state);
        Some(left)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(slot) = self.0.get() {
            let state = std::mem::take(&mut *slot.state.lock());
            FREE[state.free_list as usize].0.lock().push_back(slot);
        }
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{:#x}", self.address())
    }
}

/// The living object of type `T` at an address, which may be any number.
pub fn find<T: Any + Send + Sync>(address: usize) -> Option<Arc<T>> {
    let slot = CHUNKS.iter().filter_map(OnceLock::get).find_map(|chunk| {
        let offset = address.wrapping_sub(chunk.as_ptr().addr());
        chunk.get(offset / size_of::<Slot>()).filter(|_| offset.is_multiple_of(size_of::<Slot>()))
    })?;
    let object = slot.state.lock().object.as_ref()?.upgrade()?;
    object.downcast().ok()
}

/// The bytes that the table may soon take to grow.
pub fn growth() -> usize {
    headroom::growth(SLOTS_MADE.load(Relaxed) + FIRST_CHUNK_SLOTS, size_of::<Slot>())
}

fn take_slot() -> (&'static Slot, u32) {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static FREE_LIST: usize = THREADS.fetch_add(1, Relaxed) % FREE_LISTS);
    let list = FREE_LIST.with(|list| *list);
    let mut free = FREE[list].0.lock();
    let used = if free.len() > QUARANTINE { free.pop_front() } else { None };
    drop(free);
    (used.unwrap_or_else(new_slot), list as u32)
}

fn new_slot() -> &'static Slot {
    let position = SLOTS_MADE.fetch_add(1, Relaxed) + FIRST_CHUNK_SLOTS;
    let chunk = (position / FIRST_CHUNK_SLOTS).ilog2() as usize;
    let length = FIRST_CHUNK_SLOTS << chunk;
    &CHUNKS[chunk].get_or_init(|| (0..length).map(|_| Slot::default()).collect())[position - length]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Thing(Handle);

    fn published() -> (Arc<Thing>, usize) {
        let thing = Arc::new(Thing::default());
        let address = thing.0.publish(&thing, 1);
        (thing, address)
    }

    #[test]
    fn only_a_living_object_of_the_right_kind_is_found() {
        let (thing, address) = published();
        assert!(find::<Thing>(address).is_some_and(|found| Arc::ptr_eq(&found, &thing)));
        assert!(find::<String>(address).is_none());
        for wrong in [0, 1, address + 8, usize::MAX] {
            assert!(find::<Thing>(wrong).is_none());
        }
        drop(thing);
        let later: Vec<_> = (0..QUARANTINE).map(|_| published()).collect();
        assert!(later.iter().all(|(_, other)| *other != address));
    }

    #[test]
    fn references_keep_an_object_and_can_start_again_from_none() {
        let (thing, address) = published();
        thing.0.retain(&thing);
        assert_eq!((thing.0.release(), thing.0.release()), (Some(0), None));
        thing.0.retain(&thing);
        drop(thing);
        let thing = find::<Thing>(address).unwrap();
        assert_eq!(thing.0.release(), Some(0));
        assert_eq!(Arc::strong_count(&thing), 1);
    }

    #[test]
    fn slots_are_used_again() {
        let addresses: std::collections::HashSet<_> = (0..20 * QUARANTINE).map(|_| published().1).collect();
        assert!(addresses.len() <= 3 * QUARANTINE, "{} slots", addresses.len());
    }
}
