//! Submits batches to a device's queues, behind the *uploads* that give new buffers and images their first contents.
//!
//! An upload never waits long for other work. An idle device takes it at once. Otherwise it is copied to host memory,
//! and goes ahead of the next batch. Every batch waits on the device for the uploads that haven't been seen to end.

use super::queue::{Point, Queue};
use super::{Batch, CHUNK_BYTES, Pools};
use crate::error::Result;
use crate::sys::memory::HostBytes;
use crate::vulkan::adapter::BUFFER_ALIGNMENT;
use crate::vulkan::memory::{Buffer, Placement, Region, Resource};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{collections::BTreeMap, sync::Arc};

/// A chunk that takes longer than this must be waiting behind other work.
const WAIT_LIMIT_NS: u64 = 10_000_000;

pub struct Submitter {
    /// Declared before `uploads`, since the queues wait for its batches when they are dropped.
    queues: Vec<Queue>,
    pub(in crate::vulkan) pools: Arc<Pools>,
    uploads: Mutex<Uploads>,
    /// Lets a submission pass without the lock, as nearly all can.
    has_uploads: AtomicBool,
}

#[derive(Default)]
struct Uploads {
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
    submitter: &'a Submitter,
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

impl Submitter {
    pub(in crate::vulkan) fn new(pools: Pools) -> Result<Self> {
        let queues = (0..pools.device.queues.len()).map(|index| Queue::new(&pools.device, index));
        let (uploads, has_uploads) = Default::default();
        Ok(Self { queues: queues.collect::<Result<_>>()?, pools: Arc::new(pools), uploads, has_uploads })
    }

    /// The queue for the event graph's batches.
    pub fn queue(&self) -> &Queue {
        &self.queues[0]
    }

    /// The queue for all other batches. It is the same one where the device has no second.
    fn transfer_queue(&self) -> &Queue {
        &self.queues[self.queues.len() - 1]
    }

    /// Starts one of the event graph's batches, which the caller keeps until the timeline has reached the value given.
    pub fn submit(&self, batch: &mut Batch) -> Result<u64> {
        self.queue().submit(batch, self.flush_uploads()?)
    }

    /// An empty batch, ready to record into.
    pub fn batch(&self) -> Result<Batch> {
        Batch::begin(&self.pools, ash::vk::CommandBufferLevel::PRIMARY)
    }

    /// Records a batch, runs it and waits for it, perhaps behind any other work. Only slow host steps do this.
    pub fn run<T>(&self, record: impl FnOnce(&mut Batch) -> Result<T>) -> Result<(Batch, T)> {
        let (running, recorded) = self.start(record)?;
        Ok((running.wait()?, recorded))
    }

    /// Records a batch and submits it, beside the event graph's work where the device has a second queue.
    pub fn start<T>(&self, record: impl FnOnce(&mut Batch) -> Result<T>) -> Result<(Running<'_>, T)> {
        let mut batch = self.batch()?;
        let recorded = record(&mut batch)?;
        let queue = self.transfer_queue();
        let value = queue.submit(&mut batch, self.flush_uploads()?)?;
        Ok((Running { queue, value, batch: Some(batch) }, recorded))
    }

    /// Starts to fill a resource that nothing has used, and that is to get this many bytes in all.
    pub fn upload<'a>(&'a self, target: &'a Resource, bytes: usize) -> Upload<'a> {
        Upload { submitter: self, target, is_small: bytes <= CHUNK_BYTES, previous: None }
    }

    /// Drops the deferred contents of a resource that nothing will use any more.
    pub fn cancel_upload(&self, target: &Resource) {
        if self.has_uploads.load(SeqCst) {
            drop(self.with_uploads(|uploads| uploads.deferred.remove(&target.id())));
        }
    }

    /// Frees what the uploads that have ended held. Tells whether any of the others is late.
    pub fn retire_uploads(&self) -> bool {
        self.has_uploads.load(SeqCst) && self.with_uploads(|uploads| uploads.submitted.iter().any(|it| it.is_late))
    }

    /// Submits the deferred contents, and gives what the next batch must wait for. After an error they stay deferred.
    fn flush_uploads(&self) -> Result<Option<Point>> {
        if !self.has_uploads.load(SeqCst) {
            return Ok(None);
        }
        let queue = self.transfer_queue();
        self.with_uploads(|uploads| {
            if !uploads.deferred.is_empty() {
                let mut batch = self.batch()?;
                uploads.deferred.values().for_each(|contents| contents.record(&mut batch));
                let value = queue.submit(&mut batch, None)?;
                let contents = std::mem::take(&mut uploads.deferred).into_values().collect();
                uploads.submitted.push(Submitted { value, is_late: false, _batch: batch, _contents: contents });
            }
            Ok(uploads.submitted.iter().map(|it| it.value).max().map(|value| Point(queue.timeline, value)))
        })
    }

    fn with_uploads<T>(&self, change: impl FnOnce(&mut Uploads) -> T) -> T {
        let mut uploads = self.uploads.lock();
        if self.pools.device.ensure_intact().is_ok() {
            // An error means that the device is lost, and so uses nothing any more.
            uploads.submitted.retain(|it| self.transfer_queue().has_reached(it.value) == Ok(false));
        }
        let result = change(&mut uploads);
        self.has_uploads.store(!uploads.deferred.is_empty() || !uploads.submitted.is_empty(), SeqCst);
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
        let mut batch = self.submitter.batch()?;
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
            let bytes = Buffer::new(&self.submitter.pools.device, len, BUFFER_ALIGNMENT, Placement::Host)?;
            fill(bytes.host().expect("host memory is mapped"));
            self.defer(|contents| contents.chunks.push((bytes, regions.collect())));
            return Ok(());
        }
        let mut batch = self.submitter.batch()?;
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
        let submitter = self.submitter;
        submitter.retire_uploads()
            || submitter.pools.device.is_in_pipeline_turn()
            || self.is_small && submitter.queue().running_batch().is_some()
    }

    fn defer(&self, add: impl FnOnce(&mut Contents)) {
        let target = self.target;
        self.submitter
            .with_uploads(|uploads| add(uploads.deferred.entry(target.id()).or_insert_with(|| Contents::of(target))));
    }

    fn submit(&mut self, mut batch: Batch) -> Result<()> {
        let value = self.submitter.transfer_queue().submit(&mut batch, self.submitter.flush_uploads()?)?;
        let submitted = Submitted { value, is_late: false, _batch: batch, _contents: vec![Contents::of(self.target)] };
        self.previous.replace(submitted).map_or(Ok(()), |earlier| self.wait_briefly(earlier))
    }

    fn wait_briefly(&self, submitted: Submitted) -> Result<()> {
        if !self.submitter.transfer_queue().wait_for(submitted.value, WAIT_LIMIT_NS)? {
            self.leave(submitted);
        }
        Ok(())
    }

    /// Leaves it to later batches to wait for this one.
    fn leave(&self, submitted: Submitted) {
        self.submitter.with_uploads(|uploads| uploads.submitted.push(Submitted { is_late: true, ..submitted }));
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        self.previous.take().into_iter().for_each(|running| self.leave(running));
    }
}

/// A submitted batch. Dropping it waits for the device, so an early return frees nothing that is in use.
pub struct Running<'a> {
    queue: &'a Queue,
    value: u64,
    /// `None` once it has been waited for.
    batch: Option<Batch>,
}

impl Running<'_> {
    pub fn wait(mut self) -> Result<Batch> {
        self.queue.wait(self.value)?;
        Ok(self.batch.take().expect("only this takes the batch"))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.batch.is_some() {
            // An error means that the device is lost, and so uses nothing any more.
            let _ = self.queue.wait(self.value);
        }
    }
}
