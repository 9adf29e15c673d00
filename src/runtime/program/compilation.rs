//! A kernel's pipelines, which other threads compile so that no call waits for the Vulkan driver's compiler.
//!
//! A command that needs a new pipeline lists a hidden event, which stands for the compilation. That event fails if the
//! compilation does, or if it passes the build's time limit.

pub use crate::runtime::engine::pipeline_workers::{abandoned_threads, start_threads};

use super::code::{self, Code};
use crate::error::{Error, Result};
use crate::event::{Event, Label};
use crate::runtime::engine::{self, Engine, scheduler};
use crate::runtime::engine::{pipeline_workers, turn::Turn};
use crate::runtime::{Context, Queue};
use crate::settings;
use crate::vulkan::{Adapter, Pipeline, Variant};
use opencl_sys::CL_COMPLETE;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock, Weak};
use tracing::field::{Empty, debug};

/// A program that sweeps over group sizes mustn't fill memory with pipelines.
const KEPT_VARIANTS: usize = 256;
/// About the fewest words of SPIR-V that lavapipe gets through in a second, when it generates machine code.
const WORDS_PER_SECOND: u64 = 1000;

/// The variants that a kernel has been launched with, the most recently used first.
#[derive(Default)]
pub struct Variants(Mutex<Vec<(Variant, Arc<Slot>)>>);

/// The place of one variant's pipeline. Commands hold it, so the pipeline lasts until they have run.
pub struct Slot {
    variant: Variant,
    pipeline: OnceLock<Pipeline>,
    state: Mutex<State>,
}

enum State {
    /// No compilation is under way. One that failed is tried again by the next launch.
    Idle,
    Compiling(Arc<Event>),
    /// Its compilation has passed the time limit, and hasn't returned.
    Overdue(Error),
}

/// A pipeline that a command needs, and that wasn't there when the command was made.
#[derive(Clone)]
pub struct Missing {
    pub code: Arc<Code>,
    pub slot: Arc<Slot>,
}

/// One attempt to fill a slot.
pub struct Compilation {
    missing: Missing,
    event: Arc<Event>,
    engine: Arc<Engine>,
    adapter: &'static Adapter,
    pub turn: Turn,
    context: Weak<Context>,
}

impl Variants {
    pub fn slot(&self, variant: Variant) -> Arc<Slot> {
        let mut slots = self.0.lock();
        let index = slots.iter().position(|(known, _)| *known == variant).unwrap_or_else(|| {
            slots.push((variant, Arc::new(Slot { variant, pipeline: OnceLock::new(), state: State::Idle.into() })));
            slots.len() - 1
        });
        slots[..=index].rotate_right(1);
        slots[0].1.clone()
    }

    /// Only workers do this, since destroying a pipeline may wait for the device.
    fn trim(&self) {
        let mut slots = self.0.lock();
        let surplus = KEPT_VARIANTS.min(slots.len())..;
        let evicted: Vec<_> =
            slots.extract_if(surplus, |(_, slot)| matches!(*slot.state.lock(), State::Idle)).collect();
        drop((slots, evicted));
    }
}

impl Slot {
    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.get()
    }
}

impl Missing {
    /// Sees to it that the pipeline is being compiled, and gives the event to wait for, unless it is there by now.
    pub fn request(&self, queue: &Queue) -> Result<Option<Arc<Event>>> {
        let mut state = self.slot.state.lock();
        match &*state {
            _ if self.slot.pipeline().is_some() => return Ok(None),
            State::Compiling(event) => return Ok(Some(event.clone())),
            State::Overdue(error) => return Err(error.clone()),
            State::Idle => {}
        }
        let kernel = Some(self.code.shader.name.clone());
        let label = Label { kernel, is_hidden: true, ..Label::of("the Vulkan driver's compilation of kernel") };
        let event = scheduler().background_event(queue.engine(), label);
        *state = State::Compiling(event.clone());
        drop(state);
        pipeline_workers::add(Compilation {
            missing: self.clone(),
            event: event.clone(),
            engine: queue.engine().clone(),
            adapter: queue.device.adapter,
            turn: Turn::default(),
            context: Arc::downgrade(&queue.context),
        });
        Ok(Some(event))
    }
}

impl Compilation {
    /// Fills the slot. It may never return.
    pub fn run(&self) -> Result<()> {
        let Missing { code, slot } = &self.missing;
        let (shader, variant) = (&code.shader, slot.variant);
        let (kernel, group, statistics) = (&*shader.name, debug(variant.group_size), Empty);
        let span = tracing::debug_span!(target: "vulcl::build", "pipeline", kernel, group, statistics).entered();
        self.rehearse();
        let (mut cached, mut is_first) = (shader.store.as_ref().and_then(|store| store.load(variant)), true);
        let pipeline = loop {
            let (created, is_fit) = self.turn.run(&self.engine, is_first, || shader.create(variant, cached.as_deref()));
            let (pipeline, data) = created?;
            shader.store.iter().zip(&data).for_each(|(store, data)| store.save(variant, data));
            if is_fit {
                break pipeline;
            }
            (cached, is_first) = (data.or(cached), false);
        };
        span.record("statistics", pipeline.statistics());
        slot.pipeline.get_or_init(|| pipeline);
        Ok(())
    }

    /// A rehearsal can double the time of a compilation, so only one that might pass the time limit gets it.
    fn rehearse(&self) {
        let Missing { code, slot } = &self.missing;
        let (kernel, limit) = (code.signature(), settings::get().build_time_limit());
        if self.adapter.compiles_at_first_dispatch()
            && kernel.spirv.len() as u64 / WORDS_PER_SECOND >= limit.as_secs()
            && !code.shader.has_descriptors()
            && let Err(why) =
                self.adapter.dry_run(|gpu| code::shader(gpu, kernel, None), kernel.push_bytes, slot.variant)
        {
            tracing::warn!("kernel `{}` is compiled with no time limit: {why}", kernel.name.escape_debug());
        }
    }

    /// The batch that the Vulkan driver may be waiting for instead of compiling.
    pub fn awaited_batch(&self) -> Option<u64> {
        let gpu = &self.engine.backend.gpu;
        gpu.description.pipelines_wait_for_batches.then(|| gpu.queue().running_batch())?
    }

    /// Lets the waiting commands go on or fails them, unless the time limit has failed them already.
    pub fn conclude(&self, outcome: Result<()>) {
        // A panic leaves the turn held.
        self.turn.end();
        let former = std::mem::replace(&mut *self.missing.slot.state.lock(), State::Idle);
        match (former, outcome) {
            (State::Overdue(_), _) => {}
            (_, Ok(())) => _ = scheduler().set_user_status(&self.event, CL_COMPLETE),
            (_, Err(why)) => self.fail(self.explain(why)),
        }
        self.missing.code.variants.trim();
    }

    /// Fails the waiting commands, and later launches of the variant until the compilation returns.
    pub fn abandon(&self, why: Error) {
        let (error, mut state) = (self.explain(why), self.missing.slot.state.lock());
        if matches!(&*state, State::Compiling(event) if Arc::ptr_eq(event, &self.event)) {
            *state = State::Overdue(error.clone());
            drop(state);
            self.turn.end();
            self.fail(error);
        }
    }

    fn explain(&self, why: Error) -> Error {
        let name = self.missing.code.shader.name.escape_debug();
        Error { message: format!("kernel `{name}` can't be launched: {why}"), ..why }
    }

    fn fail(&self, error: Error) {
        engine::announce(&self.context, error.message.clone());
        engine::notice_loss(&self.engine, &error);
        scheduler().set_user_status(&self.event, error.code);
    }
}
