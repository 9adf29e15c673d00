//! Shared virtual memory.

use super::enqueue::{Enqueue, enqueue_entry};
use super::record::{record_entry, recordable_entry};
use super::transfer::{check_migration, map, pattern, transfer};
use crate::api::ffi::{Object, Raw, call, ensure_room, entry, list, slice};
use crate::error::{Error, Result, ensure, error};
use crate::runtime;
use crate::runtime::command::transfer::Direction;
use crate::runtime::engine::{Job, defer};
use crate::runtime::storage::shape::{Layout, Shape};
use crate::runtime::{Context, Kernel, Memory, Queue};
use crate::runtime::{command::mapping, memory::svm, program::kernel::Value, queue::Task};
use crate::sys::memory::HostBytes;
use crate::vulkan::Sharing;
use opencl_sys::*;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::{ffi::c_void, sync::Arc};
use vulcl_interface::ArgumentKind;

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

/// This call has no error code, so the cause of a failure is only logged.
#[allow(non_snake_case)]
pub unsafe extern "C" fn clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: u32) -> Raw {
    let allocate = || {
        ensure_room()?;
        svm::allocate(&*Context::from_raw(context)?, flags, size, alignment as usize)
    };
    call!(clSVMAlloc(context: cl_context, flags: cl_svm_mem_flags, size: usize, alignment: u32), allocate)
        .map_or(null_mut(), <*mut u8>::cast)
}

#[allow(non_snake_case)]
pub unsafe extern "C" fn clSVMFree(context: cl_context, pointer: *mut c_void) {
    if !pointer.is_null() {
        let _ = call!(clSVMFree(context: cl_context, pointer: *mut c_void), || Context::from_raw(context)?.heap.free(pointer.addr()));
    }
}

impl Queue {
    fn ensure_svm(&self) -> Result<()> {
        let (device, sharing) = (&self.device, self.device.adapter.sharing()?);
        ensure!(sharing > Sharing::None, CL_INVALID_OPERATION, "{device} has no shared virtual memory");
        Ok(())
    }

    fn check_svm_copy(&self, to: *const c_void, from: *const c_void, size: usize) -> Result<()> {
        self.ensure_svm()?;
        ensure!(!to.is_null() && !from.is_null(), CL_INVALID_VALUE, "the copy is from {from:?} to {to:?}");
        ensure!(to.addr().abs_diff(from.addr()) >= size, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        Ok(())
    }

    /// The allocation that a pointer leads into, and the offset into it.
    pub(in crate::api) fn svm(&self, pointer: *const c_void) -> Result<(Arc<Memory>, usize)> {
        self.ensure_svm()?;
        svm::view(&self.context, pointer.addr())
            .ok_or_else(|| error!(CL_INVALID_VALUE, "{pointer:?} isn't in an allocation of the queue's context"))
    }
}

/// `wrong_kind` is the code for an argument that takes no such pointer.
pub fn set_pointer(kernel: &Kernel, index: cl_uint, address: u64, wrong_kind: i32) -> Result<()> {
    let (kind, index) = (kernel.argument(index)?.kind, index as usize);
    if !matches!(kind, ArgumentKind::Global | ArgumentKind::Constant) {
        return Err(Error { code: wrong_kind, message: format!("{} takes no pointer", kernel.describe(index)) });
    }
    kernel.values.lock()[index] = if address == 0 { Value::Null } else { Value::Pointer(address) };
    Ok(())
}

/// A copy between any two of the host's memory and the context's allocations.
///
/// # Safety
/// Each pointer leads to `size` bytes until the command has finished.
pub unsafe fn copy(
    call: Enqueue,
    command: cl_command_type,
    blocking: cl_bool,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
) -> Result<()> {
    call.queue.check_svm_copy(to, from, size)?;
    let task = match [from, to].map(|pointer| svm::view(&call.queue.context, pointer.addr())) {
        [Some((source, start)), Some((target, end))] => {
            runtime::command::copy(&call.queue, source, target, Shape::linear(start, end, size))?
        }
        [Some((source, start)), None] => {
            let way = (command, Direction::Read);
            // SAFETY: the caller gives room for that many bytes.
            return unsafe { transfer(call, way, source, blocking, to, Shape::linear(start, 0, size)) };
        }
        [None, Some((target, start))] => {
            let way = (command, Direction::Write);
            // SAFETY: the caller gives that many bytes.
            return unsafe { transfer(call, way, target, blocking, from, Shape::linear(0, start, size)) };
        }
        [None, None] => {
            // SAFETY: the caller gives that many bytes on each side, until the command has finished.
            let [from, to] = [from.cast_mut(), to].map(|pointer| unsafe { HostBytes::new(pointer.cast(), size) });
            runtime::command::transfer::between_hosts(from, to)
        }
    };
    call.submit_and_wait(command, task, blocking)
}

entry!(
    fn clSetKernelArgSVMPointer(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result<()> {
        let kernel = Kernel::from_raw(kernel)?;
        svm::home(kernel.context())?;
        set_pointer(&kernel, index, pointer.addr() as u64, CL_INVALID_ARG_VALUE)
    }
);

enqueue_entry!(
    fn clEnqueueSVMFree(
        call: Enqueue,
        count: cl_uint,
        pointers: *mut *mut c_void,
        callback: Option<FreeCallback>,
        data: *mut c_void,
    ) -> Result<()> {
        call.queue.ensure_svm()?;
        // SAFETY: the caller gives null or a list of that length.
        let pointers = unsafe { list(pointers.cast_const(), count, "pointers") }?;
        let mut addresses: Vec<_> = pointers.iter().map(|pointer| pointer.expose_provenance()).collect();
        let (queue, data) = (call.queue.clone(), data.expose_provenance());
        let job = if let Some(callback) = callback {
            // The event doesn't wait for the callback, which may itself wait for the queue.
            Job::Quick(Box::new(move || {
                // SAFETY: the caller gives a function that any thread may call with its data.
                defer(move || unsafe {
                    callback(queue.as_raw(), count, addresses.as_mut_ptr().cast(), with_exposed_provenance_mut(data));
                });
                Ok(())
            }))
        } else {
            addresses.retain(|&address| address != 0);
            for &address in &addresses {
                let is_start = matches!(queue.context.heap.find(address), Some((_, 0)));
                ensure!(is_start, CL_INVALID_VALUE, "{address:#x} isn't a live allocation of the queue's context");
            }
            Job::Slow(Box::new(move || {
                // A pointer that was freed twice is an error, but the other pointers are still freed.
                addresses.into_iter().map(|address| queue.context.heap.free(address)).fold(Ok(()), Result::and)
            }))
        };
        call.submit(CL_COMMAND_SVM_FREE, Task::new(job))
    }

    fn clEnqueueSVMMemcpy(
        call: Enqueue,
        blocking: cl_bool,
        to: *mut c_void,
        from: *const c_void,
        size: usize,
    ) -> Result<()> {
        // SAFETY: the caller gives that many bytes on each side, until the command has finished.
        unsafe { copy(call, CL_COMMAND_SVM_MEMCPY, blocking, to, from, size) }
    }

    fn clEnqueueSVMMap(
        call: Enqueue,
        blocking: cl_bool,
        flags: cl_map_flags,
        start: *mut c_void,
        size: usize,
    ) -> Result<()> {
        let (memory, offset) = call.queue.svm(start)?;
        map(call, CL_COMMAND_SVM_MAP, &memory, blocking, flags, (Layout::at(offset), [size, 1, 1])).map(drop)
    }

    fn clEnqueueSVMUnmap(call: Enqueue, start: *mut c_void) -> Result<()> {
        let task = mapping::unmap(call.queue.svm(start)?.0, start.cast(), call.can_start())?;
        call.submit(CL_COMMAND_SVM_UNMAP, task)
    }

    fn clEnqueueSVMMigrateMem(
        call: Enqueue,
        count: cl_uint,
        pointers: *mut *const c_void,
        sizes: *const usize,
        flags: cl_mem_migration_flags,
    ) -> Result<()> {
        call.queue.ensure_svm()?;
        // SAFETY: the caller gives null or a list of that length for each.
        let (pointers, sizes) = unsafe { (slice(pointers.cast_const(), count as usize), slice(sizes, count as usize)) };
        check_migration(pointers.len(), flags)?;
        let views = pointers.iter().enumerate().map(|(index, &pointer)| {
            let (memory, offset) = call.queue.svm(pointer)?;
            memory.locate_range(offset, sizes.get(index).copied().unwrap_or(0)).map(|_| memory)
        });
        let task = runtime::command::transfer::migrate(views.collect::<Result<_>>()?, call.can_start());
        call.submit(CL_COMMAND_SVM_MIGRATE_MEM, task)
    }
);

recordable_entry!(
    #[command(CL_COMMAND_SVM_MEMFILL, clCommandSVMMemFillKHR)]
    fn clEnqueueSVMMemFill(
        queue: &Queue,
        to: *mut c_void,
        unit: *const c_void,
        unit_size: usize,
        size: usize,
    ) -> Result<Task> {
        let (memory, offset) = queue.svm(to)?;
        // SAFETY: the caller gives null or that many bytes.
        runtime::command::fill(queue, memory, offset, size, unsafe { pattern(unit, unit_size) }?)
    }
);

record_entry!(
    fn clCommandSVMMemcpyKHR(queue: &Queue, to: *mut c_void, from: *const c_void, size: usize) -> Result<Task> {
        queue.check_svm_copy(to, from, size)?;
        // Other pointers are allowed here only on devices that share all of the system's memory.
        let ((source, start), (target, end)) = (queue.svm(from)?, queue.svm(to)?);
        runtime::command::copy(queue, source, target, Shape::linear(start, end, size))
    }
);
