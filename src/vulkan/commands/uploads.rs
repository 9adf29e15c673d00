//! Gives new buffers and images their first contents, without waiting for other work.
//!
//! An idle device takes them at once. Otherwise they are copied to host memory, and go to the device ahead of the next
//! batch. Every batch waits on the device for the uploads that haven't been seen to end.

use super::batch::Batch;
use super::pools::Pools;
use super::queue::{Point, Queues};
use super::scratch::CHUNK_BYTES;
use crate::error::Result;
use crate::sys::memory::HostBytes;
use crate::vulkan::adapter::BUFFER_ALIGNMENT;
use crate::vulkan::memory::{Buffer, Placement, Region, Resource};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// A chunk that takes longer than this must be waiting behind other work.
const WAIT_LIMIT_NS: u64 = 10_000_000;

pub struct Uploads {
    /// Declared before `state`, since the queues wait for its batches when they are dropped.
    queues: Queues,
    pools: Arc<Pools>,
    state: Mutex<State>,
    /// Lets a submission pass without the lock, as nearly all can.
    are_any: AtomicBool,
}

#[derive(Default)]
struct State {
    /// By [`Resource::id`].
    deferred: BTreeMap<usize, Contents>,
    submitted: Vec<Submitted>,
}

/// What one resource has yet to be given.
struct Contents {
    target: Resource,
    needs_layout: bool,
    chunks: Vec<(Buffer, Vec<Region>)>,
}

/// A batch on the transfer queue, with all that it uses.
struct Submitted {
    value: u64,
    /// Somebody has given up waiting for it.
    is_late: bool,
    _batch: Batch,
    _contents: Vec<Contents>,
}

/// One thread's part in filling a new resource. The device copies one chunk while the host copies the next.
pub struct Upload<'a> {
    uploads: &'a Uploads,
    target: &'a Resource,
    /// Copying it to host memory takes less time than finding out whether a busy device will take it.
    is_small: bool,
    previous: Option<Submitted>,
}

impl Contents {
    fn of(target: &Resource) -> Self {
        Self { target: target.clone(), needs_layout: false, chunks: Vec::new() }
    }

    fn record(&self, batch: &mut Batch) {
        if let (true, Resource::Image(image)) = (self.needs_layout, &self.target) {
            batch.make_general(image);
        }
        self.chunks.iter().for_each(|(bytes, regions)| batch.copy(bytes, &self.target, regions.iter().copied()));
    }
}

impl Uploads {
    pub fn new(queues: &Queues, pools: &Arc<Pools>) -> Self {
        Self { queues: queues.clone(), pools: pools.clone(), state: Mutex::default(), are_any: AtomicBool::new(false) }
    }

    pub fn begin<'a>(&'a self, target: &'a Resource, bytes: usize) -> Upload<'a> {
        Upload { uploads: self, target, is_small: bytes <= CHUNK_BYTES, previous: None }
    }

    pub fn cancel(&self, target: &Resource) {
        if self.are_any.load(SeqCst) {
            drop(self.with_state(|state| state.deferred.remove(&target.id())));
        }
    }

    /// Frees what the uploads that have ended held. Tells whether any of the others is late.
    pub fn retire(&self) -> bool {
        self.are_any.load(SeqCst) && self.with_state(|state| state.submitted.iter().any(|it| it.is_late))
    }

    /// Submits the deferred contents, and gives what the next batch must wait for. After an error they stay deferred.
    pub fn flush(&self) -> Result<Option<Point>> {
        if !self.are_any.load(SeqCst) {
            return Ok(None);
        }
        let queue = self.queues.transfer();
        self.with_state(|state| {
            if !state.deferred.is_empty() {
                let mut batch = Batch::new(&self.pools)?;
                state.deferred.values().for_each(|contents| contents.record(&mut batch));
                let value = queue.submit(&mut batch, None)?;
                let contents = std::mem::take(&mut state.deferred).into_values().collect();
                state.submitted.push(Submitted { value, is_late: false, _batch: batch, _contents: contents });
            }
            Ok(state.submitted.iter().map(|it| it.value).max().map(|value| queue.point(value)))
        })
    }

    fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        if self.pools.device.ensure_intact().is_ok() {
            // An error means that the device is lost, and so uses nothing any more.
            state.submitted.retain(|it| self.queues.transfer().has_reached(it.value) == Ok(false));
        }
        let result = change(&mut state);
        self.are_any.store(!state.deferred.is_empty() || !state.submitted.is_empty(), SeqCst);
        result
    }
}

impl Upload<'_> {
    /// Gives a new image the layout that it keeps.
    pub(in crate::vulkan) fn lay_out(mut self) -> Result<()> {
        if self.would_wait() {
            self.defer(|contents| contents.needs_layout = true);
            return Ok(());
        }
        let mut batch = Batch::new(&self.uploads.pools)?;
        Contents { needs_layout: true, ..Contents::of(self.target) }.record(&mut batch);
        self.submit(batch).and_then(|()| self.finish())
    }

    /// `fill` writes `len` bytes, at most a chunk. The regions lead from those to the resource.
    pub fn put(
        &mut self,
        len: usize,
        fill: impl FnOnce(HostBytes),
        regions: impl Iterator<Item = Region>,
    ) -> Result<()> {
        if self.would_wait() {
            let bytes = Buffer::new(&self.uploads.pools.device, len, BUFFER_ALIGNMENT, Placement::Host)?;
            fill(bytes.host().expect("host memory is mapped"));
            self.defer(|contents| contents.chunks.push((bytes, regions.collect())));
            return Ok(());
        }
        let mut batch = Batch::new(&self.uploads.pools)?;
        let scratch = batch.scratch(len)?;
        fill(batch.bytes(scratch));
        batch.upload(scratch, self.target, regions);
        self.submit(batch)
    }

    /// Once this returns, every later batch finds the contents in place.
    pub fn finish(mut self) -> Result<()> {
        self.previous.take().map_or(Ok(()), |last| self.wait_briefly(last))
    }

    fn would_wait(&self) -> bool {
        let uploads = self.uploads;
        uploads.retire()
            || uploads.pools.device.is_in_pipeline_turn()
            || self.is_small && uploads.queues.main().running_batch().is_some()
    }

    fn defer(&self, add: impl FnOnce(&mut Contents)) {
        let target = self.target;
        self.uploads.with_state(|state| add(state.deferred.entry(target.id()).or_insert_with(|| Contents::of(target))));
    }

    fn submit(&mut self, mut batch: Batch) -> Result<()> {
        let value = self.uploads.queues.transfer().submit(&mut batch, self.uploads.flush()?)?;
        let submitted = Submitted { value, is_late: false, _batch: batch, _contents: vec![Contents::of(self.target)] };
        self.previous.replace(submitted).map_or(Ok(()), |earlier| self.wait_briefly(earlier))
    }

    fn wait_briefly(&self, submitted: Submitted) -> Result<()> {
        if !self.uploads.queues.transfer().wait_for(submitted.value, WAIT_LIMIT_NS)? {
            self.leave(submitted);
        }
        Ok(())
    }

    /// Leaves it to later batches to wait for this one.
    fn leave(&self, submitted: Submitted) {
        self.uploads.with_state(|state| state.submitted.push(Submitted { is_late: true, ..submitted }));
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        self.previous.take().into_iter().for_each(|running| self.leave(running));
    }
}
