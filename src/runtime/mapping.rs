//! Maps and unmaps. They copy nothing where the host can reach the buffer's own bytes.
//!
//! Otherwise all maps of a buffer point into one mirror of it, so nested and overlapping maps see each other's writes.

use super::command::Subject;
use super::engine::Job;
use super::queue::Task;
use super::shape::{Extent, Layout, Shape};
use super::storage::{Storage, sources};
use super::transfer::{Direction, Transfer};
use super::{Memory, Queue};
use crate::error::{Result, ensure, error};
use crate::vulkan::Buffer;
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, cl_map_flags};
use std::ops::Range;
use std::sync::Arc;

/// The host flushes its caches for this many bytes within microseconds.
const QUICK_CACHE_BYTES: usize = 64 << 10;

/// A map that has been enqueued, and whose unmap hasn't.
pub struct Mapping {
    /// The [`Memory::map_owner`] of the object that was mapped, which may be a sub-buffer.
    owner: usize,
    pointer: usize,
    /// In the storage.
    shape: Shape,
    writes: bool,
}

pub fn map(
    queue: &Queue,
    memory: &Arc<Memory>,
    flags: cl_map_flags,
    (layout, extent): (Layout, Extent),
) -> Result<(Task, *mut u8)> {
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(discards || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0, CL_INVALID_VALUE, "{flags:#x} aren't map flags");
    ensure!(extent[0] > 0, CL_INVALID_VALUE, "the region to map is empty");
    let shape = Shape::in_place(memory.locate(layout, extent)?, extent);
    memory.ensure_host_access(flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)?;
    let engine = memory.settle(queue.engine())?.engine.clone();
    let storage = memory.storage();
    let mirror = storage.mirror().map_err(|why| error!(CL_MAP_FAILURE, "{why}"))?;
    let pointer = mirror.part(shape.from.offset, extent[0]).start();

    let mut mappings = storage.mappings.lock();
    // What an open map may have written is newer than the device's bytes.
    let open = mappings.iter().filter(|open| open.writes).flat_map(|open| sources(open.shape));
    let (is_direct, is_coherent) = (storage.maps_directly(), storage.home().incoherent().is_none());
    // Even a map that discards must fetch from memory that isn't coherent, or stale neighbours would go back with it.
    let is_fresh = if is_direct { is_coherent } else { discards };
    let stale = if is_fresh { Vec::new() } else { without(shape, &open.collect::<Vec<_>>()) };
    mappings.push(Mapping { owner: memory.map_owner(), pointer: pointer.addr(), shape, writes: flags != CL_MAP_READ });
    drop(mappings);

    if is_direct && !is_coherent {
        let job = on_caches(memory.clone(), shape, move |buffer| buffer.fetch(stale.into_iter().flat_map(sources)));
        return Ok((Task::on(engine, job).about(Subject::Bytes(0)), pointer));
    }
    let copied = Subject::Bytes(stale.iter().map(|part| part.bytes()).sum());
    let mut reads: Vec<_> =
        stale.into_iter().map(|it| Transfer::of_mirror(memory.clone(), Direction::Read, it)).collect();
    let job = match reads.len() {
        // Not a marker, which a write from the mapped pointer could follow before the bytes are there.
        0 => Job::Quick(Box::new(|| Ok(()))),
        1 => reads.remove(0).into_job(false),
        _ => Job::Slow(Box::new(move || reads.iter().try_for_each(Transfer::run))),
    };
    Ok((Task::on(engine, job).about(copied), pointer))
}

pub fn unmap(memory: Arc<Memory>, pointer: *mut u8, can_start: bool) -> Result<Task> {
    let mapping = forget(&memory, pointer)?;
    let engine = memory.home().engine.clone();
    if !mapping.writes || memory.storage().maps_directly() {
        let job = match mapping.writes && memory.home().incoherent().is_some() {
            true => on_caches(memory, mapping.shape, move |buffer| buffer.publish(sources(mapping.shape))),
            false => Job::Marker,
        };
        return Ok(Task::on(engine, job).about(Subject::Bytes(0)));
    }
    let job = Transfer::of_mirror(memory, Direction::Write, mapping.shape).into_job(can_start);
    Ok(Task::on(engine, job).about(Subject::Bytes(mapping.shape.bytes())))
}

/// The job of a map or an unmap in memory that isn't coherent.
fn on_caches(memory: Arc<Memory>, shape: Shape, run: impl FnOnce(&Buffer) -> Result<()> + Send + 'static) -> Job {
    let step = Box::new(move || run(memory.home().buffer()));
    if shape.bytes() > QUICK_CACHE_BYTES { Job::Slow(step) } else { Job::Quick(step) }
}

/// Ends the latest map that gave this pointer.
pub fn forget(memory: &Memory, pointer: *mut u8) -> Result<Mapping> {
    let mut mappings = memory.storage().mappings.lock();
    let found = mappings.iter().rposition(|open| open.owner == memory.map_owner() && open.pointer == pointer.addr());
    let index = found.ok_or_else(|| error!(CL_INVALID_VALUE, "{pointer:?} isn't an open map of this memory object"))?;
    Ok(mappings.remove(index))
}

/// Ends the maps that an object leaves open when it goes.
pub fn forget_all_of(storage: &Storage, owner: usize) {
    for open in storage.mappings.lock().extract_if(.., |open| open.owner == owner) {
        // What stayed in the host's caches could overwrite the memory's next owner at any time.
        if let Some(Err(why)) = storage.home().incoherent().map(|buffer| buffer.publish(sources(open.shape))) {
            tracing::warn!("an open map wasn't flushed: {why}");
        }
    }
}

pub fn count(memory: &Memory) -> usize {
    memory.storage().mappings.lock().iter().filter(|open| open.owner == memory.map_owner()).count()
}

/// The parts of a shape that lie in none of the holes.
fn without(shape: Shape, holes: &[Range<usize>]) -> Vec<Shape> {
    let meeting =
        |run: Range<usize>| holes.iter().filter(move |hole| hole.start < run.end && run.start < hole.end).cloned();
    if holes.is_empty() || sources(shape).all(|run| meeting(run).next().is_none()) {
        return vec![shape];
    }
    let parts = sources(shape).flat_map(|run| subtract(run.clone(), meeting(run)));
    parts.map(|part| Shape::linear(part.start, part.start, part.len())).collect()
}

/// The parts of `whole` that lie in none of the holes.
fn subtract(whole: Range<usize>, holes: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    holes.fold(vec![whole], |parts, hole| {
        let around = |part: Range<usize>| [part.start..part.end.min(hole.start), part.start.max(hole.end)..part.end];
        parts.into_iter().flat_map(around).filter(|part| !part.is_empty()).collect()
    })
}
