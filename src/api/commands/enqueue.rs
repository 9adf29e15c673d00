//! What every `clEnqueue*` call shares: its queue, its wait list, and the event that it may hand out.

use crate::api::event::hand_out;
use crate::api::ffi::{Object, put, slice};
use crate::error::{Error, Result, bail, ensure};
use crate::event;
use crate::runtime::{Event, Memory, Queue, engine::scheduler, queue::Task};
use opencl_sys::*;
use smallvec::SmallVec;
use std::sync::Arc;

pub struct Enqueue {
    pub queue: Arc<Queue>,
    pub wait_list: SmallVec<[Arc<event::Event>; 4]>,
    /// Null, or writable during the call.
    event_ret: *mut cl_event,
}

impl Queue {
    /// A memory object of the queue's context.
    pub(in crate::api) fn memory(&self, raw: cl_mem) -> Result<Arc<Memory>> {
        let memory = Memory::from_raw(raw)?;
        self.ensure_context(&memory.context, "memory object")?;
        Ok(memory)
    }

    /// A buffer of the queue's context.
    pub(in crate::api) fn buffer(&self, raw: cl_mem) -> Result<Arc<Memory>> {
        self.memory(raw).and_then(|memory| memory.ensure_buffer().map(|()| memory))
    }
}

impl Enqueue {
    /// # Safety
    /// `wait_list` is null or leads to `count` handles, and `event_ret` is null or writable while `Self` lives.
    pub unsafe fn new(
        queue: Arc<Queue>,
        count: cl_uint,
        wait_list: *const cl_event,
        event_ret: *mut cl_event,
    ) -> Result<Self> {
        let mut call = Self { queue, wait_list: SmallVec::new(), event_ret };
        call.queue.ensure_alive()?;
        crate::api::ffi::ensure_room()?;
        let agree = wait_list.is_null() == (count == 0);
        ensure!(agree, CL_INVALID_EVENT_WAIT_LIST, "the wait list is {wait_list:?} with a count of {count}");
        // SAFETY: as the caller promises.
        for &raw in unsafe { slice(wait_list, count as usize) } {
            let event = Event::from_raw(raw).map_err(|why| Error { code: CL_INVALID_EVENT_WAIT_LIST, ..why })?;
            call.queue.ensure_context(event.context(), "event in the wait list")?;
            call.wait_list.push(event.state.clone());
        }
        Ok(call)
    }

    pub fn can_start(&self) -> bool {
        self.queue.can_start(&self.wait_list)
    }

    pub fn submit(self, command: cl_command_type, task: Task) -> Result<()> {
        self.submit_and_wait(command, task, CL_FALSE)
    }

    /// Waits only where the call is blocking.
    pub fn submit_and_wait(self, command: cl_command_type, task: Task, blocking: cl_bool) -> Result<()> {
        let state = self.queue.enqueue(command, task, &self.wait_list);
        if blocking != CL_FALSE {
            scheduler().wait_or_cancel("a blocking call", &state)?;
            match state.status() {
                CL_COMPLETE => {}
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
                    bail!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event in the wait list failed")
                }
                code => return Err(Error { code, message: "the command failed on the device".into() }),
            }
        }
        if !self.event_ret.is_null() {
            // SAFETY: as the caller of `new` promised.
            unsafe { put(self.event_ret, hand_out(&Event::of_command(self.queue, command, state))) };
        }
        Ok(())
    }
}

/// Makes `clEnqueue*` entry points. Each has a queue before the parameters shown, and a wait list and a place for
/// its event after them, which reach the body as one [`Enqueue`].
macro_rules! enqueue_entry {
    ($(fn $name:ident($call:ident: Enqueue $(, $parameter:ident: $type:ty)* $(,)?) -> Result<$value:tt> $body:block)+) => {
        $crate::api::ffi::entry!($(
            fn $name(
                queue: opencl_sys::cl_command_queue,
                $($parameter: $type,)*
                wait_count: opencl_sys::cl_uint,
                wait_list: *const opencl_sys::cl_event,
                event_ret: *mut opencl_sys::cl_event,
            ) -> Result<$value> {
                let queue = <$crate::runtime::Queue as $crate::api::ffi::Object>::from_raw(queue)?;
                // SAFETY: the caller gives null or a list of that length, and null or a place for the event.
                let $call = unsafe { $crate::api::commands::enqueue::Enqueue::new(queue, wait_count, wait_list, event_ret) }?;
                $body
            }
        )+);
    };
}

pub(in crate::api) use enqueue_entry;
