//! Joins the event layer to Vulkan: the process's one scheduler, and a lane of it for each open device.

pub mod pipeline_workers;
pub mod turn;
pub mod work;

use super::Context;
use super::command::launch::slices;
use super::program::compilation;
use crate::error::{Error, Result, ensure};
use crate::event::{self, DeviceQueue, PollTimes, Portion, Scheduler, StallAlarm, Step};
use crate::sys::float_mode::DefaultFloatMode;
use crate::sys::{self, clock, thread};
use crate::vulkan::{Batch, Gpu, Kind};
use crate::{exit, settings};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use work::Work;

/// An open device, with the threads that serve it. All its contexts and queues share it.
pub type Engine = DeviceQueue<Executor>;
pub type Job = event::Job<Work>;

const DEFAULT_STALL_REPORT_MS: u64 = 10_000;

static SCHEDULER: OnceLock<Arc<Scheduler<Executor>>> = OnceLock::new();

pub fn scheduler() -> &'static Arc<Scheduler<Executor>> {
    SCHEDULER.get_or_init(|| {
        let limit = Duration::from_millis(settings::get().stall_report_ms.unwrap_or(DEFAULT_STALL_REPORT_MS));
        Scheduler::new((!limit.is_zero()).then(|| StallAlarm { limit, report: Box::new(sys::tell_user) }))
    })
}

/// The bytes that the graph may soon take to grow. A node is its job and a few hundred bytes more.
pub fn growth() -> usize {
    SCHEDULER.get().map_or(0, |scheduler| crate::sys::headroom::growth(scheduler.nodes(), size_of::<Job>() + 256))
}

/// Runs the application's code on the callback thread.
pub fn defer(callback: impl FnOnce() + Send + 'static) {
    scheduler().defer(|| {
        let _span = tracing::debug_span!(target: "vulcl::event", "callback").entered();
        // Modes that one callback sets mustn't reach the next.
        let _float_mode = DefaultFloatMode::enter();
        callback();
    });
}

/// Tells of a failure that no call returns, and that few programs would notice: in the log, on stderr, and to the
/// context's callback.
pub fn announce(context: &Weak<Context>, message: String) {
    tracing::error!("{message}");
    sys::tell_user(&message);
    if let Some(context) = context.upgrade() {
        defer(move || context.report(&message));
    }
}

/// An object's destructor callbacks. When this is dropped they become due, the last registered first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(defer);
    }
}

/// Fails the device's commands, where an error that came from outside them shows it to be lost.
pub fn notice_loss(engine: &Engine, error: &Error) {
    if engine.backend.gpu.is_lost() {
        scheduler().lose(engine, error);
    }
}

/// The device's engine, which the first call starts.
pub fn of(gpu: &Arc<Gpu>) -> Result<Arc<Engine>> {
    static ENGINES: Mutex<Vec<Arc<Engine>>> = Mutex::new(Vec::new());
    let mut engines = ENGINES.lock();
    if let Some(engine) = engines.iter().find(|engine| Arc::ptr_eq(&engine.backend.gpu, gpu)) {
        return Ok(engine.clone());
    }
    engines.retain(|engine| !engine.backend.gpu.is_lost());
    compilation::start_threads()?;
    let last_end = slices::budget(&gpu.description).map(|_| 0.into());
    let engine = scheduler().add_queue(Executor {
        gpu: gpu.clone(),
        contexts: Mutex::default(),
        reserved: 0.into(),
        last_end,
    })?;
    engines.push(engine.clone());
    // Handlers run last to first, so this one runs before any that the device's driver has registered so far.
    sys::at_exit(pause_for_exit);
    Ok(engine)
}

extern "C" fn pause_for_exit() {
    exit::begin(|| scheduler().pause_for_exit(), compilation::abandoned_threads);
}

pub struct Executor {
    pub gpu: Arc<Gpu>,
    /// Those with a queue on the device.
    contexts: Mutex<Vec<Weak<Context>>>,
    /// The bytes of the application's buffers.
    reserved: AtomicU64,
    /// When the latest batch was seen to have run, where launches go in slices.
    last_end: Option<AtomicU64>,
}

impl Executor {
    /// The context will hear of errors that fail commands on this device.
    pub fn inform(&self, context: &Arc<Context>) {
        let mut contexts = self.contexts.lock();
        contexts.retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(context));
        contexts.push(Arc::downgrade(context));
    }

    /// Counts bytes against the device's memory. Drivers that overcommit would let the system kill the process later.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        let capacity = self.gpu.description.memory_bytes;
        let add = |reserved: u64| Some(reserved + bytes as u64).filter(|&total| total <= capacity);
        ensure!(
            self.reserved.fetch_update(Relaxed, Relaxed, add).is_ok(),
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "a buffer of {bytes} bytes doesn't fit: buffers hold {} of the device's {capacity}",
            self.reserved.load(Relaxed)
        );
        Ok(())
    }

    pub fn unreserve(&self, bytes: usize) {
        self.reserved.fetch_sub(bytes as u64, Relaxed);
    }
}

/// A submitted batch, with the timestamps that stand before and after each profiled step.
pub struct Submitted {
    batch: Batch,
    timestamps: Vec<Option<(usize, usize)>>,
    /// When it was submitted, where launches go in slices.
    began: u64,
}

impl event::Backend for Executor {
    type Work = Work;
    type Batch = Submitted;

    fn portion(&self, work: &mut Work) -> Option<Portion> {
        work.portion()
    }

    fn submit(&self, steps: &mut [Step<Work>]) -> Result<(u64, Submitted)> {
        let _span = tracing::trace_span!(target: "vulcl::event", "submit", commands = steps.len()).entered();
        let (mut batch, mut timestamps) = (self.gpu.batch()?, Vec::new());
        for step in steps {
            if step.is_dependent && step.work.has_commands() {
                batch.barrier();
            }
            let before = if step.is_profiled { batch.timestamp() } else { None };
            step.work.record(&mut batch)?;
            if step.is_profiled {
                timestamps.push(before.zip(batch.timestamp()));
            }
        }
        let began = self.last_end.as_ref().map_or(0, |_| clock::now());
        Ok((self.gpu.submit(&mut batch)?, Submitted { batch, timestamps, began }))
    }

    fn has_reached(&self, value: u64) -> Result<bool> {
        self.gpu.queue().has_reached(value)
    }

    fn wait(&self, value: u64) -> Result<()> {
        self.gpu.queue().wait(value)
    }

    fn finish(&self, Submitted { batch, timestamps, began }: Submitted, steps: &mut [Step<Work>]) -> Result<()> {
        let times = batch.times();
        for (step, pair) in steps.iter_mut().filter(|step| step.is_profiled).zip(timestamps) {
            step.times = pair.map(|(before, after)| (times[before], times[after]));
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

    fn explain_loss<'a>(&'a self, error: &Error, in_flight: impl Iterator<Item = &'a Work>) -> Error {
        slices::explain_loss(&self.gpu.description, error, in_flight.flat_map(Work::kernels))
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
