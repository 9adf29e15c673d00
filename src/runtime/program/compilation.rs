//! Compiles a missing pipeline on a worker, so that no call waits for the Vulkan driver's compiler.
//!
//! The command that needs it waits for a hidden event, which stands for the compilation. That event fails if the
//! compilation does, or if it passes the build's time limit.

use super::code::{self, Code};
use super::pipelines::{Slot, State};
use crate::error::{Error, Result};
use crate::event::{Event, Label};
use crate::runtime::Context;
use crate::runtime::engine::{self, Engine, Turn, pipeline_workers, scheduler};
use crate::settings;
use crate::vulkan::Shader;
use opencl_sys::CL_COMPLETE;
use std::sync::{Arc, Weak};
use tracing::field::{Empty, debug};

/// About the fewest words of SPIR-V that lavapipe gets through in a second, when it generates machine code.
const WORDS_PER_SECOND: u64 = 1000;

/// A pipeline that a command needs, and that wasn't there when the command was made.
#[derive(Clone)]
pub struct Missing {
    pub code: Arc<Code>,
    pub slot: Arc<Slot>,
}

/// One attempt to fill a slot.
struct Compilation {
    missing: Missing,
    event: Arc<Event>,
    turn: Turn,
    context: Weak<Context>,
}

impl Missing {
    /// Starts the compilation unless it is under way, and gives its event. Gives `None` if the slot is filled.
    pub fn request(&self, context: &Arc<Context>, engine: &Arc<Engine>) -> Result<Option<Arc<Event>>> {
        let mut state = self.slot.state.lock();
        match &*state {
            _ if self.slot.pipeline().is_some() => return Ok(None),
            State::Compiling(event) => return Ok(Some(event.clone())),
            State::Overdue(error) => return Err(error.clone()),
            State::Idle => {}
        }
        let kernel = Some(self.code.name.clone());
        let label = Label { kernel, is_hidden: true, ..Label::of("the Vulkan driver's compilation of kernel") };
        let event = scheduler().background_event(&engine.device_queue, label);
        *state = State::Compiling(event.clone());
        drop(state);
        let (missing, turn, context) = (self.clone(), Turn::new(engine.clone()), Arc::downgrade(context));
        pipeline_workers::add(Arc::new(Compilation { missing, event: event.clone(), turn, context }));
        Ok(Some(event))
    }

    /// Fills the slot. If no command awaits that, other commands are held up only while cache data is loaded.
    pub(super) fn compile(&self, turn: &Turn, is_awaited: bool) -> Result<()> {
        let (shader, specialisation) = (self.code.shader()?, self.slot.specialisation);
        let (kernel, variant, group, statistics) =
            (&*shader.name, &self.code.variant, debug(specialisation.group_size), Empty);
        let apart = self.code.signature().legend.counters.as_ref().map(|_| "counted");
        let span = tracing::debug_span!(target: "vulcl::build", "pipeline", kernel, program = self.code.program(), variant, apart, group, statistics)
            .entered();
        self.dry_run(shader);
        let (mut cached, mut is_first) = (shader.store.as_ref().and_then(|store| store.load(specialisation)), true);
        let pipeline = loop {
            let create = || shader.create(specialisation, cached.as_deref());
            let (created, is_fit) = if is_first && !is_awaited && cached.is_none() {
                turn.skip(create)
            } else {
                turn.run(is_first, create)
            };
            let (pipeline, data) = created?;
            shader.store.iter().zip(&data).for_each(|(store, data)| store.save(specialisation, data));
            if is_fit {
                break pipeline;
            }
            (cached, is_first) = (data.or(cached), false);
        };
        span.record("statistics", pipeline.machine_code().map(|code| code.summary()));
        self.slot.pipeline.get_or_init(|| pipeline);
        Ok(())
    }

    /// Some drivers compile at the first dispatch, where the time limit can't stop them, so a dry run makes them do it
    /// here. That can double a compilation's time, so only a kernel that might pass the limit gets one.
    fn dry_run(&self, shader: &Shader) {
        let Self { code, slot } = self;
        let (kernel, limit) = (code.signature(), settings::get().build_time_limit());
        if code.device().adapter.description.quirks.compiles_at_first_dispatch
            && kernel.spirv.len() as u64 / WORDS_PER_SECOND >= limit.as_secs()
            && !shader.has_descriptors()
            && let Err(why) = code.device().adapter.dry_run(
                |gpu| code::shader(gpu, kernel, None),
                kernel.push_bytes,
                slot.specialisation,
            )
        {
            tracing::warn!("kernel `{}` is compiled with no time limit: {why}", kernel.name.escape_debug());
        }
    }
}

impl pipeline_workers::Compilation for Compilation {
    fn turn(&self) -> &Turn {
        &self.turn
    }

    fn is_awaited(&self) -> bool {
        true
    }

    fn run(&self) -> Result<()> {
        self.missing.compile(&self.turn, true)
    }

    /// Lets the waiting commands go on or fails them, unless the time limit has failed them already.
    fn conclude(&self, outcome: Result<()>) {
        // A panic leaves the turn held.
        self.turn.end();
        let former = std::mem::replace(&mut *self.missing.slot.state.lock(), State::Idle);
        match (former, outcome) {
            (State::Overdue(_), _) => {}
            (_, Ok(())) => _ = scheduler().set_user_status(&self.event, CL_COMPLETE),
            (_, Err(why)) => self.fail(self.explain(why)),
        }
        self.missing.code.pipelines.trim();
    }

    /// Fails the waiting commands, and later launches of the specialisation until the compilation returns.
    fn abandon(&self, why: Error) {
        let (error, mut state) = (self.explain(why), self.missing.slot.state.lock());
        if matches!(&*state, State::Compiling(event) if Arc::ptr_eq(event, &self.event)) {
            *state = State::Overdue(error.clone());
            drop(state);
            self.turn.end();
            self.fail(error);
        }
    }
}

impl Compilation {
    fn explain(&self, why: Error) -> Error {
        let name = self.missing.code.name.escape_debug();
        Error { message: format!("kernel `{name}` can't be launched: {why}"), ..why }
    }

    fn fail(&self, error: Error) {
        engine::announce(&self.context, error.message.clone());
        self.turn.engine.notice_loss(&error);
        scheduler().set_user_status(&self.event, error.code);
    }
}
