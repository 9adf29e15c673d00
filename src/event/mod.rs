//! Events, and the threads that move them forward. `docs/manual/events.md` states the promises, P1 to P9, that this keeps.
//!
//! [`graph`] is a state machine without threads. [`scheduler`] puts it behind the layer's one lock and does what it
//! asks for: submit a batch, retire one, run a host step. No device call, host step, callback or destructor runs
//! under that lock, and nothing here recurses. The only foreign code that does is [`Backend::portion`] and the
//! subscriber of a traced command.

mod callbacks;
mod exit;
mod graph;
mod label;
mod order;
mod scheduler;
mod stall;
mod status;
mod threads;
mod waiting;

pub use label::Label;
pub use order::{Order, Place};
pub use scheduler::{DeviceQueue, Scheduler};
pub use stall::StallAlarm;
pub use status::{Event, Times};

use crate::error::{Error, Result};
use std::sync::Arc;
use std::time::Duration;

/// Something that runs batches in the order of their submission, and counts them on a timeline.
pub trait Backend: Send + Sync + Sized + 'static {
    type Work: Send;
    /// What a submitted batch needs until it has run.
    type Batch: Send;

    /// Chooses how much of the work goes into the batch that is being taken. `None` is all of it, with the weight of
    /// its job. It is called under the layer's lock, so it must be quick.
    fn portion(&self, work: &mut Self::Work) -> Option<Portion>;

    /// Starts the steps without waiting for anything, and gives the value that the timeline will reach, above 0.
    /// After an error none of them runs.
    fn submit(&self, steps: &mut [Step<Self::Work>]) -> Result<(u64, Self::Batch)>;

    /// An error means that the device is lost.
    fn has_reached(&self, value: u64) -> Result<bool>;

    /// Sleeps until the timeline has reached the value. An error means that the device is lost.
    fn wait(&self, value: u64) -> Result<()>;

    /// Does the host's part of steps that have run, and fills in the times of the profiled ones.
    fn finish(&self, batch: Self::Batch, steps: &mut [Step<Self::Work>]) -> Result<()>;

    fn is_lost(&self) -> bool;

    /// Hears of each error that failed a command. No lock is held.
    fn report(&self, error: &Error);

    /// The error to report for a loss with this work in flight, oldest first.
    fn explain_loss<'a>(&'a self, error: &Error, in_flight: impl Iterator<Item = &'a Self::Work>) -> Error;

    fn poll_times(&self) -> PollTimes;
}

/// How long threads poll before they sleep.
#[derive(Clone, Copy, Debug, Default)]
pub struct PollTimes {
    /// For an application's thread that waits for an event.
    pub waiter: Duration,
    /// For the completion thread and the callback thread.
    pub background: Duration,
    /// How long a completion thread that is polling lets commands gather for an idle device.
    pub gathering: Duration,
}

/// Part of a command's work, or all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portion {
    /// Its share of [`BATCH_WEIGHT`], where that is more than the job's.
    pub weight: u32,
    /// Its step is to have times, whether or not its command is profiled.
    pub is_timed: bool,
    /// Otherwise nothing follows it onto the device, and the command is ready again once the batch has run.
    pub is_last: bool,
}

/// A command in a batch.
pub struct Step<W> {
    pub work: W,
    /// It may depend on earlier steps of the batch, so those must run first.
    pub is_dependent: bool,
    pub is_profiled: bool,
    /// When it started and ended, on the host's clock.
    pub times: Option<(u64, u64)>,
    /// The error code of a step that ran and went wrong. Only one that ends on the host may have it.
    pub failure: Option<i32>,
    /// Nothing of the command is left for a later batch.
    pub is_last: bool,
    node: usize,
}

/// The weight at which a batch is full. A command completes only with its batch, so batches must stay short.
pub const BATCH_WEIGHT: u32 = 256;

pub type HostStep = Box<dyn FnOnce() -> Result<()> + Send>;

/// What a command does.
pub enum Job<W> {
    /// Nothing: it completes when its dependencies have.
    Marker,
    Device {
        work: W,
        /// Its share of [`BATCH_WEIGHT`], at least 1.
        weight: u32,
        /// It does part of its job in [`Backend::finish`], so dependants can't follow it onto the device.
        ends_on_host: bool,
    },
    /// Takes microseconds and waits for nothing, so whichever thread finds it ready runs it.
    Quick(HostStep),
    /// Runs on the lane's worker thread, or on a thread that waits for it. It may wait for the device.
    Slow(HostStep),
}

pub struct Command<'a, W> {
    pub job: Job<W>,
    pub order: &'a Order,
    pub place: Place,
    pub wait_list: &'a [Arc<Event>],
    pub is_profiled: bool,
}
