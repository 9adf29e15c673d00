//! Command queues, markers and barriers.

use super::commands::enqueue::{Enqueue, enqueue_entry};
use super::ffi::{Object, Raw, entry, named_properties, object, property_list, put, unknown_query};
use crate::error::{Error, Result, bail, ensure};
use crate::event::{Hints, Place, Priority};
use crate::runtime::queue::{PROPERTIES, Task};
use crate::runtime::{Context, Device, Queue};
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

object!(Queue, "command queue", CL_INVALID_COMMAND_QUEUE, clRetainCommandQueue, clReleaseCommandQueue);

fn check_properties(properties: cl_command_queue_properties) -> Result<()> {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let known = if properties & on_device == on_device { on_device | CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
    ensure!(properties & !(PROPERTIES | known) == 0, CL_INVALID_VALUE, "{properties:#x} aren't queue properties");
    ensure!(properties & !PROPERTIES == 0, CL_INVALID_QUEUE_PROPERTIES, "the device has no device-side queues");
    Ok(())
}

/// What a property list asks for.
fn read_properties(list: &[cl_queue_properties]) -> Result<(cl_command_queue_properties, Hints)> {
    let names = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into(), CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR];
    let [bits, size, priority, throttle] = named_properties(list, names, "queue")?;
    let bits = bits.unwrap_or(0);
    ensure!(size.is_none() || bits & CL_QUEUE_ON_DEVICE != 0, CL_INVALID_VALUE, "only a device-side queue has a size");
    Ok((bits, read_hints(priority, throttle)?))
}

/// Takes the values of the two properties, where they are given.
fn read_hints(priority: Option<cl_queue_properties>, throttle: Option<cl_queue_properties>) -> Result<Hints> {
    let priority = match priority.map(cl_uint::try_from) {
        Some(Ok(CL_QUEUE_PRIORITY_HIGH_KHR)) => Priority::High,
        Some(Ok(CL_QUEUE_PRIORITY_MED_KHR)) | None => Priority::Medium,
        Some(Ok(CL_QUEUE_PRIORITY_LOW_KHR)) => Priority::Low,
        Some(_) => bail!(CL_INVALID_VALUE, "the queue's priority isn't high, medium or low"),
    };
    let is_throttled = match throttle.map(cl_uint::try_from) {
        Some(Ok(CL_QUEUE_THROTTLE_HIGH_KHR | CL_QUEUE_THROTTLE_MED_KHR)) | None => false,
        Some(Ok(CL_QUEUE_THROTTLE_LOW_KHR)) => true,
        Some(_) => bail!(CL_INVALID_VALUE, "the queue's throttle isn't high, medium or low"),
    };
    Ok(Hints { priority, is_throttled })
}

entry!(
    fn clCreateCommandQueue(
        context: cl_context,
        device: cl_device_id,
        properties: cl_command_queue_properties,
    ) -> Result<Raw> {
        let (context, device) = (Context::from_raw(context)?, Device::from_raw(device)?);
        check_properties(properties)?;
        Ok(Queue::new(context, device, properties, Hints::default(), Vec::new())?.hand_out())
    }

    fn clCreateCommandQueueWithProperties(
        context: cl_context,
        device: cl_device_id,
        list: *const cl_queue_properties,
    ) -> Result<Raw> {
        let (context, device) = (Context::from_raw(context)?, Device::from_raw(device)?);
        // SAFETY: the caller gives null or a property list.
        let list = unsafe { property_list(list) };
        let (properties, hints) = read_properties(list)?;
        check_properties(properties)?;
        Ok(Queue::new(context, device, properties, hints, list.to_vec())?.hand_out())
    }

    fn clGetCommandQueueInfo(queue: cl_command_queue, name: cl_command_queue_info) -> Result<Info> {
        let queue = Queue::from_raw(queue)?;
        Ok(match name {
            CL_QUEUE_CONTEXT => queue.context.as_raw().into(),
            CL_QUEUE_DEVICE => queue.device.as_raw().into(),
            CL_QUEUE_REFERENCE_COUNT => queue.handle.references().into(),
            CL_QUEUE_PROPERTIES => queue.properties().into(),
            CL_QUEUE_PROPERTIES_ARRAY => queue.property_list[..].into(),
            CL_QUEUE_DEVICE_DEFAULT => null_mut::<c_void>().into(),
            CL_QUEUE_SIZE => bail!(CL_INVALID_COMMAND_QUEUE, "only a device-side queue has a size"),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clSetCommandQueueProperty(
        queue: cl_command_queue,
        properties: cl_command_queue_properties,
        enable: cl_bool,
        former: *mut cl_command_queue_properties,
    ) -> Result<()> {
        let queue = Queue::from_raw(queue)?;
        check_properties(properties)?;
        // SAFETY: the caller gives null or a place for the properties.
        unsafe { put(former, queue.change(properties, enable != CL_FALSE)) };
        Ok(())
    }

    fn clFlush(queue: cl_command_queue) -> Result<()> {
        Queue::from_raw(queue)?.flush()
    }

    fn clFinish(queue: cl_command_queue) -> Result<()> {
        Queue::from_raw(queue)?.finish()
    }

    fn clEnqueueMarker(queue: cl_command_queue, event_ret: *mut cl_event) -> Result<()> {
        // SAFETY: the caller gives null or a place for the event.
        let call = unsafe { Enqueue::new(Queue::from_raw(queue)?, 0, null(), event_ret) }?;
        ensure!(!event_ret.is_null(), CL_INVALID_VALUE, "there is nowhere to put the marker's event");
        call.synchronise(CL_COMMAND_MARKER)
    }

    fn clEnqueueBarrier(queue: cl_command_queue) -> Result<()> {
        // SAFETY: both pointers are null.
        unsafe { Enqueue::new(Queue::from_raw(queue)?, 0, null(), null_mut()) }?.synchronise(CL_COMMAND_BARRIER)
    }

    fn clEnqueueWaitForEvents(queue: cl_command_queue, count: cl_uint, events: *const cl_event) -> Result<()> {
        Queue::from_raw(queue)?;
        ensure!(count > 0 && !events.is_null(), CL_INVALID_VALUE, "there is no event to wait for");
        // SAFETY: the caller gives a list of that length.
        match unsafe { Enqueue::new(Queue::from_raw(queue)?, count, events, null_mut()) } {
            Err(why) if why.code == CL_INVALID_EVENT_WAIT_LIST => Err(Error { code: CL_INVALID_EVENT, ..why }),
            call => call?.synchronise(CL_COMMAND_BARRIER),
        }
    }
);

enqueue_entry!(
    fn clEnqueueMarkerWithWaitList(call: Enqueue) -> Result<()> {
        call.synchronise(CL_COMMAND_MARKER)
    }

    fn clEnqueueBarrierWithWaitList(call: Enqueue) -> Result<()> {
        call.synchronise(CL_COMMAND_BARRIER)
    }
);

impl Enqueue {
    /// Enqueues a marker or a barrier. Without a wait list, it waits for all earlier commands.
    fn synchronise(self, command: cl_command_type) -> Result<()> {
        let place = Place { follows_all: self.wait_list.is_empty(), precedes_all: command == CL_COMMAND_BARRIER };
        self.submit(command, Task::marker(place))
    }
}
