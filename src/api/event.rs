//! Events, user events, callbacks and profiling.

use super::ffi::{Object, Raw, entry, object, slice, unknown_query};
use crate::error::{bail, ensure, error};
use crate::runtime::{Context, Event, engine::scheduler};
use opencl_sys::*;
use smallvec::SmallVec;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::{ffi::c_void, sync::Arc};

object!(Event, "event", CL_INVALID_EVENT, clRetainEvent, clReleaseEvent, Event::fail_if_abandoned);

/// Also tells the event layer the handle, by which stall reports name the event.
pub fn hand_out(event: &Arc<Event>) -> Raw {
    let raw = event.hand_out();
    event.state.set_handle(raw.addr());
    raw
}

entry!(
    fn clCreateUserEvent(context: cl_context) -> Result<Raw> {
        Ok(hand_out(&Event::user(Context::from_raw(context)?)))
    }

    fn clSetUserEventStatus(event: cl_event, status: cl_int) -> Result<()> {
        Event::from_raw(event)?.set_status(status)
    }

    fn clWaitForEvents(count: cl_uint, events: *const cl_event) -> Result<()> {
        // SAFETY: the caller gives null or a list of that length.
        let events = unsafe { slice(events, count as usize) };
        let Some(&first) = events.first() else { bail!(CL_INVALID_VALUE, "there is no event to wait for") };
        let (first, mut states) = (Event::from_raw(first)?, SmallVec::<[_; 4]>::new());
        for &event in events {
            let event = Event::from_raw(event)?;
            ensure!(Arc::ptr_eq(event.context(), first.context()), CL_INVALID_CONTEXT, "the events' contexts differ");
            states.push(event.state.clone());
        }
        scheduler().wait("clWaitForEvents", &states)?;
        if let Some(index) = states.iter().position(|state| state.has_failed()) {
            let status = states[index].status();
            bail!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "event {index} of the list failed with {status}");
        }
        Ok(())
    }

    fn clSetEventCallback(
        event: cl_event,
        status: cl_int,
        callback: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
        data: *mut c_void,
    ) -> Result<()> {
        let (event, data) = (Event::from_raw(event)?, data.expose_provenance());
        let callback = callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))?;
        event.on_status(status, move |event, status| {
            // SAFETY: the caller gives a function that any thread may call with its data.
            unsafe { callback(event.as_raw(), status, with_exposed_provenance_mut(data)) }
        })
    }

    fn clGetEventInfo(event: cl_event, name: cl_event_info) -> Result<Info> {
        let event = Event::from_raw(event)?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => event.queue().map_or(null_mut(), Object::as_raw).into(),
            CL_EVENT_CONTEXT => event.context().as_raw().into(),
            CL_EVENT_COMMAND_TYPE => event.command.into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => event.state.status().into(),
            CL_EVENT_REFERENCE_COUNT => event.handle.references().into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clGetEventProfilingInfo(event: cl_event, name: cl_profiling_info) -> Result<Info> {
        let times = Event::from_raw(event)?.times().ok_or_else(|| {
            error!(CL_PROFILING_INFO_NOT_AVAILABLE, "the event isn't a complete command of a queue that profiles")
        })?;
        Ok(match name {
            CL_PROFILING_COMMAND_QUEUED => times.queued.into(),
            CL_PROFILING_COMMAND_SUBMIT => times.submitted.into(),
            CL_PROFILING_COMMAND_START => times.started.into(),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => times.ended.into(),
            _ => return Err(unknown_query(name)),
        })
    }
);
