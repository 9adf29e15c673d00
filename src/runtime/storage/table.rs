//! The one table from an address to the object that owns its memory, for every address that the application is given.
//!
//! Pointer allocations and maps are in the host's address space, and buffers with a device address in their device's.
//! The application may pass a host address to any context and then free it, so the table is the whole process's, and
//! whatever keeps a host pointer also holds its owner. Owners are of any type, and the table holds them weakly.

use crate::sys::memory::HostBytes;
use crate::vulkan::{Buffer, Gpu};
use parking_lot::RwLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::{any::Any, collections::BTreeMap, ops::RangeInclusive};

/// Ranges of the host's don't overlap. Those of a device may, where two buffers share memory.
static TABLE: RwLock<BTreeMap<Key, Entry>> = RwLock::new(BTreeMap::new());

pub type Owner = dyn Any + Send + Sync;
/// An address space, a range's first address, and a number that rises with each registration.
type Key = (Space, u64, u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Space {
    Host,
    Device { context: usize, engine: usize },
}

/// Who allocated a range.
pub enum Source {
    /// It is the pointer of a `CL_MEM_USE_HOST_PTR` object.
    Application,
    Driver,
    /// The driver, as a buffer that this device copies to and from without staging.
    Pinned(Weak<Gpu>, Weak<Buffer>),
}

struct Entry {
    end: u64,
    owner: Weak<Owner>,
    source: Source,
}

/// Keeps a range in the table. Its owner must drop it before the memory is freed.
pub struct Registration(Key);

impl Space {
    fn up_to(self, address: u64) -> RangeInclusive<Key> {
        (self, 0, 0)..=(self, address, u64::MAX)
    }
}

impl Registration {
    fn new(space: Space, start: u64) -> Self {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        Self((space, start, SERIAL.fetch_add(1, Relaxed)))
    }

    /// Of objects that overlap in the application's memory, only the first is entered. The driver's own memory
    /// displaces them, since it can overlap one only after the application has freed that.
    pub fn on_host(bytes: HostBytes, owner: Weak<Owner>, source: Source) -> Self {
        let start = bytes.start().addr() as u64;
        let (end, registration, mut table) =
            (start + bytes.size() as u64, Self::new(Space::Host, start), TABLE.write());
        while let Some((&other, _)) = table.range(Space::Host.up_to(end - 1)).next_back().filter(|it| it.1.end > start)
        {
            if matches!(source, Source::Application) {
                return registration;
            }
            table.remove(&other);
        }
        table.insert(registration.0, Entry { end, owner, source });
        registration
    }

    pub fn on_device(space: Space, start: u64, size: usize, owner: Weak<Owner>) -> Self {
        let registration = Self::new(space, start);
        TABLE.write().insert(registration.0, Entry { end: start + size as u64, owner, source: Source::Driver });
        registration
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        TABLE.write().remove(&self.0);
    }
}

/// Gives the first answer of `read` for the ranges around an address, the nearest and latest first.
fn find<T>(space: Space, address: u64, read: impl Fn(u64, &Entry) -> Option<T>) -> Option<T> {
    let table = TABLE.read();
    let mut around = table.range(space.up_to(address)).rev().take_while(|(_, entry)| address < entry.end);
    around.find_map(|(&(_, start, _), entry)| read(address - start, entry))
}

/// The object whose memory an address lies in, if it is one of ours.
pub fn owner(space: Space, address: u64) -> Option<Arc<Owner>> {
    find(space, address, |_, entry| entry.owner.upgrade())
}

pub fn host_owner(address: usize) -> Option<Arc<Owner>> {
    owner(Space::Host, address as u64)
}

/// The device's pinned buffer that holds all these bytes, and where they start in it.
pub fn pinned(gpu: &Gpu, bytes: HostBytes) -> Option<(Arc<Buffer>, usize)> {
    let found = find(Space::Host, bytes.start().addr() as u64, |offset, entry| match &entry.source {
        Source::Pinned(device, buffer) if std::ptr::eq(device.as_ptr(), gpu) => {
            Some((buffer.upgrade()?, offset as usize))
        }
        _ => None,
    });
    found.filter(|(buffer, offset)| offset + bytes.size() <= buffer.size())
}
