//! Command queues. A queue is only an order among commands: the scheduler starts each as soon as it may.

mod label;
mod task;

pub use label::{Grid, Subject};
pub use task::{Action, Task};

use super::engine::{Engine, Job, scheduler};
use super::{Context, Device, program::compiler};
use crate::error::{Result, ensure};
use crate::event::{self, Command, Hints, Label, Order, Place};
use crate::handle::Handle;
use opencl_sys::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The properties that every device offers.
pub const PROPERTIES: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub struct Queue {
    pub handle: Handle,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// As the application gave it.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    pub engine: Arc<Engine>,
    order: Order,
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: cl_command_queue_properties,
        hints: Hints,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        let engine = context.engine(&device)?.clone();
        engine.device_queue.backend.add_listener(Arc::<Context>::downgrade(&context));
        let (handle, order, properties) = (Handle::default(), Order::with(hints), properties.into());
        Ok(Arc::new(Self { handle, context, device, property_list, properties, engine, order }))
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// Turns properties on or off for later commands, and gives the former set.
    pub fn change(&self, properties: cl_command_queue_properties, enable: bool) -> cl_command_queue_properties {
        if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.enqueue(CL_COMMAND_BARRIER, Task::marker(Place::IN_ORDER), &[]);
        }
        if enable {
            self.properties.fetch_or(properties, Relaxed)
        } else {
            self.properties.fetch_and(!properties, Relaxed)
        }
    }

    /// Keeps the GPU's clock up where that takes a helper, unless the queue is to save power.
    pub fn note_launch(&self) {
        if let Some(holder) = self.engine.clock_holder.as_ref().filter(|_| !self.order.hints.is_throttled) {
            holder.note_launch(compiler::locate());
        }
    }

    pub fn ensure_context(&self, context: &Arc<Context>, what: &str) -> Result<()> {
        ensure!(Arc::ptr_eq(context, &self.context), CL_INVALID_CONTEXT, "the {what} isn't from the queue's context");
        Ok(())
    }

    pub fn ensure_alive(&self) -> Result<()> {
        self.engine.gpu.ensure_alive()
    }

    /// Whether a command with this wait list would start at once, as things stand.
    pub fn can_start(&self, wait_list: &[Arc<event::Event>]) -> bool {
        self.order.is_clear() && wait_list.iter().all(|event| event.is_finished())
    }

    pub fn enqueue(&self, kind: cl_command_type, task: Task, wait_list: &[Arc<event::Event>]) -> Arc<event::Event> {
        let device_queue = &task.engine.as_ref().unwrap_or(&self.engine).device_queue;
        let label = label::label(kind, task.subject, self.order.id, self.device.number, wait_list);
        let extended = task.prelude.map(|prelude| {
            let Some((name, step)) = prelude.step else { return [wait_list, &prelude.compilations].concat() };
            let (job, order, compilations) = (Job::Slow(step), &Order::none(), &prelude.compilations);
            let command = Command { job, order, place: Place::FREE, wait_list: compilations, is_profiled: false };
            let label = Label { is_hidden: true, ..Label::of(name) };
            [wait_list, &[scheduler().enqueue(device_queue, command, label)]].concat()
        });
        let (wait_list, properties) = (extended.as_deref().unwrap_or(wait_list), self.properties());
        let place = if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0 { Place::IN_ORDER } else { task.place };
        let is_profiled = properties & CL_QUEUE_PROFILING_ENABLE != 0 || !label.span.is_disabled();
        let command = Command { job: task.job, order: &self.order, place, wait_list, is_profiled };
        scheduler().enqueue(device_queue, command, label)
    }

    pub fn flush(&self) -> Result<()> {
        scheduler().flush();
        self.ensure_alive()
    }

    pub fn finish(&self) -> Result<()> {
        scheduler().finish(&self.order)?;
        self.ensure_alive()
    }
}
