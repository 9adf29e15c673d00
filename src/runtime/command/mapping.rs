//! Maps and unmaps. They copy nothing where the host can reach the buffer's own bytes.
//!
//! Otherwise all maps of a buffer point into one mirror of it, so nested and overlapping maps see each other's writes.
//! What a command copies is decided when it runs, since maps may fail, or run in another order than they were enqueued.

use super::transfer::{Direction, Transfer, holding};
use crate::error::{Result, ensure, error};
use crate::runtime::queue::{Queue, Subject, Task};
use crate::runtime::storage::open_maps::{Key, Name};
use crate::runtime::storage::shape::{Extent, Layout, Shape};
use crate::runtime::{Memory, engine::Job, storage::Route};
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, cl_map_flags};
use std::sync::Arc;

/// The host flushes its caches for this many bytes within microseconds.
const QUICK_CACHE_BYTES: usize = 64 << 10;

/// Gives the task, the mapped pointer, and the key for [`withdraw`].
pub fn map(
    queue: &Queue,
    memory: &Arc<Memory>,
    flags: cl_map_flags,
    (layout, extent): (Layout, Extent),
) -> Result<(Task, *mut u8, Key)> {
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(discards || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0, CL_INVALID_VALUE, "{flags:#x} aren't map flags");
    ensure!(extent[0] > 0, CL_INVALID_VALUE, "the region to map is empty");
    let shape = Shape::in_place(memory.locate(layout, extent)?, extent);
    memory.ensure_host_access(flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)?;
    let engine = memory.settle(&queue.engine)?.engine.clone();
    let mirror = memory.registered_mirror().map_err(|why| error!(CL_MAP_FAILURE, "{why}"))?;
    let pointer = mirror.part(shape.from.offset, extent[0]).start();
    let name = Name { owner: memory.map_owner(), pointer: pointer.addr() };
    let (key, mapping) = memory.storage().maps.lock().open(name, shape, flags != CL_MAP_READ);

    // No map is a marker: a later write from the mapped pointer could then be recorded before its bytes are ready.
    let (job, copied) = match (memory.storage().route(), memory.clone()) {
        (Route::Direct, memory) => (holding(memory), 0),
        // Even a map that discards must fetch, or its flush would write back the stale rest of a cache line.
        (Route::Caches, memory) => {
            let fetch = move |parts: &[Shape]| {
                memory.home().buffer().invalidate(parts.iter().copied().flat_map(Shape::sources))
            };
            (on_caches(shape, move || mapping.fetch(fetch)), 0)
        }
        (Route::Mirror, memory) if discards => {
            let step = move || {
                let _held = memory;
                mapping.set_live(true);
                Ok(())
            };
            (Job::Quick(Box::new(step)), 0)
        }
        (Route::Mirror, memory) => (Transfer::of_map(memory, Direction::Read, mapping).job(false), shape.bytes()),
    };
    Ok((Task::on(engine, job).about(Subject::Bytes(copied)), pointer, key))
}

/// Takes back a map whose call has failed.
pub fn withdraw(memory: &Memory, key: Key) {
    memory.storage().maps.lock().close(key);
}

/// Ends the latest map that gave this pointer. If that one hasn't run when this does, it ends the latest that has.
pub fn unmap(memory: Arc<Memory>, pointer: *mut u8, can_start: bool) -> Result<Task> {
    let (name, mut maps) = (Name { owner: memory.map_owner(), pointer: pointer.addr() }, memory.storage().maps.lock());
    let mapping = maps.latest(name).and_then(|key| maps.close(key));
    let mapping =
        mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "{pointer:?} isn't an open map of this memory object"))?;
    let may_mean_another = !mapping.is_live() && maps.latest(name).is_some();
    drop(maps);

    let (engine, route, shape) = (memory.home().engine.clone(), memory.storage().route(), mapping.shape);
    let copied = if route == Route::Mirror && mapping.writes { shape.bytes() } else { 0 };
    let job = match route {
        Route::Direct => Job::Marker,
        _ if may_mean_another => Job::Slow(Box::new(move || {
            let mapping = memory.storage().maps.lock().prefer_live(name, mapping);
            match route {
                Route::Mirror => Transfer::of_map(memory, Direction::Write, mapping).run(),
                _ => memory.storage().flush(&mapping),
            }
        })),
        _ if !mapping.writes => Job::Marker,
        Route::Caches => on_caches(shape, move || memory.storage().flush(&mapping)),
        Route::Mirror => Transfer::of_map(memory, Direction::Write, mapping).job(can_start),
    };
    Ok(Task::on(engine, job).about(Subject::Bytes(copied)))
}

fn on_caches(shape: Shape, step: impl FnOnce() -> Result<()> + Send + 'static) -> Job {
    if shape.bytes() > QUICK_CACHE_BYTES { Job::Slow(Box::new(step)) } else { Job::Quick(Box::new(step)) }
}

pub fn count(memory: &Memory) -> usize {
    memory.storage().maps.lock().count(memory.map_owner())
}
