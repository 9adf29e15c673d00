//! Kernel launches.

use super::enqueue::enqueue_entry;
use crate::api::ffi::{Object, entry, put, slice};
use crate::error::{Result, bail, ensure};
use crate::runtime::command::launch::{Launch, range::Sizes};
use crate::runtime::{Kernel, Queue};
use opencl_sys::*;
use std::ptr::null;

/// An offset or a size, with `unused` past its dimensions.
///
/// # Safety
/// `values` is null or has a value for each dimension.
pub unsafe fn read_axes(values: *const usize, dimensions: cl_uint, unused: u64) -> Option<[u64; 3]> {
    // SAFETY: as the caller promises.
    let given = unsafe { slice(values, dimensions as usize) };
    (!given.is_empty()).then(|| [0, 1, 2].map(|axis| given.get(axis).map_or(unused, |&value| value as u64)))
}

/// # Safety
/// The offset and the two sizes are each null or have a value for each dimension.
pub unsafe fn read_sizes(dimensions: cl_uint, [offset, global, local]: [*const usize; 3]) -> Result<Sizes> {
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "a range can't have {dimensions} dimensions");
    // SAFETY: as the caller promises.
    let read = |values, unused| unsafe { read_axes(values, dimensions, unused) };
    // Since OpenCL 2.1, a launch without a global size succeeds and does nothing.
    let (offset, global) = (read(offset, 0).unwrap_or([0; 3]), read(global, 1).unwrap_or([0; 3]));
    Ok(Sizes { dimensions, offset, global, local: read(local, 1) })
}

enqueue_entry!(
    fn clEnqueueNDRangeKernel(
        call: Enqueue,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
    ) -> Result<()> {
        let kernel = Kernel::from_raw(kernel)?;
        // SAFETY: the caller gives null or a value for each dimension.
        let task = Launch::single(&call.queue, &kernel, unsafe { read_sizes(dimensions, [offset, global, local]) }?)?;
        call.submit(CL_COMMAND_NDRANGE_KERNEL, task)
    }

    fn clEnqueueTask(call: Enqueue, kernel: cl_kernel) -> Result<()> {
        let sizes = Sizes { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let task = Launch::single(&call.queue, &*Kernel::from_raw(kernel)?, sizes)?;
        call.submit(CL_COMMAND_TASK, task)
    }
);

entry!(
    fn clGetKernelSuggestedLocalWorkSize(
        queue: cl_command_queue,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        suggested: *mut usize,
    ) -> Result<()> {
        let (queue, kernel) = (Queue::from_raw(queue)?, Kernel::from_raw(kernel)?);
        // SAFETY: the caller gives null or a value for each dimension.
        let (_, range) = Launch::check(&queue, &kernel, unsafe { read_sizes(dimensions, [offset, global, null()]) }?)?;
        if let Some(index) = kernel.first_unset() {
            bail!(CL_INVALID_KERNEL_ARGS, "{} was never set", kernel.describe(index));
        }
        ensure!(range.items() > 0, CL_INVALID_GLOBAL_WORK_SIZE, "the range is empty");
        ensure!(!suggested.is_null(), CL_INVALID_VALUE, "there is nowhere to put the answer");
        for (axis, &size) in range.group[..dimensions as usize].iter().enumerate() {
            // SAFETY: the caller gives room for each dimension.
            unsafe { put(suggested.add(axis), size as usize) };
        }
        Ok(())
    }
);
