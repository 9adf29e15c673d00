//! Maps and unmaps. They copy nothing where the host can reach the buffer's own bytes.
//!
//! Otherwise all maps of a buffer point into one mirror of it, so nested and overlapping maps see each other's writes.

use super::command::Subject;
use super::engine::Job;
use super::queue::Task;
use super::shape::{Extent, Layout, Shape};
use super::transfer::{Direction, Transfer};
use super::{Memory, Queue};
use crate::error::{Result, ensure, error};
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, cl_map_flags};
use std::ops::Range;
use std::sync::Arc;

/// A map that has been enqueued, and whose unmap hasn't.
pub struct Mapping {
    /// The address of the object that was mapped, which may be a sub-buffer.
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
    let open = mappings.iter().filter(|open| open.writes).flat_map(|open| runs(open.shape));
    let stale =
        if discards || storage.maps_directly() { Vec::new() } else { without(shape, &open.collect::<Vec<_>>()) };
    mappings.push(Mapping { owner: owner(memory), pointer: pointer.addr(), shape, writes: flags != CL_MAP_READ });
    drop(mappings);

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
        return Ok(Task::on(engine, Job::Marker).about(Subject::Bytes(0)));
    }
    let job = Transfer::of_mirror(memory, Direction::Write, mapping.shape).into_job(can_start);
    Ok(Task::on(engine, job).about(Subject::Bytes(mapping.shape.bytes())))
}

/// Ends the latest map that gave this pointer.
pub fn forget(memory: &Memory, pointer: *mut u8) -> Result<Mapping> {
    let mut mappings = memory.storage().mappings.lock();
    let found = mappings.iter().rposition(|open| open.owner == owner(memory) && open.pointer == pointer.addr());
    let index = found.ok_or_else(|| error!(CL_INVALID_VALUE, "{pointer:?} isn't an open map of this memory object"))?;
    Ok(mappings.remove(index))
}

/// Ends the maps that an object leaves open when it goes.
pub fn forget_all(memory: &Memory) {
    memory.storage().mappings.lock().retain(|open| open.owner != owner(memory));
}

pub fn count(memory: &Memory) -> usize {
    memory.storage().mappings.lock().iter().filter(|open| open.owner == owner(memory)).count()
}

fn owner(memory: &Memory) -> usize {
    std::ptr::from_ref(memory).addr()
}

fn runs(shape: Shape) -> impl Iterator<Item = Range<usize>> {
    shape.regions().map(|run| run.from..run.from + run.len)
}

/// The parts of a shape that lie in none of the holes.
fn without(shape: Shape, holes: &[Range<usize>]) -> Vec<Shape> {
    let meeting =
        |run: Range<usize>| holes.iter().filter(move |hole| hole.start < run.end && run.start < hole.end).cloned();
    if holes.is_empty() || runs(shape).all(|run| meeting(run).next().is_none()) {
        return vec![shape];
    }
    let parts = runs(shape).flat_map(|run| subtract(run.clone(), meeting(run)));
    parts.map(|part| Shape::linear(part.start, part.start, part.len())).collect()
}

/// The parts of `whole` that lie in none of the holes.
fn subtract(whole: Range<usize>, holes: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    holes.fold(vec![whole], |parts, hole| {
        let around = |part: Range<usize>| [part.start..part.end.min(hole.start), part.start.max(hole.end)..part.end];
        parts.into_iter().flat_map(around).filter(|part| !part.is_empty()).collect()
    })
}
