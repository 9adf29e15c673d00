//! Runs the scheduler's batches on a device: records each step's work, submits the batch, and finishes the steps.

use super::{InlineWork, Listener, defer, watchdog};
use crate::error::{Error, Result};
use crate::event::{self, PollTimes, Portion, Step};
use crate::sys::{self, clock, thread};
use crate::vulkan::{Batch, Gpu, Kind};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

pub struct Executor {
    gpu: Arc<Gpu>,
    /// The contexts that have a command queue on the device.
    contexts: Mutex<Vec<Weak<dyn Listener>>>,
    /// When the latest batch was seen to have run. Only a device with a time budget keeps it.
    last_end: Option<AtomicU64>,
}

impl Executor {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        let last_end = watchdog::budget(&gpu.description).map(|_| 0.into());
        Self { gpu: gpu.clone(), contexts: Mutex::default(), last_end }
    }

    /// From now on the context hears of errors that fail commands on this device.
    pub fn add_listener(&self, context: Weak<dyn Listener>) {
        let mut contexts = self.contexts.lock();
        contexts.retain(|known| known.strong_count() > 0 && !known.ptr_eq(&context));
        contexts.push(context);
    }
}

/// A submitted batch, with the timestamps that stand before and after each profiled step.
pub struct Submitted {
    batch: Batch,
    timestamps: Vec<Option<(usize, usize)>>,
    /// When it was submitted, or 0 on a device without a time budget.
    began: u64,
}

impl event::Backend for Executor {
    type Work = InlineWork;
    type Batch = Submitted;

    fn portion(&self, work: &mut InlineWork) -> Option<Portion> {
        work.portion()
    }

    fn submit(&self, steps: &mut [Step<InlineWork>]) -> Result<(u64, Submitted)> {
        let _span = tracing::trace_span!(target: "vulcl::event", "submit", commands = steps.len()).entered();
        let (mut batch, mut timestamps, mut latest) = (self.gpu.commands.batch()?, Vec::new(), None);
        for step in steps {
            if step.is_dependent && step.work.has_commands() {
                batch.barrier();
            }
            // A trace times every command, and a query costs as much as a launch, so neighbours share one.
            let shared = latest.take().filter(|_| !step.span.is_disabled());
            let before = if step.is_profiled { shared.or_else(|| batch.timestamp()) } else { None };
            step.work.record(&mut batch)?;
            if step.is_last && !step.span.is_disabled() {
                step.work.describe(&step.span);
            }
            if step.is_profiled {
                latest = batch.timestamp();
                timestamps.push(before.zip(latest));
            }
        }
        let began = self.last_end.as_ref().map_or(0, |_| clock::now());
        Ok((self.gpu.commands.submit(&mut batch)?, Submitted { batch, timestamps, began }))
    }

    fn has_reached(&self, value: u64) -> Result<bool> {
        self.gpu.commands.queue().has_reached(value)
    }

    fn wait(&self, value: u64) -> Result<()> {
        self.gpu.commands.queue().wait(value)
    }

    fn finish(&self, Submitted { batch, timestamps, began }: Submitted, steps: &mut [Step<InlineWork>]) -> Result<()> {
        let times = batch.times();
        for (step, pair) in steps.iter_mut().filter(|step| step.is_profiled).zip(timestamps) {
            step.times = pair.and_then(|(before, after)| Some((*times.get(before)?, *times.get(after)?)));
        }
        let batch_ns = self.last_end.as_ref().map_or(0, |last_end| {
            let now = clock::now();
            now - last_end.swap(now, Relaxed).max(began)
        });
        for step in steps {
            step.times = step.work.note_time(step.times, &times, batch_ns);
            step.failure = step.work.finish(&batch).inspect_err(|error| self.report(error)).err().map(|it| it.code);
        }
        Ok(())
    }

    fn is_lost(&self) -> bool {
        self.gpu.is_lost()
    }

    fn report(&self, error: &Error) {
        let message = format!("commands failed on {}: {error}", self.gpu.description.name);
        tracing::error!("{message}");
        if self.gpu.is_lost() {
            // Few programs listen to their context, and the codes that follow don't name the cause.
            sys::tell_user(&message);
        }
        let contexts: Vec<_> = self.contexts.lock().iter().filter_map(Weak::upgrade).collect();
        defer(move || contexts.iter().for_each(|context| context.report(&message)));
    }

    fn explain_loss<'a>(&'a self, error: &Error, in_flight: impl Iterator<Item = &'a InlineWork>) -> Error {
        watchdog::explain_loss(&self.gpu.description, error, in_flight.flat_map(|work| work.kernels()))
    }

    fn poll_times(&self) -> PollTimes {
        let microseconds = match self.gpu.description.kind {
            // A poller would take a core from the kernels.
            Kind::Cpu => [0, 0, 0],
            _ if thread::cores() <= 2 => [100, 0, 0],
            // Waking a sleeper takes about 50 µs, which is 1% of the longest wait that is polled to its end.
            Kind::Discrete => [5000, 200, 3],
            // The processor and the GPU share one power budget.
            Kind::Integrated | Kind::Other => [200, 100, 3],
        };
        let [waiter, background, gathering] = microseconds.map(Duration::from_micros);
        PollTimes { waiter, background, gathering }
    }
}
