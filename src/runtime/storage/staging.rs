//! Moves bytes between the host and a buffer or an image, and waits until they have arrived.
//!
//! Where the host can't reach the buffer, they go by way of scratch chunks: the device copies one while the host
//! copies the next. One core can't keep up with the bus, so a large move is divided among threads. Pinned memory needs
//! neither, since the device reaches it.

use super::{shape::Shape, slices, table};
use crate::error::{Result, error};
use crate::sys::{headroom, memory::HostBytes, thread};
use crate::vulkan::{Batch, Buffer, CHUNK_BYTES, Gpu, Region, Resource, Scratch, Side};
use std::{ops::Range, sync::Arc};

/// A thread's share is at least this, so that starting it costs little beside its copying.
const BYTES_PER_THREAD: usize = 4 * CHUNK_BYTES;
const MOST_THREADS: usize = 8;

pub fn write(gpu: &Gpu, buffer: &Resource, host: HostBytes, shape: Shape) -> Result<()> {
    if let Some((pinned, offset)) = pinned_side(gpu, buffer, host) {
        let shape = Shape { from: shape.from.shifted(offset), ..shape };
        return copy_on_device(gpu, (&*pinned).into(), buffer.into(), shape);
    }
    in_parallel(shape.bytes(), |share| {
        if let Some(mapped) = buffer.host() {
            copy(host, mapped, shape.regions_in(share));
            return Ok(());
        }
        let mut previous = None;
        for chunk in chunks(share, chunk_bytes(gpu, shape)) {
            let (running, ()) = gpu.commands.start(|batch| record_write(batch, buffer, host, shape, chunk))?;
            previous.replace(running).map(|running| running.wait()).transpose()?;
        }
        previous.map(|running| running.wait()).transpose().map(drop)
    })
}

/// Fills a new resource that the host can't reach. It waits for no other work, so the bytes may arrive later.
pub fn initialise(gpu: &Gpu, resource: &Resource, host: HostBytes, shape: Shape) -> Result<()> {
    in_parallel(shape.bytes(), |share| {
        let mut upload = gpu.commands.upload(resource, shape.bytes());
        for chunk in chunks(share, CHUNK_BYTES) {
            let fill = |bytes: HostBytes| copy(host, bytes, into_scratch(shape, chunk.clone()));
            upload.put(chunk.len(), fill, out_of_scratch(shape, chunk.clone()))?;
        }
        upload.finish()
    })
}

pub fn read(gpu: &Gpu, buffer: &Resource, host: HostBytes, shape: Shape) -> Result<()> {
    if let Some((pinned, offset)) = pinned_side(gpu, buffer, host) {
        let shape = Shape { to: shape.to.shifted(offset), ..shape };
        return copy_on_device(gpu, buffer.into(), (&*pinned).into(), shape);
    }
    in_parallel(shape.bytes(), |share| {
        if let Some(mapped) = buffer.host() {
            copy(mapped, host, shape.regions_in(share));
            return Ok(());
        }
        let mut started = chunks(share, chunk_bytes(gpu, shape))
            .map(|chunk| gpu.commands.start(|batch| Ok((record_read(batch, buffer, shape, chunk.clone())?, chunk))));
        let mut next = started.next().transpose()?;
        while let Some((running, (scratch, chunk))) = next {
            next = started.next().transpose()?;
            copy(running.wait()?.fetch(scratch)?, host, out_of_scratch(shape, chunk));
        }
        Ok(())
    })
}

/// The pinned buffer that the host's side of a move lies in. Moves of images don't use it,
/// since Vulkan copies them only from a whole texel on.
fn pinned_side(gpu: &Gpu, other: &Resource, host: HostBytes) -> Option<(Arc<Buffer>, usize)> {
    matches!(other, Resource::Buffer(buffer) if buffer.host().is_none()).then(|| table::pinned(gpu, host))?
}

fn copy_on_device(gpu: &Gpu, from: Side, to: Side, shape: Shape) -> Result<()> {
    tracing::debug!(target: "vulcl::memory", bytes = shape.bytes(), "a transfer of pinned memory");
    chunks(0..shape.bytes(), slices::safe_bytes(&gpu.description, shape)).try_for_each(|slice| {
        let record = |batch: &mut Batch| {
            batch.copy(from, to, shape.regions_in(slice));
            batch.writes_to_host = true;
            Ok(())
        };
        gpu.commands.run(record).map(drop)
    })
}

/// Takes some of the shape's bytes from the host now, for the batch to put in the buffer.
pub fn record_write(
    batch: &mut Batch,
    buffer: &Resource,
    host: HostBytes,
    shape: Shape,
    bytes: Range<usize>,
) -> Result<()> {
    let scratch = batch.scratch(bytes.len())?;
    copy(host, batch.bytes(scratch), into_scratch(shape, bytes.clone()));
    batch.upload(scratch, buffer, out_of_scratch(shape, bytes));
    Ok(())
}

/// Has the batch fetch some of the shape's bytes, packed.
pub fn record_read(batch: &mut Batch, buffer: &Resource, shape: Shape, bytes: Range<usize>) -> Result<Scratch> {
    let scratch = batch.results(&[], bytes.len())?;
    batch.download(buffer, scratch, into_scratch(shape, bytes));
    Ok(scratch)
}

/// Has the batch put one texel everywhere in the shape's destination.
pub fn record_fill(batch: &mut Batch, image: &Resource, shape: Shape, texel: &[u8]) -> Result<()> {
    let len = shape.bytes().min(CHUNK_BYTES);
    let scratch = batch.scratch(len)?;
    batch.bytes(scratch).write(&texel.repeat(len / texel.len()));
    chunks(0..shape.bytes(), CHUNK_BYTES).for_each(|chunk| batch.upload(scratch, image, out_of_scratch(shape, chunk)));
    Ok(())
}

fn into_scratch(shape: Shape, bytes: Range<usize>) -> impl Iterator<Item = Region> {
    shape.gather().regions_in(bytes.clone()).map(move |region| Region { to: region.to - bytes.start, ..region })
}

fn out_of_scratch(shape: Shape, bytes: Range<usize>) -> impl Iterator<Item = Region> {
    shape.scatter().regions_in(bytes.clone()).map(move |region| Region { from: region.from - bytes.start, ..region })
}

pub fn copy(from: HostBytes, to: HostBytes, regions: impl Iterator<Item = Region>) {
    regions.for_each(|region| to.part(region.to, region.len).copy_from(from.part(region.from, region.len)));
}

fn chunks(bytes: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    bytes.clone().step_by(size).map(move |start| start..bytes.end.min(start.saturating_add(size)))
}

/// A whole chunk of short rows may take the device longer than its budget.
fn chunk_bytes(gpu: &Gpu, shape: Shape) -> usize {
    CHUNK_BYTES.min(slices::safe_bytes(&gpu.description, shape))
}

fn in_parallel(bytes: usize, run: impl Fn(Range<usize>) -> Result<()> + Sync) -> Result<()> {
    if bytes < 2 * BYTES_PER_THREAD || headroom::ensure(MOST_THREADS * thread::ADDRESS_BYTES).is_err() {
        return run(0..bytes);
    }
    let threads = (bytes / BYTES_PER_THREAD).min(MOST_THREADS).min(thread::cores());
    let share_bytes = bytes.div_ceil(threads).next_multiple_of(4096);
    let run_share = |index: usize| run(index * share_bytes..bytes.min((index + 1) * share_bytes));
    std::thread::scope(|scope| {
        let start = |index| (index, thread::spawn_scoped(scope, "vulcl-copy", move || run_share(index)));
        let helpers: Vec<_> = (1..threads).map(start).collect();
        run_share(0)?;
        helpers.into_iter().try_for_each(|(index, helper)| match helper {
            Ok(helper) => helper.join().map_err(|_| error!(CL_OUT_OF_RESOURCES, "internal error in a transfer"))?,
            Err(_) => run_share(index),
        })
    })
}
