//! Gives new buffers and images their first contents, without waiting for other work.
//!
//! An idle device takes them at once. Otherwise they are copied to host memory, and go to the device ahead of the next
//! batch. Every batch waits on the device for the uploads that haven't been seen to end.

use super::queue::Point;
use super::{BUFFER_ALIGNMENT, Batch, Buffer, CHUNK_BYTES, Gpu, Placement, Region, Resource};
use crate::error::Result;
use crate::sys::memory::HostBytes;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// A chunk that takes longer than this is standing behind other work.
const PATIENCE_NS: u64 = 10_000_000;

#[derive(Default)]
pub(super) struct Uploads {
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
    gpu: &'a Gpu,
    target: &'a Resource,
    /// It takes less time to stage than to find out whether the device gets to it.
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

impl Gpu {
    /// For a resource that nothing has used, and that is to get this many bytes in all.
    pub fn upload<'a>(&'a self, target: &'a Resource, bytes: usize) -> Upload<'a> {
        Upload { gpu: self, target, is_small: bytes <= CHUNK_BYTES, previous: None }
    }

    /// Drops the deferred contents of a resource that nothing will use any more.
    pub fn cancel_upload(&self, target: &Resource) {
        if self.uploads.are_any.load(SeqCst) {
            drop(self.with_uploads(|state| state.deferred.remove(&target.id())));
        }
    }

    /// Frees what the uploads that have ended held. Tells whether any of the others is late.
    pub fn retire_uploads(&self) -> bool {
        self.uploads.are_any.load(SeqCst) && self.with_uploads(|state| state.submitted.iter().any(|it| it.is_late))
    }

    /// Submits the deferred contents, and gives what the next batch must wait for. After an error they stay deferred.
    pub(super) fn flush_uploads(&self) -> Result<Option<Point>> {
        if !self.uploads.are_any.load(SeqCst) {
            return Ok(None);
        }
        let queue = self.transfer_queue();
        self.with_uploads(|state| {
            if !state.deferred.is_empty() {
                let mut batch = self.batch()?;
                state.deferred.values().for_each(|contents| contents.record(&mut batch));
                let value = queue.submit(&mut batch, None)?;
                let contents = std::mem::take(&mut state.deferred).into_values().collect();
                state.submitted.push(Submitted { value, is_late: false, _batch: batch, _contents: contents });
            }
            Ok(state.submitted.iter().map(|it| it.value).max().map(|value| queue.point(value)))
        })
    }

    fn with_uploads<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.uploads.state.lock();
        if self.device.ensure_intact().is_ok() {
            // An error means that the device is lost, and so uses nothing any more.
            state.submitted.retain(|it| self.transfer_queue().has_reached(it.value) == Ok(false));
        }
        let result = change(&mut state);
        self.uploads.are_any.store(!state.deferred.is_empty() || !state.submitted.is_empty(), SeqCst);
        result
    }
}

impl Upload<'_> {
    /// Gives a new image the layout that it keeps.
    pub(super) fn lay_out(mut self) -> Result<()> {
        if self.would_wait() {
            self.defer(|contents| contents.needs_layout = true);
            return Ok(());
        }
        let mut batch = self.gpu.batch()?;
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
            let bytes = Buffer::new(&self.gpu.device, len, BUFFER_ALIGNMENT, Placement::Host)?;
            fill(bytes.host().expect("host memory is mapped"));
            self.defer(|contents| contents.chunks.push((bytes, regions.collect())));
            return Ok(());
        }
        let mut batch = self.gpu.batch()?;
        let scratch = batch.scratch(len)?;
        fill(batch.bytes(scratch));
        batch.upload(scratch, self.target, regions);
        self.submit(batch)
    }

    /// From now on every batch finds the contents in place.
    pub fn finish(mut self) -> Result<()> {
        self.previous.take().map_or(Ok(()), |last| self.wait_briefly(last))
    }

    fn would_wait(&self) -> bool {
        let gpu = self.gpu;
        gpu.retire_uploads()
            || gpu.device.is_in_pipeline_turn()
            || self.is_small && gpu.queue().running_batch().is_some()
    }

    fn defer(&self, add: impl FnOnce(&mut Contents)) {
        let target = self.target;
        self.gpu.with_uploads(|state| add(state.deferred.entry(target.id()).or_insert_with(|| Contents::of(target))));
    }

    fn submit(&mut self, mut batch: Batch) -> Result<()> {
        let value = self.gpu.transfer_queue().submit(&mut batch, self.gpu.flush_uploads()?)?;
        let submitted = Submitted { value, is_late: false, _batch: batch, _contents: vec![Contents::of(self.target)] };
        self.previous.replace(submitted).map_or(Ok(()), |earlier| self.wait_briefly(earlier))
    }

    fn wait_briefly(&self, submitted: Submitted) -> Result<()> {
        if !self.gpu.transfer_queue().wait_for(submitted.value, PATIENCE_NS)? {
            self.leave(submitted);
        }
        Ok(())
    }

    fn leave(&self, submitted: Submitted) {
        self.gpu.with_uploads(|state| state.submitted.push(Submitted { is_late: true, ..submitted }));
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        self.previous.take().into_iter().for_each(|running| self.leave(running));
    }
}
