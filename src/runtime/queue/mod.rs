//! Command queues. A queue is only an order among commands: the scheduler starts each as soon as it may.

pub mod label;

use super::command::buffer::plan::{Action, Routine};
use super::engine::{Engine, Job, notice_loss, scheduler};
use super::program::compilation::Missing;
use super::{Context, Device};
use crate::error::{Result, bail, ensure};
use crate::event::{self, Command, HostStep, Label, Order, Place};
use crate::handle::Handle;
use label::Subject;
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
    engine: Arc<Engine>,
    order: Order,
}

/// A checked command, ready to be enqueued or recorded.
pub struct Task {
    /// `None` stands for the queue's.
    engine: Option<Arc<Engine>>,
    job: Job,
    /// What a job on the host does, where it can be done again.
    routine: Option<Routine>,
    /// In a queue that is out of order.
    place: Place,
    /// Present while pipelines or views that it needs are being made.
    prelude: Option<Box<Prelude>>,
    subject: Subject,
}

/// What comes before a command, outside its queue's order. The command fails if any of it does.
#[derive(Default)]
struct Prelude {
    missing: Vec<Missing>,
    compilations: Vec<Arc<event::Event>>,
    /// Runs after the compilations. It has a name for stall reports.
    step: Option<(&'static str, HostStep)>,
}

impl Task {
    pub fn new(job: Job) -> Self {
        Self { engine: None, job, routine: None, place: Place::FREE, prelude: None, subject: Subject::Nothing }
    }

    pub fn on(engine: Arc<Engine>, job: Job) -> Self {
        Self { engine: Some(engine), ..Self::new(job) }
    }

    /// A slow step on the host, which a command buffer can have.
    pub fn routine(engine: Arc<Engine>, step: impl Fn() -> Result<()> + Send + Sync + 'static) -> Self {
        let routine: Routine = Arc::new(step);
        Self { routine: Some(routine.clone()), ..Self::on(engine, Job::Slow(Box::new(move || routine()))) }
    }

    /// Has these pipelines compiled for the queue's device, and the command wait for them.
    pub fn needing(mut self, missing: Vec<Missing>, queue: &Queue) -> Result<Self> {
        if !missing.is_empty() {
            let compilations = missing.iter().filter_map(|it| it.request(queue).transpose()).collect::<Result<_>>()?;
            self.prelude = Some(Box::new(Prelude { missing, compilations, step: None }));
        }
        Ok(self)
    }

    /// Has a slow step run first, once the pipelines of [`Self::needing`] are there.
    pub fn after_step(mut self, name: &'static str, step: HostStep) -> Self {
        self.prelude.get_or_insert_default().step = Some((name, step));
        self
    }

    pub fn missing(&self) -> &[Missing] {
        self.prelude.as_ref().map_or(&[], |prelude| &prelude.missing)
    }

    pub fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    /// A marker or a barrier.
    pub fn marker(place: Place) -> Self {
        Self { place, ..Self::new(Job::Marker) }
    }

    pub fn follows_all(&self) -> bool {
        self.place.follows_all
    }

    /// What a command buffer for this engine's device does for it, if anything.
    pub fn into_action(self, own: &Arc<Engine>) -> Result<Option<Action>> {
        let other = self.engine.filter(|engine| !Arc::ptr_eq(engine, own));
        let routine = match (self.job, self.routine, other.clone()) {
            (Job::Marker, ..) => return Ok(None),
            (Job::Device { work, .. }, _, None) => return Ok(Some(Action::Device(work))),
            (Job::Device { work, .. }, _, Some(engine)) => {
                Arc::new(move || work.again().run_alone(&engine.backend.gpu)?)
            }
            (_, Some(routine), _) => routine,
            (_, None, _) => bail!(CL_INVALID_OPERATION, "the command can't be recorded"),
        };
        // The replay belongs to its own device, which is the only one that the scheduler would find to be lost.
        let notice = move |why: &_| other.iter().for_each(|engine| notice_loss(engine, why));
        Ok(Some(Action::Host(Arc::new(move || routine().inspect_err(&notice)))))
    }
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        let engine = context.engine(&device)?.clone();
        engine.backend.inform(&context);
        let (handle, order, properties) = (Handle::default(), Order::default(), properties.into());
        Ok(Arc::new(Self { handle, context, device, property_list, properties, engine, order }))
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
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

    pub fn ensure_context(&self, context: &Arc<Context>, what: &str) -> Result<()> {
        ensure!(Arc::ptr_eq(context, &self.context), CL_INVALID_CONTEXT, "the {what} isn't from the queue's context");
        Ok(())
    }

    pub fn ensure_alive(&self) -> Result<()> {
        self.engine.backend.gpu.ensure_alive()
    }

    /// Whether a command with this wait list would start at once, as things stand.
    pub fn can_start(&self, wait_list: &[Arc<event::Event>]) -> bool {
        self.order.is_clear() && wait_list.iter().all(|event| event.is_finished())
    }

    pub fn enqueue(&self, kind: cl_command_type, task: Task, wait_list: &[Arc<event::Event>]) -> Arc<event::Event> {
        let engine = task.engine.as_ref().unwrap_or(&self.engine);
        let label = label::label(kind, task.subject, self.order.id, self.device.number, wait_list);
        let extended = task.prelude.map(|prelude| {
            let Some((name, step)) = prelude.step else { return [wait_list, &prelude.compilations].concat() };
            let (job, order, compilations) = (Job::Slow(step), &Order::none(), &prelude.compilations);
            let command = Command { job, order, place: Place::FREE, wait_list: compilations, is_profiled: false };
            let label = Label { is_hidden: true, ..Label::of(name) };
            [wait_list, &[scheduler().enqueue(engine, command, label)]].concat()
        });
        let (wait_list, properties) = (extended.as_deref().unwrap_or(wait_list), self.properties());
        let place = if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0 { Place::IN_ORDER } else { task.place };
        let is_profiled = properties & CL_QUEUE_PROFILING_ENABLE != 0 || !label.span.is_disabled();
        let command = Command { job: task.job, order: &self.order, place, wait_list, is_profiled };
        scheduler().enqueue(engine, command, label)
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
