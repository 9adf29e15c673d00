//! Commands that are recorded once and enqueued many times.
//!
//! The calls that record a command stand beside those that enqueue it.

use super::mutable_dispatch;
use crate::api::commands::{image_transfer, svm, transfer};
use crate::api::extensions::{Extension, Kind, always, functions};
use crate::api::ffi::{Object, Raw, entry, list, object, property_list, unknown_query, version};
use crate::api::{commands::enqueue::Enqueue, commands::record::record_entry};
use crate::error::bail;
use crate::event::Place;
use crate::runtime::{CommandBuffer, Queue, queue::Task};
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[Extension {
    // The calls have changed between versions, so programs check this.
    version: version(0, 9) | 8,
    functions: functions! {
        self: clCreateCommandBufferKHR clRetainCommandBufferKHR clReleaseCommandBufferKHR clFinalizeCommandBufferKHR
            clEnqueueCommandBufferKHR clGetCommandBufferInfoKHR clCommandBarrierWithWaitListKHR;
        transfer: clCommandCopyBufferKHR clCommandCopyBufferRectKHR clCommandFillBufferKHR;
        image_transfer: clCommandCopyImageKHR clCommandCopyImageToBufferKHR clCommandCopyBufferToImageKHR
            clCommandFillImageKHR;
        mutable_dispatch: clCommandNDRangeKernelKHR;
        svm: clCommandSVMMemcpyKHR clCommandSVMMemFillKHR;
    },
    describe: |_, name| match name {
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => Some(crate::runtime::queue::PROPERTIES.into()),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => Some(0u64.into()),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => Some(
            (CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR).into(),
        ),
        _ => None,
    },
    ..Extension::new("cl_khr_command_buffer", Kind::Host, always)
}];

object!(
    CommandBuffer,
    "command buffer",
    CL_INVALID_COMMAND_BUFFER_KHR,
    clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR
);

entry!(
    fn clCreateCommandBufferKHR(
        count: cl_uint,
        queues: *const cl_command_queue,
        properties: *const cl_command_buffer_properties_khr,
    ) -> Result<Raw> {
        // SAFETY: the caller gives null or a list for each.
        let (queues, properties) = unsafe { (list(queues, count, "queues")?, property_list(properties)) };
        let &[queue] = queues else { bail!(CL_INVALID_VALUE, "a command buffer has one queue, and not {count}") };
        let queue = Queue::from_raw(queue)?;
        Ok(CommandBuffer::new(queue, properties, mutable_dispatch::mutability(properties)?).hand_out())
    }

    fn clFinalizeCommandBufferKHR(buffer: cl_command_buffer_khr) -> Result<()> {
        CommandBuffer::from_raw(buffer)?.finalize()
    }

    fn clEnqueueCommandBufferKHR(
        count: cl_uint,
        queues: *mut cl_command_queue,
        buffer: cl_command_buffer_khr,
        wait_count: cl_uint,
        wait_list: *const cl_event,
        event_ret: *mut cl_event,
    ) -> Result<()> {
        let buffer = CommandBuffer::from_raw(buffer)?;
        // SAFETY: the caller gives null or a list of that length.
        let queue = match unsafe { list(queues.cast_const(), count, "queues") }? {
            [] => buffer.queue.clone(),
            &[queue] => Queue::from_raw(queue)?,
            _ => bail!(CL_INVALID_VALUE, "a command buffer has one queue, and not {count}"),
        };
        let task = buffer.task(&queue)?;
        // SAFETY: the caller gives null or a list of that length, and null or a place for the event.
        unsafe { Enqueue::new(queue, wait_count, wait_list, event_ret) }?.submit(CL_COMMAND_COMMAND_BUFFER_KHR, task)
    }

    fn clGetCommandBufferInfoKHR(buffer: cl_command_buffer_khr, name: cl_command_buffer_info_khr) -> Result<Info> {
        let buffer = CommandBuffer::from_raw(buffer)?;
        Ok(match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => 1u32.into(),
            CL_COMMAND_BUFFER_QUEUES_KHR => buffer.queue.as_raw().into(),
            CL_COMMAND_BUFFER_CONTEXT_KHR => buffer.queue.context.as_raw().into(),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => buffer.handle.references().into(),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => buffer.properties[..].into(),
            CL_COMMAND_BUFFER_STATE_KHR => buffer.state().into(),
            _ => return Err(unknown_query(name)),
        })
    }
);

record_entry!(
    fn clCommandBarrierWithWaitListKHR(_queue: &Queue) -> Result<Task> {
        // Vulkan's barriers wait for all earlier commands, so a wait list would save nothing.
        Ok(Task::marker(Place::IN_ORDER))
    }
);
