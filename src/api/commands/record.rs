//! What every `clCommand*KHR` call shares: its command buffer, its wait list, and the sync point that it may hand out.

use crate::api::ffi::{Object, put, slice};
use crate::error::{Result, ensure};
use crate::runtime::{CommandBuffer, Queue, queue::Task};
use opencl_sys::*;
use std::sync::Arc;

/// The command buffer of a call, and its checked wait list.
///
/// # Safety
/// `wait_list` is null or leads to `count` sync points that outlive `'a`.
pub unsafe fn begin<'a>(
    (buffer, queue): (cl_command_buffer_khr, cl_command_queue),
    (count, wait_list): (cl_uint, *const cl_sync_point_khr),
) -> Result<(Arc<CommandBuffer>, &'a [cl_sync_point_khr])> {
    let buffer = CommandBuffer::from_raw(buffer)?;
    ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "a command buffer has one queue, so a command's must be null");
    let agree = wait_list.is_null() == (count == 0);
    ensure!(agree, CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the wait list is {wait_list:?} with a count of {count}");
    // SAFETY: as the caller promises.
    let points = unsafe { slice(wait_list, count as usize) };
    buffer.check(points)?;
    buffer.queue.ensure_alive()?;
    crate::api::ffi::ensure_room()?;
    Ok((buffer, points))
}

/// Checks the call, and records the task that `command` makes for the command buffer's queue. It is no launch.
///
/// # Safety
/// `properties` is null or a list, the wait list is as for [`begin`], and `sync_point_ret` is null or writable.
pub unsafe fn record(
    (buffer, queue, properties): (cl_command_buffer_khr, cl_command_queue, *const cl_command_properties_khr),
    wait_list: (cl_uint, *const cl_sync_point_khr),
    (sync_point_ret, mutable_ret): (*mut cl_sync_point_khr, *mut cl_mutable_command_khr),
    command: impl FnOnce(&Arc<Queue>) -> Result<Task>,
) -> Result<()> {
    // SAFETY: as the caller promises.
    let ((buffer, points), property) = unsafe { (begin((buffer, queue), wait_list)?, slice(properties, 1).first()) };
    let property = property.copied().unwrap_or(0);
    ensure!(property == 0, CL_INVALID_VALUE, "{property:#x} isn't a property of this command");
    ensure!(mutable_ret.is_null(), CL_INVALID_VALUE, "only a launch is mutable, and has a handle");
    let point = buffer.record(command(&buffer.queue)?, points)?;
    // SAFETY: as the caller promises.
    unsafe { put(sync_point_ret, point) };
    Ok(())
}

/// Makes `clCommand*KHR` entry points of functions that give a task for a queue. Each has a command buffer, a queue and
/// properties before the other parameters shown, and a wait list and places for a sync point and a handle after them.
macro_rules! record_entry {
    ($(fn $name:ident($queue:ident: &Queue $(, $parameter:ident: $type:ty)* $(,)?) -> Result<Task> $body:block)+) => {
        $crate::api::ffi::entry!($(
            fn $name(
                buffer: opencl_sys::cl_command_buffer_khr,
                queue: opencl_sys::cl_command_queue,
                properties: *const opencl_sys::cl_command_properties_khr,
                $($parameter: $type,)*
                wait_count: opencl_sys::cl_uint,
                wait_list: *const opencl_sys::cl_sync_point_khr,
                sync_point_ret: *mut opencl_sys::cl_sync_point_khr,
                mutable_ret: *mut opencl_sys::cl_mutable_command_khr,
            ) -> Result<()> {
                let command = |$queue: &std::sync::Arc<$crate::runtime::Queue>| $body;
                let (target, results) = ((buffer, queue, properties), (sync_point_ret, mutable_ret));
                // SAFETY: the caller gives null or a list for the properties and the sync points, and null or a place.
                unsafe { $crate::api::commands::record::record(target, (wait_count, wait_list), results, command) }
            }
        )+);
    };
}

/// Makes both a `clEnqueue*` and a `clCommand*KHR` entry point of each function, which gives a task for a queue.
macro_rules! recordable_entry {
    ($(
        #[command($kind:ident, $recorded:ident)]
        fn $name:ident($queue:ident: &Queue $(, $parameter:ident: $type:ty)* $(,)?) -> Result<Task> $body:block
    )+) => {$(
        $crate::api::commands::record::record_entry!(
            fn $recorded($queue: &Queue $(, $parameter: $type)*) -> Result<Task> $body
        );
        $crate::api::commands::enqueue::enqueue_entry!(
            fn $name(call: Enqueue $(, $parameter: $type)*) -> Result<()> {
                let $queue = &call.queue;
                let task: $crate::error::Result<$crate::runtime::queue::Task> = $body;
                call.submit($kind, task?)
            }
        );
    )+};
}

pub(in crate::api) use {record_entry, recordable_entry};
