//! Kernel launches.

use super::{enqueue::enqueue_entry, record::recordable_entry};
use crate::api::ffi::{Object, entry, put, slice};
use crate::error::{Result, bail, ensure};
use crate::runtime::command::launch::Launch;
use crate::runtime::command::launch::range::NdRange;
use crate::runtime::{Kernel, Queue, program::Code, program::kernel::Value, queue::Task};
use opencl_sys::*;
use std::{ptr::null, sync::Arc};

/// The kernel's code for the queue's device, and the checked range.
///
/// # Safety
/// The offset and the two sizes are each null or have a value for each dimension.
unsafe fn plan<'a>(
    queue: &Queue,
    kernel: &'a Kernel,
    dimensions: cl_uint,
    [offset, global, local]: [*const usize; 3],
) -> Result<(&'a Arc<Code>, NdRange)> {
    queue.ensure_context(kernel.context(), "kernel")?;
    let code = kernel.code(&queue.device)?;
    ensure!((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION, "a range can't have {dimensions} dimensions");
    let read = |values: *const usize, unused: u64| {
        // SAFETY: as the caller promises.
        let given = unsafe { slice(values, dimensions as usize) };
        (!given.is_empty()).then(|| [0, 1, 2].map(|axis| given.get(axis).map_or(unused, |&value| value as u64)))
    };
    // Since OpenCL 2.1, a launch without a global size succeeds and does nothing.
    let (offset, global) = (read(offset, 0).unwrap_or([0; 3]), read(global, 1).unwrap_or([0; 3]));
    Ok((code, NdRange::new(queue.device.description(), code.signature(), dimensions, offset, global, read(local, 1))?))
}

/// # Safety
/// As for [`plan`].
unsafe fn launch(queue: &Queue, kernel: cl_kernel, dimensions: cl_uint, sizes: [*const usize; 3]) -> Result<Task> {
    let kernel = Kernel::from_raw(kernel)?;
    // SAFETY: as the caller promises.
    let (code, range) = unsafe { plan(queue, &kernel, dimensions, sizes) }?;
    Launch::task(queue, &kernel, code, range, !sizes[2].is_null())
}

recordable_entry!(
    #[command(CL_COMMAND_NDRANGE_KERNEL, clCommandNDRangeKernelKHR)]
    fn clEnqueueNDRangeKernel(
        queue: &Queue,
        kernel: cl_kernel,
        dimensions: cl_uint,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
    ) -> Result<Task> {
        // SAFETY: the caller gives null or a value for each dimension.
        unsafe { launch(queue, kernel, dimensions, [offset, global, local]) }
    }
);

enqueue_entry!(
    fn clEnqueueTask(call: Enqueue, kernel: cl_kernel) -> Result<()> {
        // SAFETY: each size has its one value.
        let task = unsafe { launch(&call.queue, kernel, 1, [null(), &1, &1]) }?;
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
        let (_, range) = unsafe { plan(&queue, &kernel, dimensions, [offset, global, null()]) }?;
        let unset = kernel.values.lock().iter().position(|value| matches!(value, Value::Unset));
        if let Some(index) = unset {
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
