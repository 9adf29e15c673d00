//! Joins the event layer to Vulkan. The process has one scheduler, and each open device an [`Engine`].
//!
//! This is the runtime's lowest layer, so it knows what lies above only by traits: a command is a [`Work`], and a
//! context is a [`Listener`].

mod callbacks;
mod capacity;
mod clock_holder;
mod executor;
pub mod pipeline_workers;
mod turn;
pub mod watchdog;
mod work;

pub use callbacks::{Destructors, Listener, announce, defer};
pub use turn::Turn;
pub use work::{InlineWork, Job, Work};

use crate::error::{Error, Result};
use crate::event::{DeviceQueue, Scheduler, StallAlarm};
use crate::vulkan::Gpu;
use crate::{exit, settings, sys};
use capacity::Capacity;
use clock_holder::ClockHolder;
use executor::Executor;
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

/// An open device, with the threads that serve it. All its contexts and command queues share it.
pub struct Engine {
    pub gpu: Arc<Gpu>,
    pub device_queue: Arc<DeviceQueue<Executor>>,
    pub capacity: Capacity,
    /// Present where the driver lowers the clock between kernels.
    pub clock_holder: Option<Arc<ClockHolder>>,
}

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
    SCHEDULER.get().map_or(0, |scheduler| sys::headroom::growth(scheduler.nodes(), size_of::<Job>() + 256))
}

impl Engine {
    /// The engine of an open device. The first call for a device starts it.
    pub fn of(gpu: &Arc<Gpu>) -> Result<Arc<Self>> {
        static ENGINES: Mutex<Vec<Arc<Engine>>> = Mutex::new(Vec::new());
        let mut engines = ENGINES.lock();
        if let Some(engine) = engines.iter().find(|engine| Arc::ptr_eq(&engine.gpu, gpu)) {
            return Ok(engine.clone());
        }
        engines.retain(|engine| !engine.gpu.is_lost());
        pipeline_workers::start_threads()?;
        let device_queue = scheduler().add_queue(Executor::new(gpu))?;
        let clock_holder = ClockHolder::of(&gpu.description);
        let capacity = Capacity::new(gpu.description.memory_bytes, clock_holder.clone());
        let engine = Arc::new(Self { gpu: gpu.clone(), device_queue, capacity, clock_holder });
        engines.push(engine.clone());
        // Handlers run last to first, so this one runs before any that the device's driver has registered so far.
        sys::at_exit(pause_for_exit);
        Ok(engine)
    }

    /// Fails the device's commands if it is lost. It is for errors that the scheduler didn't see.
    pub fn notice_loss(&self, error: &Error) {
        if self.gpu.is_lost() {
            scheduler().lose(&self.device_queue, error);
        }
    }
}

extern "C" fn pause_for_exit() {
    exit::begin(|drain_limit, length| scheduler().pause(drain_limit, length), pipeline_workers::abandoned_threads);
}
