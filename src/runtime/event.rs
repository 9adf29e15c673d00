//! Event objects. One is made only where the application asks for it; the command itself lives in the event layer.

use super::{Context, Queue, engine::scheduler};
use crate::error::{Result, ensure};
use crate::event::{self, Label};
use crate::handle::Handle;
use crate::sys::float_mode::DefaultFloatMode;
use opencl_sys::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// The status of a user event that nobody can set any more.
const ABANDONED: cl_int = CL_INVALID_EVENT;

pub struct Event {
    pub handle: Handle,
    pub state: Arc<event::Event>,
    pub command: cl_command_type,
    source: Source,
}

enum Source {
    Queue {
        queue: Arc<Queue>,
        /// Whether its queue profiled. A traced command has times in any case, but mustn't show them.
        shows_times: bool,
    },
    User {
        context: Arc<Context>,
        /// Callbacks that are due or running. Each is given the event, and so may still set it.
        pending_callbacks: AtomicU32,
    },
}

impl Event {
    pub fn of_command(queue: Arc<Queue>, command: cl_command_type, state: Arc<event::Event>) -> Arc<Self> {
        let source = Source::Queue { shows_times: queue.properties() & CL_QUEUE_PROFILING_ENABLE != 0, queue };
        Arc::new(Self { handle: Handle::default(), state, command, source })
    }

    pub fn user(context: Arc<Context>) -> Arc<Self> {
        let source = Source::User { context, pending_callbacks: 0.into() };
        let span =
            tracing::debug_span!(target: "vulcl::event", parent: None, "user event", status = tracing::field::Empty);
        let state = scheduler().user_event(Label { span, ..Label::of("user event") });
        Arc::new(Self { handle: Handle::default(), state, command: CL_COMMAND_USER, source })
    }

    /// Only a complete command of a queue that profiles has times.
    pub fn times(&self) -> Option<event::Times> {
        self.state.times().filter(|_| matches!(self.source, Source::Queue { shows_times: true, .. }))
    }

    pub fn queue(&self) -> Option<&Arc<Queue>> {
        match &self.source {
            Source::Queue { queue, .. } => Some(queue),
            Source::User { .. } => None,
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        match &self.source {
            Source::Queue { queue, .. } => &queue.context,
            Source::User { context, .. } => context,
        }
    }

    pub fn set_status(&self, status: cl_int) -> Result<()> {
        ensure!(self.queue().is_none(), CL_INVALID_EVENT, "the event isn't a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status {status} is neither CL_COMPLETE nor an error");
        ensure!(scheduler().set_user_status(&self.state, status), CL_INVALID_OPERATION, "the event was already set");
        Ok(())
    }

    pub fn on_status(
        self: Arc<Self>,
        status: cl_int,
        callback: impl FnOnce(&Arc<Self>, cl_int) + Send + 'static,
    ) -> Result<()> {
        ensure!(
            [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE].contains(&status),
            CL_INVALID_VALUE,
            "the status {status} isn't CL_SUBMITTED, CL_RUNNING or CL_COMPLETE"
        );
        if let Some(pending) = self.counter_for(status) {
            pending.fetch_add(1, SeqCst);
        }
        let state = self.state.clone();
        scheduler().on_status(&state, status, move |reached| {
            let span = tracing::debug_span!(target: "vulcl::event", "callback", status = reached).entered();
            span.follows_from(&self.state.label.span);
            let float_mode = DefaultFloatMode::enter();
            callback(&self, reached);
            drop(float_mode);
            if let Some(pending) = self.counter_for(status) {
                pending.fetch_sub(1, SeqCst);
                self.fail_if_abandoned();
            }
        });
        Ok(())
    }

    /// An unset user event is `CL_SUBMITTED`, so only callbacks for that status can run before it is set.
    fn counter_for(&self, status: cl_int) -> Option<&AtomicU32> {
        match &self.source {
            Source::User { pending_callbacks, .. } if status == CL_SUBMITTED => Some(pending_callbacks),
            _ => None,
        }
    }

    /// Fails an unset user event that nobody can set any more, so that nothing waits for it for ever.
    pub fn fail_if_abandoned(&self) {
        if self.counter_for(CL_SUBMITTED).is_some_and(|pending| pending.load(SeqCst) == 0)
            && self.handle.references() == 0
            && scheduler().set_user_status(&self.state, ABANDONED)
        {
            tracing::warn!("user event {:?} was released without being set, so what waits for it fails", self.handle);
        }
    }
}
