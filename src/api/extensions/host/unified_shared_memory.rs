//! Intel's host, device and shared allocations, on which SYCL's pointers rest.

use crate::api::commands::enqueue::{Enqueue, enqueue_entry};
use crate::api::commands::svm::{copy, set_pointer};
use crate::api::commands::transfer::{check_migration, pattern};
use crate::api::extensions::{Extension, Kind, functions};
use crate::api::ffi::{Object, Raw, entry, property_list, unknown_query, version};
use crate::error::{Result, ensure};
use crate::runtime::{self, Context, Device, Kernel, memory::usm, queue::Task, storage::Unified};
use crate::vulkan::Sharing;
use opencl_sys::*;
use std::{ffi::c_void, ptr::null_mut, sync::Arc};

pub const EXTENSIONS: &[Extension] = &[Extension {
    // From this version on, a kernel's argument may be any pointer.
    version: version(1, 1),
    suits: |device| !device.quirks.has_unmappable_addresses,
    functions: functions!(self:
        clHostMemAllocINTEL clDeviceMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL clMemBlockingFreeINTEL
        clGetMemAllocInfoINTEL clSetKernelArgMemPointerINTEL clEnqueueMemFillINTEL clEnqueueMemsetINTEL
        clEnqueueMemcpyINTEL clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL;),
    describe: |device, name| {
        let kind = match name {
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => CL_MEM_TYPE_HOST_INTEL,
            CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => CL_MEM_TYPE_DEVICE_INTEL,
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => CL_MEM_TYPE_SHARED_INTEL,
            CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
                return Some(0u64.into());
            }
            _ => return None,
        };
        let access = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
        let capabilities = match usm::sharing(device, kind).ok()? {
            Sharing::None => 0,
            // A device with memory of its own may cache the host's while a kernel runs.
            Sharing::Fine if kind != CL_MEM_TYPE_DEVICE_INTEL && device.description().shares_memory => {
                access | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
            }
            _ => access,
        };
        Some(capabilities.into())
    },
    ..Extension::new("cl_intel_unified_shared_memory", Kind::Host, |target| !target.emulated.addresses)
}];

/// The flags are hints, and change nothing.
fn flags_of(properties: &[cl_mem_properties_intel], kind: cl_unified_shared_memory_type_intel) -> Result<u64> {
    let flags = match *properties {
        [] | [0] => Some(0),
        [CL_MEM_ALLOC_FLAGS_INTEL, flags, 0] => Some(flags),
        _ => None,
    };
    let placements = [CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL];
    let placement = flags.map(|flags| flags & !CL_MEM_ALLOC_WRITE_COMBINED_INTEL);
    let is_valid =
        placement.is_some_and(|it| it == 0 || (kind == CL_MEM_TYPE_SHARED_INTEL && placements.contains(&it)));
    ensure!(is_valid, CL_INVALID_PROPERTY, "{properties:#x?} aren't properties of this kind of allocation");
    Ok(flags.unwrap_or(0))
}

/// # Safety
/// `properties` is null or a list that ends in 0.
unsafe fn allocate(
    context: &Context,
    kind: cl_unified_shared_memory_type_intel,
    device: Option<Arc<Device>>,
    properties: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    // SAFETY: as the caller promises.
    let flags = flags_of(unsafe { property_list(properties) }, kind)?;
    usm::allocate(context, size, alignment as usize, Unified { kind, device, flags }).map(<*mut u8>::cast)
}

entry!(
    fn clHostMemAllocINTEL(
        context: cl_context,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Raw> {
        // SAFETY: the caller gives null or such a list.
        unsafe { allocate(&*Context::from_raw(context)?, CL_MEM_TYPE_HOST_INTEL, None, properties, size, alignment) }
    }

    fn clDeviceMemAllocINTEL(
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Raw> {
        let (context, device) = (Context::from_raw(context)?, Device::from_raw(device)?);
        // SAFETY: the caller gives null or such a list.
        unsafe { allocate(&context, CL_MEM_TYPE_DEVICE_INTEL, Some(device), properties, size, alignment) }
    }

    fn clSharedMemAllocINTEL(
        context: cl_context,
        device: cl_device_id,
        properties: *const cl_mem_properties_intel,
        size: usize,
        alignment: cl_uint,
    ) -> Result<Raw> {
        let context = Context::from_raw(context)?;
        let device = (!device.is_null()).then(|| Device::from_raw(device)).transpose()?;
        // SAFETY: the caller gives null or such a list.
        unsafe { allocate(&context, CL_MEM_TYPE_SHARED_INTEL, device, properties, size, alignment) }
    }

    fn clMemFreeINTEL(context: cl_context, pointer: *mut c_void) -> Result<()> {
        let context = Context::from_raw(context)?;
        if pointer.is_null() { Ok(()) } else { usm::free(&context, pointer.addr()).map(drop) }
    }

    fn clMemBlockingFreeINTEL(context: cl_context, pointer: *mut c_void) -> Result<()> {
        let context = Context::from_raw(context)?;
        if pointer.is_null() { Ok(()) } else { usm::free(&context, pointer.addr()).and_then(usm::wait_for_users) }
    }

    fn clGetMemAllocInfoINTEL(context: cl_context, pointer: *const c_void, name: cl_mem_info_intel) -> Result<Info> {
        let allocation = usm::find(&*Context::from_raw(context)?, pointer.addr());
        let unified = allocation.as_ref().and_then(|it| it.unified.as_ref());
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => unified.map_or(CL_MEM_TYPE_UNKNOWN_INTEL, |it| it.kind).into(),
            CL_MEM_ALLOC_BASE_PTR_INTEL => allocation.map_or(0, |it| it.bytes().start().expose_provenance()).into(),
            CL_MEM_ALLOC_SIZE_INTEL => allocation.map_or(0, |it| it.size).into(),
            CL_MEM_ALLOC_DEVICE_INTEL => {
                unified.and_then(|it| it.device.as_ref()).map_or(null_mut(), Object::as_raw).into()
            }
            name if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => unified.map_or(0, |it| it.flags).into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clSetKernelArgMemPointerINTEL(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> Result<()> {
        set_pointer(&*Kernel::from_raw(kernel)?, index, pointer.addr() as u64, CL_INVALID_ARG_VALUE)
    }
);

fn fill(call: Enqueue, to: *mut c_void, pattern: &[u8], size: usize) -> Result<()> {
    let (memory, offset) = call.queue.svm(to)?;
    let task = runtime::command::fill(&call.queue, memory, offset, size, pattern)?;
    call.submit(CL_COMMAND_MEMFILL_INTEL, task)
}

/// Nothing moves, but the range must be within an allocation.
fn hint(call: &Enqueue, start: *const c_void, size: usize) -> Result<Task> {
    let (memory, offset) = call.queue.svm(start)?;
    memory.locate_range(offset, size)?;
    Ok(runtime::command::transfer::migrate(vec![memory], call.can_start()))
}

enqueue_entry!(
    fn clEnqueueMemFillINTEL(
        call: Enqueue,
        to: *mut c_void,
        unit: *const c_void,
        unit_size: usize,
        size: usize,
    ) -> Result<()> {
        // SAFETY: the caller gives null or that many bytes.
        fill(call, to, unsafe { pattern(unit, unit_size) }?, size)
    }

    fn clEnqueueMemsetINTEL(call: Enqueue, to: *mut c_void, value: cl_int, size: usize) -> Result<()> {
        fill(call, to, &[value as u8], size)
    }

    fn clEnqueueMemcpyINTEL(
        call: Enqueue,
        blocking: cl_bool,
        to: *mut c_void,
        from: *const c_void,
        size: usize,
    ) -> Result<()> {
        // SAFETY: the caller gives that many bytes on each side, until the command has finished.
        unsafe { copy(call, CL_COMMAND_MEMCPY_INTEL, blocking, to, from, size) }
    }

    fn clEnqueueMigrateMemINTEL(
        call: Enqueue,
        start: *const c_void,
        size: usize,
        flags: cl_mem_migration_flags,
    ) -> Result<()> {
        check_migration(1, flags)?;
        let task = hint(&call, start, size)?;
        call.submit(CL_COMMAND_MIGRATEMEM_INTEL, task)
    }

    fn clEnqueueMemAdviseINTEL(call: Enqueue, start: *const c_void, size: usize, advice: cl_uint) -> Result<()> {
        ensure!(advice == 0, CL_INVALID_VALUE, "{advice:#x} is no advice that the extension defines");
        let task = hint(&call, start, size)?;
        call.submit(CL_COMMAND_MEMADVISE_INTEL, task)
    }
);
