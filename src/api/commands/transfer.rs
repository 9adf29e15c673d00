//! Commands on buffers: reads, writes, copies, fills, maps and migration.

use super::enqueue::{Enqueue, enqueue_entry};
use super::record::recordable_entry;
use crate::api::ffi::{Raw, slice, triple};
use crate::error::{Result, ensure};
use crate::runtime::Memory;
use crate::runtime::command::transfer::{self, Direction, Transfer};
use crate::runtime::command::{self, mapping};
use crate::runtime::storage::shape::{Extent, Layout, Shape};
use crate::sys::memory::HostBytes;
use opencl_sys::*;
use std::{ffi::c_void, sync::Arc};

/// The size of `long16`.
const LARGEST_PATTERN: usize = 128;

/// One side of a rectangular command: its name, origin, row pitch and slice pitch.
type Side = (&'static str, *const usize, usize, usize);

/// # Safety
/// The region and the origins are each null or three values.
unsafe fn rectangle(region: *const usize, from: Side, to: Side) -> Result<Shape> {
    // SAFETY: as the caller promises.
    let values = |values, what| unsafe { triple(values, what) };
    let extent = values(region, "region")?;
    let layout =
        |(side, origin, row, slice): Side| Layout::of_rect(side, values(origin, "origin")?, extent, row, slice);
    Ok(Shape { extent, from: layout(from)?, to: layout(to)? })
}

/// # Safety
/// `host` is null or leads to the bytes that the shape names, which last until the command has finished.
pub unsafe fn transfer(
    call: Enqueue,
    (command, direction): (cl_command_type, Direction),
    memory: Arc<Memory>,
    blocking: cl_bool,
    host: *const c_void,
    shape: Shape,
) -> Result<()> {
    ensure!(!host.is_null(), CL_INVALID_VALUE, "the host pointer is null");
    let host_side = if direction == Direction::Read { shape.to } else { shape.from };
    // SAFETY: as the caller promises. A write only reads them.
    let host = unsafe { HostBytes::new(host.cast_mut().cast(), host_side.end(shape.extent)) };
    let task = Transfer::task(&call.queue, memory, direction, host, shape, call.can_start())?;
    call.submit_and_wait(command, task, blocking)
}

pub fn map(
    call: Enqueue,
    command: cl_command_type,
    memory: &Arc<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    place: (Layout, Extent),
) -> Result<Raw> {
    let (task, pointer, key) = mapping::map(&call.queue, memory, flags, place)?;
    let submitted = call.submit_and_wait(command, task, blocking);
    submitted.map(|()| pointer.cast()).inspect_err(|_| mapping::withdraw(memory, key))
}

/// # Safety
/// `bytes` is null or leads to `size` bytes that outlive `'a`.
pub unsafe fn pattern<'a>(bytes: *const c_void, size: usize) -> Result<&'a [u8]> {
    ensure!(
        !bytes.is_null() && size.is_power_of_two() && size <= LARGEST_PATTERN,
        CL_INVALID_VALUE,
        "the pattern is {bytes:?} with {size} bytes, and needs a power of two up to {LARGEST_PATTERN}"
    );
    // SAFETY: as the caller promises.
    Ok(unsafe { slice(bytes.cast(), size) })
}

pub fn check_migration(count: usize, flags: cl_mem_migration_flags) -> Result<()> {
    ensure!(count > 0, CL_INVALID_VALUE, "there is nothing to migrate");
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} aren't migration flags");
    Ok(())
}

enqueue_entry!(
    fn clEnqueueReadBuffer(
        call: Enqueue,
        buffer: cl_mem,
        blocking: cl_bool,
        offset: usize,
        size: usize,
        host: *mut c_void,
    ) -> Result<()> {
        let buffer = call.queue.buffer(buffer)?;
        let way = (CL_COMMAND_READ_BUFFER, Direction::Read);
        // SAFETY: the caller gives null or room for that many bytes.
        unsafe { transfer(call, way, buffer, blocking, host, Shape::linear(offset, 0, size)) }
    }

    fn clEnqueueWriteBuffer(
        call: Enqueue,
        buffer: cl_mem,
        blocking: cl_bool,
        offset: usize,
        size: usize,
        host: *const c_void,
    ) -> Result<()> {
        let buffer = call.queue.buffer(buffer)?;
        let way = (CL_COMMAND_WRITE_BUFFER, Direction::Write);
        // SAFETY: the caller gives null or that many bytes.
        unsafe { transfer(call, way, buffer, blocking, host, Shape::linear(0, offset, size)) }
    }

    fn clEnqueueReadBufferRect(
        call: Enqueue,
        buffer: cl_mem,
        blocking: cl_bool,
        buffer_origin: *const usize,
        host_origin: *const usize,
        region: *const usize,
        buffer_row: usize,
        buffer_slice: usize,
        host_row: usize,
        host_slice: usize,
        host: *mut c_void,
    ) -> Result<()> {
        let buffer = call.queue.buffer(buffer)?;
        let (from, to) =
            (("buffer", buffer_origin, buffer_row, buffer_slice), ("host", host_origin, host_row, host_slice));
        let way = (CL_COMMAND_READ_BUFFER_RECT, Direction::Read);
        // SAFETY: the caller gives null or three values for each, and null or room for the region.
        unsafe { transfer(call, way, buffer, blocking, host, rectangle(region, from, to)?) }
    }

    fn clEnqueueWriteBufferRect(
        call: Enqueue,
        buffer: cl_mem,
        blocking: cl_bool,
        buffer_origin: *const usize,
        host_origin: *const usize,
        region: *const usize,
        buffer_row: usize,
        buffer_slice: usize,
        host_row: usize,
        host_slice: usize,
        host: *const c_void,
    ) -> Result<()> {
        let buffer = call.queue.buffer(buffer)?;
        let (from, to) =
            (("host", host_origin, host_row, host_slice), ("buffer", buffer_origin, buffer_row, buffer_slice));
        let way = (CL_COMMAND_WRITE_BUFFER_RECT, Direction::Write);
        // SAFETY: the caller gives null or three values for each, and null or the region's bytes.
        unsafe { transfer(call, way, buffer, blocking, host, rectangle(region, from, to)?) }
    }

    fn clEnqueueMapBuffer(
        call: Enqueue,
        buffer: cl_mem,
        blocking: cl_bool,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
    ) -> Result<Raw> {
        let buffer = call.queue.buffer(buffer)?;
        map(call, CL_COMMAND_MAP_BUFFER, &buffer, blocking, flags, (Layout::at(offset), [size, 1, 1]))
    }

    fn clEnqueueUnmapMemObject(call: Enqueue, memory: cl_mem, pointer: *mut c_void) -> Result<()> {
        let task = mapping::unmap(call.queue.memory(memory)?, pointer.cast(), call.can_start())?;
        call.submit(CL_COMMAND_UNMAP_MEM_OBJECT, task)
    }

    fn clEnqueueMigrateMemObjects(
        call: Enqueue,
        count: cl_uint,
        objects: *const cl_mem,
        flags: cl_mem_migration_flags,
    ) -> Result<()> {
        // SAFETY: the caller gives null or a list of that length.
        let objects = unsafe { slice(objects, count as usize) };
        check_migration(objects.len(), flags)?;
        let objects = objects.iter().map(|&raw| call.queue.memory(raw)).collect::<Result<Vec<_>>>()?;
        // Migration is a hint. It only chooses the device for an object that no device holds yet.
        if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 {
            objects.iter().try_for_each(|memory| memory.settle(&call.queue.engine).map(drop))?;
        }
        let task = transfer::migrate(objects, call.can_start());
        call.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, task)
    }
);

recordable_entry!(
    #[command(CL_COMMAND_COPY_BUFFER, clCommandCopyBufferKHR)]
    fn clEnqueueCopyBuffer(
        queue: &Queue,
        from: cl_mem,
        to: cl_mem,
        from_offset: usize,
        to_offset: usize,
        size: usize,
    ) -> Result<Task> {
        let (from, to) = (queue.buffer(from)?, queue.buffer(to)?);
        command::copy(queue, from, to, Shape::linear(from_offset, to_offset, size))
    }

    #[command(CL_COMMAND_COPY_BUFFER_RECT, clCommandCopyBufferRectKHR)]
    fn clEnqueueCopyBufferRect(
        queue: &Queue,
        from: cl_mem,
        to: cl_mem,
        from_origin: *const usize,
        to_origin: *const usize,
        region: *const usize,
        from_row: usize,
        from_slice: usize,
        to_row: usize,
        to_slice: usize,
    ) -> Result<Task> {
        let (from, to) = (queue.buffer(from)?, queue.buffer(to)?);
        let sides = (("source", from_origin, from_row, from_slice), ("destination", to_origin, to_row, to_slice));
        // SAFETY: the caller gives null or three values for each.
        let shape = unsafe { rectangle(region, sides.0, sides.1) }?;
        let shares_a_pitch =
            shape.from.row_pitch == shape.to.row_pitch || shape.from.slice_pitch == shape.to.slice_pitch;
        ensure!(
            !Arc::ptr_eq(&from, &to) || shares_a_pitch,
            CL_INVALID_VALUE,
            "a copy within one buffer has different pitches on its two sides"
        );
        command::copy(queue, from, to, shape)
    }

    #[command(CL_COMMAND_FILL_BUFFER, clCommandFillBufferKHR)]
    fn clEnqueueFillBuffer(
        queue: &Queue,
        buffer: cl_mem,
        unit: *const c_void,
        unit_size: usize,
        offset: usize,
        size: usize,
    ) -> Result<Task> {
        let buffer = queue.buffer(buffer)?;
        // SAFETY: the caller gives null or that many bytes.
        command::fill(queue, buffer, offset, size, unsafe { pattern(unit, unit_size) }?)
    }
);
