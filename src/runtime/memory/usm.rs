//! Intel's unified shared memory: its rules for the allocations of a context's heap.
//!
//! The host reads and writes host and shared allocations without a map, so their bytes are the host's own pages, which
//! the device imports. A device allocation is shared virtual memory that nobody maps.

use super::Memory;
use crate::error::{Result, ensure, error};
use crate::event::{Command, Event, Label, Order, Place};
use crate::runtime::engine::{Job, scheduler};
use crate::runtime::storage::{Allocation, Unified, Wish};
use crate::runtime::{Context, Device};
use crate::vulkan::Sharing;
use opencl_sys::*;
use std::sync::Arc;

/// How a device has allocations of one kind.
pub fn sharing(device: &Device, kind: cl_unified_shared_memory_type_intel) -> Result<Sharing> {
    if kind == CL_MEM_TYPE_DEVICE_INTEL { device.adapter.sharing() } else { device.adapter.host_sharing() }
}

/// The first of some devices that has allocations of one kind.
pub fn home(devices: &[Arc<Device>], kind: cl_unified_shared_memory_type_intel) -> Result<&Arc<Device>> {
    for device in devices {
        if sharing(device, kind)? > Sharing::None {
            return Ok(device);
        }
    }
    Err(error!(CL_INVALID_OPERATION, "the device has no unified shared memory of type {kind:#x}"))
}

pub fn allocate(context: &Context, size: usize, alignment: usize, unified: Unified) -> Result<*mut u8> {
    unified.device.as_deref().map(|device| context.index_of(device)).transpose()?;
    let named = unified.device.as_slice();
    let device = home(if named.is_empty() { &context.devices } else { named }, unified.kind)?;
    let (best, largest) = (sharing(device, unified.kind)?, device.description().max_buffer_bytes);
    ensure!(size > 0 && size as u64 <= largest, CL_INVALID_BUFFER_SIZE, "the size {size} isn't 1 to {largest}");
    let least = if unified.kind == CL_MEM_TYPE_DEVICE_INTEL { Sharing::Coarse } else { best };
    let wish = Wish { engine: context.engine(device)?, best, least };
    context.heap.allocate(size, alignment, wish, Some(unified))
}

/// The context's allocation of unified shared memory that an address lies in.
pub fn find(context: &Context, address: usize) -> Option<Arc<Allocation>> {
    context.heap.find(address).map(|found| found.0).filter(|allocation| allocation.unified.is_some())
}

/// Commands keep the memory that they may use, so freeing is safe at any time. Gives the allocation, for [`wait_for_users`].
pub fn free(context: &Context, address: usize) -> Result<Arc<Allocation>> {
    let unknown = || error!(CL_INVALID_VALUE, "{address:#x} isn't unified shared memory of the context");
    let allocation = find(context, address).ok_or_else(unknown)?;
    context.heap.free(address).map(|()| allocation)
}

/// Returns when no command that has been enqueued so far can use a freed allocation any more.
pub fn wait_for_users(allocation: Arc<Allocation>) -> Result<()> {
    const CALL: &str = "clMemBlockingFreeINTEL";
    /// Completes an event as it is dropped.
    struct Signal(Arc<Event>);
    impl Drop for Signal {
        fn drop(&mut self) {
            scheduler().set_user_status(&self.0, CL_COMPLETE);
        }
    }
    if Arc::strong_count(&allocation) == 1 {
        return Ok(());
    }
    let hidden = |name| Label { is_hidden: true, ..Label::of(name) };
    let unused = scheduler().user_event(hidden("the last use of the memory"));
    allocation.last_word.get_or_init(|| Box::new(Signal(unused.clone())));
    // A buffer or a command buffer may keep it for longer than any command does.
    let (signal, earlier) = (Signal(unused.clone()), scheduler().unfinished_commands());
    let job = Job::Quick(Box::new(move || {
        drop(signal);
        Ok(())
    }));
    let command = Command { job, order: &Order::none(), place: Place::FREE, wait_list: &earlier, is_profiled: false };
    scheduler().enqueue(&allocation.storage().home().engine.device_queue, command, hidden("the earlier commands"));
    drop(allocation);
    scheduler().wait(CALL, &[unused])?;
    // A command lets go of its memory just before its event completes. Its failure isn't the free's.
    for event in earlier.into_iter().filter(|event| event.status() == CL_RUNNING) {
        _ = scheduler().wait(CALL, &[event]);
    }
    Ok(())
}

/// Like [`super::svm::view`], for a device allocation alone.
pub fn device_view(context: &Arc<Context>, address: usize) -> Option<(Arc<Memory>, usize)> {
    let (allocation, offset) = context.heap.find(address)?;
    let is_on_device = allocation.unified.as_ref()?.kind == CL_MEM_TYPE_DEVICE_INTEL;
    is_on_device.then(|| (Memory::view_of(context.clone(), allocation), offset))
}
