//! A kernel launch. [`Launch::task`] runs in the enqueue, and `dispatch` records the launch when it is submitted.
//!
//! `range` checks the index space, and `arguments` takes the kernel's arguments. `facts` decides between the usual variant
//! and the general one, `pipelines` finds that variant's, and `variant` may move on to a tuned one.
//! The other parts are present only in the launches that need them.

mod arguments;
mod bindings;
mod dispatch;
mod facts;
mod findings;
mod guards;
mod images;
mod instruments;
mod pipelines;
pub mod preview;
pub mod printf;
pub mod range;
mod replicas;
mod slices;
mod variant;
mod workspace;

use crate::error::Result;
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::engine::{Job, Work};
use crate::runtime::queue::{Queue, Subject, Task};
use crate::runtime::{Kernel, context::Hold, program::Code, program::Tuned};
use crate::settings;
use crate::vulkan::{Batch, View};
use arguments::{Arguments, Extents};
use bindings::StrayFlag;
use guards::Guard;
use instruments::Instruments;
use pipelines::Pipelines;
use printf::Output;
use range::{NdRange, Sizes};
use replicas::Replicas;
use slices::Slices;
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};
use vulcl_interface::{Facts, Hidden};
use workspace::Workspace;

/// The work-items that a GPU gets through in about the time of the smallest launch.
const ITEMS_PER_COST: u64 = 1 << 20;

pub struct Launch {
    /// The usual variant or the general one.
    base: Arc<Code>,
    /// The variant that it runs: that one, or later the tuned one.
    code: Arc<Code>,
    tuned: OnceLock<Arc<Tuned>>,
    range: NdRange,
    pipelines: Pipelines,
    arguments: Arguments,
    /// Keeps all the context's memory, where the kernel may reach more than its arguments.
    _hold: Option<Hold>,
    /// Present where the kernel has large private arrays.
    workspace: Option<Workspace>,
    /// Present where the kernel prints.
    output: Option<Box<Output>>,
    /// Present once a kernel with checks or a time limit has been recorded.
    guard: Option<Box<Guard>>,
    /// Present once a kernel has been recorded that may find a pointer which the device can't follow.
    stray: Option<Box<StrayFlag>>,
    /// Present where the kernel looks for races, or counts what it does.
    instruments: Option<Box<Instruments>>,
    /// Launches of one class do the same work. It is 0 unless counters are on.
    class: u64,
    /// Present where submissions must stay short.
    slices: Option<Box<Slices>>,
}

impl Launch {
    /// The kernel's general variant for the queue's device, and the checked range.
    pub fn check<'a>(queue: &Queue, kernel: &'a Kernel, sizes: Sizes) -> Result<(&'a Arc<Code>, NdRange)> {
        queue.ensure_context(kernel.context(), "kernel")?;
        let code = kernel.code(&queue.device)?;
        Ok((code, sizes.check(queue.device.description(), code.signature())?))
    }

    /// Takes the kernel's arguments as they are now, and has any missing pipeline compiled.
    pub fn task(queue: &Queue, kernel: &Kernel, sizes: Sizes) -> Result<Task> {
        Self::make(queue, kernel, sizes, false)
    }

    /// The same for a launch that runs only once, and so may be among those that are counted.
    pub fn single(queue: &Queue, kernel: &Kernel, sizes: Sizes) -> Result<Task> {
        Self::make(queue, kernel, sizes, settings::get().counts())
    }

    fn make(queue: &Queue, kernel: &Kernel, sizes: Sizes, is_sampled: bool) -> Result<Task> {
        let (general, range) = Self::check(queue, kernel, sizes)?;
        let (device, mut extents, mut replicas) = (queue.device.description(), Extents::new(), Replicas::default());
        let mut arguments = Arguments::take(queue, kernel, general.signature(), &range, &mut extents, &mut replicas)?;
        let is_sampled = is_sampled && range.items() > 0;
        let class = if is_sampled { instruments::class(general.signature(), &arguments.block, &range) } else { 0 };
        let counted = is_sampled.then(|| general.sample(kernel.program(), class)).flatten();
        let code = general.usual.as_ref().filter(|_| arguments.facts == Facts::USUAL).unwrap_or(general);
        let code = counted.unwrap_or(code);
        let signature = code.signature();
        arguments.lay_out_for(code, general);
        arguments.local_bytes =
            guards::place_rendezvous(signature, &mut arguments.block, arguments.local_bytes, device.local_bytes);
        let range = if sizes.local.is_some() { range } else { range.regrouped(device, signature) };
        let (subject, range) = (Subject::Kernel(code.name.clone(), range.grid()), range.coarsened(signature));
        if range.items() == 0 {
            return Ok(Task::new(Job::Marker).about(subject));
        }
        queue.note_launch();
        let mut launch = Self {
            base: code.clone(),
            code: code.clone(),
            tuned: OnceLock::new(),
            range,
            _hold: arguments.is_indirect.then(|| Hold::new(&queue.context)).flatten(),
            workspace: Workspace::of(code, &range)?,
            output: signature.hidden_offset(Hidden::Printf).map(|_| Output::new(Arc::downgrade(&queue.context))),
            guard: None,
            stray: None,
            instruments: Instruments::of(code, &extents, &range, class),
            class,
            slices: Slices::of(device, signature, &arguments.block, &range),
            pipelines: pipelines::choose(code, &range, &arguments),
            arguments,
        };
        if let Some(tuned) = launch.note(&queue.engine) {
            launch.expect(tuned);
            launch.take_tuned();
        }
        let missing = pipelines::missing(code, &launch.pipelines);
        // The copy holds the memory objects while their views are made, even if the launch fails meanwhile.
        let viewer = launch.lacks_views().then(|| launch.unused_copy());
        let task = match replicas.is_empty() {
            true => Task::new(launch.into_job()),
            false => Task::routine(queue.engine.clone(), move || replicas.run(launch.unused_copy())),
        };
        let mut task = task.about(subject).needing(missing, queue)?;
        if let Some(viewer) = viewer {
            task = task.after_step("the making of its images' views", Box::new(move || viewer.make_views()));
        }
        Ok(task)
    }

    /// Whether recording it could wait for the device. After [`Self::make_views`] it can't.
    pub fn lacks_views(&self) -> bool {
        !self.arguments.images.iter().flat_map(|images| &images.views).all(View::is_made)
    }

    pub fn make_views(&self) -> Result<()> {
        self.arguments.images.iter().flat_map(|images| &images.views).try_for_each(View::make)
    }

    pub fn is_indirect(&self) -> bool {
        self.arguments.is_indirect
    }

    /// The same launch, as it was before it ran. It relies on this one's hold.
    fn unused_copy(&self) -> Self {
        Self {
            base: self.base.clone(),
            code: self.code.clone(),
            tuned: self.tuned.clone(),
            range: self.range,
            pipelines: self.pipelines.clone(),
            arguments: self.arguments.clone(),
            _hold: None,
            workspace: self.workspace.clone(),
            output: self.output.as_ref().map(|output| output.again()),
            guard: None,
            stray: None,
            instruments: self.instruments.as_ref().map(|instruments| instruments.again()),
            class: self.class,
            slices: self.slices.as_ref().map(|slices| slices.again()),
        }
    }

    fn is_guarded(&self) -> bool {
        self.code.signature().hidden_offset(Hidden::Control).is_some()
    }
}

/// Whether another slice follows the present one.
fn goes_on(slices: &Option<Box<Slices>>) -> bool {
    slices.as_ref().is_some_and(|slices| slices.goes_on())
}

impl Work for Launch {
    fn record(&mut self, batch: &mut Batch) -> Result<()> {
        self.take_tuned();
        self.prepare(batch)?;
        self.arguments.images.iter().for_each(|images| images.fill(batch));
        self.dispatch(batch)?;
        if let Some(instruments) = self.instruments.as_mut().filter(|_| !goes_on(&self.slices)) {
            instruments.collect(batch)?;
        }
        self.arguments.images.iter().for_each(|images| images.write_back(batch));
        Ok(())
    }

    fn cost(&self) -> usize {
        // Each launch that prints takes a large buffer, so a batch has few. Shadow memory may be far larger.
        let printing = if self.output.is_some() { BATCH_WEIGHT / 4 } else { 0 };
        let least = if self.instruments.is_some() { BATCH_WEIGHT } else { printing };
        (self.range.items() / ITEMS_PER_COST).max(least.into()) as usize
    }

    fn again(&self) -> Box<dyn Work> {
        Box::new(self.unused_copy())
    }

    fn finish(&mut self, batch: &Batch) -> Result<()> {
        let goes_on = goes_on(&self.slices);
        self.instruments.iter_mut().try_for_each(|instruments| instruments.finish(batch))?;
        self.output.iter_mut().try_for_each(|output| output.print(batch, &self.code))?;
        let (signature, block) = (self.code.signature(), &self.arguments.block);
        let verdict = self.guard.as_ref().map_or(Ok(()), |guard| guard.verdict(batch, signature, block, goes_on));
        let verdict = verdict.and_then(|()| self.stray.as_ref().map_or(Ok(()), |flag| flag.verdict(batch, signature)));
        if !goes_on || verdict.is_err() {
            self.output.iter().for_each(|output| output.report_loss(&self.code));
        }
        verdict
    }

    /// Some launches may fail as they run, and commands that wait for one mustn't start before that is known.
    fn ends_on_host(&self) -> bool {
        self.output.is_some()
            || self.is_guarded()
            || self.instruments.is_some()
            || StrayFlag::is_used_by(self.code.signature())
    }

    fn kernels(&self) -> SmallVec<[&str; 1]> {
        [&*self.code.name].into()
    }

    fn describe(&self, span: &tracing::Span) {
        let firsts = self.pipelines.iter().filter(|slot| slot.is_first_run()).count();
        let apart = if self.code.signature().legend.counters.is_some() {
            Some("counted")
        } else {
            (firsts > 0).then_some("first")
        };
        let [class, items] = [self.class, self.range.items()].map(|number| (self.class != 0).then_some(number));
        tracing::record_all!(span, variant = &*self.code.variant, program = self.code.program(), apart, class, items);
    }

    fn portion(&mut self) -> Option<Portion> {
        Some(self.slices.as_mut()?.advance(&self.base.costs))
    }

    fn note_time(&mut self, times: Option<(u64, u64)>, _all: &[u64], batch_ns: u64) -> Option<(u64, u64)> {
        self.slices.as_mut().map_or(times, |slices| slices.note(&self.base.costs, times, batch_ns))
    }

    fn expected_time(&self, _budget: u64) -> Option<u64> {
        self.slices.as_ref()?.expected(&self.base.costs)
    }

    fn forget_time(&self) {
        self.slices.iter().for_each(|slices| self.base.costs.forget(slices.class));
    }
}
