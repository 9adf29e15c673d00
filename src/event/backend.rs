//! What the event layer needs of a device. The runtime implements it over Vulkan, and the tests over closures.

use super::command::{Portion, Step};
use crate::error::{Error, Result};
use std::time::Duration;

/// A device that runs batches in the order of their submission, and counts them on a timeline.
pub trait Backend: Send + Sync + Sized + 'static {
    type Work: Send;
    /// What a submitted batch needs until it has run.
    type Batch: Send;

    /// Chooses how much of the work goes into the batch that is being taken. `None` means all of it, at the weight
    /// of its job. It is called under the layer's lock, so it must be quick.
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

    /// Is called with each error that failed a command, while no lock is held.
    fn report(&self, error: &Error);

    /// Gives the error to report for the loss of the device, which had this work in flight, oldest first.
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
    /// How long a polling completion thread waits for more commands before it starts an idle device.
    pub gathering: Duration,
}
