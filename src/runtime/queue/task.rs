//! A checked command of any kind, which a queue can enqueue or a command buffer record.

use super::{Queue, Subject};
use crate::error::{Result, bail};
use crate::event::{self, HostStep, Place};
use crate::runtime::engine::{Engine, InlineWork, Job};
use crate::runtime::program::Missing;
use std::sync::Arc;

/// A step on the host that can be repeated. It may wait for devices.
type Routine = Arc<dyn Fn() -> Result<()> + Send + Sync>;

/// What a command buffer keeps of a task.
#[expect(clippy::large_enum_variant, reason = "nearly all are work")]
pub enum Action {
    /// Work for the command buffer's own device.
    Device(InlineWork),
    Host(Routine),
}

pub struct Task {
    /// The engine that runs it. `None` stands for the queue's.
    pub(super) engine: Option<Arc<Engine>>,
    pub(super) job: Job,
    /// The step of a job on the host, if a command buffer can repeat it.
    routine: Option<Routine>,
    /// Its place in an out-of-order queue.
    pub place: Place,
    /// Present while pipelines or views that it needs are being made.
    pub(super) prelude: Option<Box<Prelude>>,
    pub(super) subject: Subject,
}

/// What comes before a command, outside its queue's order. The command fails if any of it does.
#[derive(Default)]
pub(super) struct Prelude {
    missing: Vec<Missing>,
    pub compilations: Vec<Arc<event::Event>>,
    /// Runs after the compilations. It has a name for stall reports.
    pub step: Option<(&'static str, HostStep)>,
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
            let compilations = missing
                .iter()
                .filter_map(|it| it.request(&queue.context, &queue.engine).transpose())
                .collect::<Result<_>>()?;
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

    /// Says what it works on, for traces and stall reports.
    pub fn about(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }

    /// A marker or a barrier.
    pub fn marker(place: Place) -> Self {
        Self { place, ..Self::new(Job::Marker) }
    }

    /// What a command buffer on the engine `own` keeps of it. A marker leaves nothing.
    pub fn into_action(self, own: &Arc<Engine>) -> Result<Option<Action>> {
        let other = self.engine.filter(|engine| !Arc::ptr_eq(engine, own));
        let routine = match (self.job, self.routine, other.clone()) {
            (Job::Marker, ..) => return Ok(None),
            (Job::Device { work, .. }, _, None) => return Ok(Some(Action::Device(work))),
            (Job::Device { work, .. }, _, Some(engine)) => Arc::new(move || work.again().run_alone(&engine.gpu)?),
            (_, Some(routine), _) => routine,
            (_, None, _) => bail!(CL_INVALID_OPERATION, "the command can't be recorded"),
        };
        // When a replay fails, the scheduler checks only the replay's own device for a loss.
        let notice = move |why: &_| other.iter().for_each(|engine| engine.notice_loss(why));
        Ok(Some(Action::Host(Arc::new(move || routine().inspect_err(&notice)))))
    }
}
