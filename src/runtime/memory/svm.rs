//! Shared virtual memory: OpenCL's rules for the allocations of a context's heap.
//!
//! A command sees an allocation through a temporary [`Memory`], so the commands of buffers serve for it too.

use super::Memory;
use crate::error::{Result, ensure, error};
use crate::runtime::{Context, Device, storage::Wish};
use crate::vulkan::Sharing;
use opencl_sys::*;
use std::sync::Arc;

/// The device that a context's allocations live on.
pub fn home(context: &Context) -> Result<&Arc<Device>> {
    for device in &context.devices {
        if device.adapter.sharing()? > Sharing::None {
            return Ok(device);
        }
    }
    Err(error!(CL_INVALID_OPERATION, "no device of the context has shared virtual memory"))
}

pub fn allocate(context: &Context, flags: cl_svm_mem_flags, size: usize, alignment: usize) -> Result<*mut u8> {
    let device = home(context)?;
    let (offered, access) = (device.adapter.sharing()?, flags & !CL_MEM_SVM_FINE_GRAIN_BUFFER);
    let wanted = if flags == access { Sharing::Coarse } else { Sharing::Fine };
    ensure!(
        [0, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY].contains(&access) && wanted <= offered,
        CL_INVALID_VALUE,
        "{flags:#x} aren't flags that {device} has for shared virtual memory"
    );
    let largest = context.devices.iter().map(|device| device.description().max_buffer_bytes).min().unwrap_or(0);
    ensure!(size > 0 && size as u64 <= largest, CL_INVALID_BUFFER_SIZE, "the size {size} isn't 1 to {largest}");
    context.heap.allocate(size, alignment, Wish { engine: context.engine(device)?, best: offered, least: wanted }, None)
}

/// The context's allocation that an address lies in, as a buffer for one command, and the offset into it.
pub fn view(context: &Arc<Context>, address: usize) -> Option<(Arc<Memory>, usize)> {
    context.heap.find(address).map(|(allocation, offset)| (Memory::view_of(context.clone(), allocation), offset))
}
