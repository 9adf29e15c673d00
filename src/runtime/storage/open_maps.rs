//! The maps of one storage, and which of its bytes they may have made newer on the host than on the device.
//!
//! A map is *open* from its enqueue to its unmap's. It is *live* from when it has run until its unmap does. Only the
//! bytes of a live map for writing are written back, and only those are spared when another map fetches.

use super::{Coverage, shape::Shape};
use crate::vulkan::Region;
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{collections::BTreeMap, sync::Arc};

/// What an unmap knows of its map.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// Identifies the memory object that was mapped, which may be a sub-buffer.
    pub owner: usize,
    pub pointer: usize,
}

/// A name, and a number that rises with each map.
pub type Key = (Name, u64);

#[derive(Default)]
pub struct OpenMaps {
    open: BTreeMap<Key, Arc<Mapping>>,
    /// The number of open maps of each owner.
    counts: BTreeMap<usize, usize>,
    serial: u64,
    /// It is made by the first map, since most storage has none.
    written: Option<Arc<Mutex<Coverage>>>,
}

/// One map. Its two commands hold it, and it stops being live when they are gone, whether or not they ran.
pub struct Mapping {
    /// The mapped bytes of the storage.
    pub shape: Shape,
    pub writes: bool,
    /// It changes only under the lock of `written`.
    is_live: AtomicBool,
    /// The bytes of the storage's live maps for writing.
    written: Arc<Mutex<Coverage>>,
}

impl OpenMaps {
    pub fn open(&mut self, name: Name, shape: Shape, writes: bool) -> (Key, Arc<Mapping>) {
        let written = self.written.get_or_insert_default().clone();
        let mapping = Arc::new(Mapping { shape, writes, is_live: false.into(), written });
        self.serial += 1;
        self.open.insert((name, self.serial), mapping.clone());
        *self.counts.entry(name.owner).or_default() += 1;
        ((name, self.serial), mapping)
    }

    pub fn latest(&self, name: Name) -> Option<Key> {
        self.open.range(named(name)).next_back().map(|(&key, _)| key)
    }

    pub fn close(&mut self, key: Key) -> Option<Arc<Mapping>> {
        let mapping = self.open.remove(&key)?;
        match self.counts.get_mut(&key.0.owner) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = self.counts.remove(&key.0.owner),
        }
        Some(mapping)
    }

    pub fn close_any_of(&mut self, owner: usize) -> Option<Arc<Mapping>> {
        let (&key, _) = self.open.range((Name { owner, pointer: 0 }, 0)..).next()?;
        (key.0.owner == owner).then(|| self.close(key))?
    }

    /// Gives the map that an unmap should end: the one that it `closed` if that is live, or else the latest live one of
    /// the same name, whose place the closed one then takes.
    pub fn prefer_live(&mut self, name: Name, mut closed: Arc<Mapping>) -> Arc<Mapping> {
        if !closed.is_live()
            && let Some((_, live)) = self.open.range_mut(named(name)).rfind(|(_, open)| open.is_live())
        {
            std::mem::swap(live, &mut closed);
        }
        closed
    }

    pub fn count(&self, owner: usize) -> usize {
        self.counts.get(&owner).copied().unwrap_or(0)
    }
}

fn named(name: Name) -> RangeInclusive<Key> {
    (name, 0)..=(name, u64::MAX)
}

impl Mapping {
    pub fn is_live(&self) -> bool {
        self.is_live.load(SeqCst)
    }

    pub fn set_live(&self, is_live: bool) {
        let mut written = self.written.lock();
        if self.is_live.swap(is_live, SeqCst) != is_live && self.writes {
            self.shape.sources().for_each(|run| if is_live { written.add(run) } else { written.remove(run) });
        }
    }

    /// Fetches the parts that no live map may have written, and becomes live.
    pub fn fetch<E>(&self, read: impl FnOnce(&[Shape]) -> Result<(), E>) -> Result<(), E> {
        let written = self.written.lock();
        let parts: SmallVec<[_; 1]> = match self.overlap(&written).next() {
            None => smallvec![self.shape],
            Some(_) => {
                let gaps = self.shape.sources().flat_map(|run| written.gaps(run));
                gaps.map(|gap| Shape::linear(gap.start, gap.start, gap.len())).collect()
            }
        };
        drop(written);
        read(&parts).map(|()| self.set_live(true))
    }

    /// Writes the bytes back if the map is live and for writing, and ends it.
    pub fn write_back<E>(&self, write: impl FnOnce(Shape) -> Result<(), E>) -> Result<(), E> {
        let outcome = if self.writes && self.is_live() { write(self.shape) } else { Ok(()) };
        self.set_live(false);
        outcome
    }

    /// Called when a fetch is recorded into a batch. Gives the bytes that [`Self::finish_fetch`] must not overwrite.
    pub fn start_fetch(&self) -> Coverage {
        let mut spared = Coverage::default();
        self.overlap(&self.written.lock()).for_each(|run| spared.add(run));
        spared
    }

    /// Copies the fetched regions, less what is `spared` and what maps that became live since may have written.
    pub fn finish_fetch(&self, spared: &Coverage, regions: impl Iterator<Item = Region>, mut copy: impl FnMut(Region)) {
        let written = self.written.lock();
        for Region { from, to, len } in regions {
            let gaps = spared.gaps(to..to + len).flat_map(|gap| written.gaps(gap));
            gaps.for_each(|gap| copy(Region { from: from + gap.start - to, to: gap.start, len: gap.len() }));
        }
        drop(written);
        self.set_live(true);
    }

    fn overlap(&self, written: &Coverage) -> impl Iterator<Item = Range<usize>> {
        self.shape.sources().take_while(|_| !written.is_empty()).flat_map(|run| written.covered(run))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.is_live() {
            self.set_live(false);
        }
    }
}
