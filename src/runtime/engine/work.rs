//! What a command does on the device. Work holds all that it uses, and is recorded only when it is submitted.
//!
//! Work goes to the device in one or more portions. For each, the executor calls [`Work::portion`] and
//! [`Work::record`], and once the batch has run, [`Work::note_time`] and [`Work::finish`].

use super::watchdog;
use crate::error::Result;
use crate::event::{self, BATCH_WEIGHT, Portion};
use crate::sys::clock;
use crate::vulkan::{Batch, Gpu};
use smallbox::{SmallBox, smallbox};
use smallvec::SmallVec;
use std::any::Any;

/// Room for the largest work, which is a launch.
type Room = [usize; 58];
/// Any work, stored in place so that an enqueue allocates nothing for it.
pub type InlineWork = SmallBox<dyn Work, Room>;
pub type Job = event::Job<InlineWork>;

pub trait Work: Any + Send + Sync {
    fn record(&mut self, batch: &mut Batch) -> Result<()>;

    /// Estimates its cost from its size, in units of the smallest launch.
    fn cost(&self) -> usize;

    /// Copies the work as it was before it ran. Every kind that a command buffer can have implements this.
    fn again(&self) -> Box<dyn Work> {
        panic!("a command buffer has no such command")
    }

    /// Does the host's part, once the batch has run. An error fails this command alone.
    fn finish(&mut self, _batch: &Batch) -> Result<()> {
        Ok(())
    }

    /// Whether [`Self::finish`] does anything that later commands must wait for.
    fn ends_on_host(&self) -> bool {
        false
    }

    /// Whether the device does any of it. If not, it needs no barrier.
    fn has_commands(&self) -> bool {
        true
    }

    /// The names of the kernels that it runs.
    fn kernels(&self) -> SmallVec<[&str; 1]> {
        SmallVec::new()
    }

    /// Gives its command's span the fields that are known only once it is recorded.
    fn describe(&self, _span: &tracing::Span) {}

    /// Chooses the part that is recorded next. `None` stands for all of it.
    fn portion(&mut self) -> Option<Portion> {
        None
    }

    /// Learns how long a portion took: from its own start and end `times`, from `all` the timestamps of its batch, or
    /// from the batch's duration. Gives the start and end of all its portions so far.
    fn note_time(&mut self, times: Option<(u64, u64)>, _all: &[u64], _batch_ns: u64) -> Option<(u64, u64)> {
        times
    }

    /// The nanoseconds that it should take on a device whose batches are full at `budget`, where that is known.
    fn expected_time(&self, budget: u64) -> Option<u64> {
        Some((budget / u64::from(BATCH_WEIGHT)).saturating_mul(self.weight().into()))
    }

    /// Discards what [`Self::note_time`] has learnt, so that the work is measured again.
    fn forget_time(&self) {}

    /// Its share of a batch.
    fn weight(&self) -> u32 {
        1 + self.cost().min(BATCH_WEIGHT as usize) as u32
    }

    fn into_job(self) -> Job
    where
        Self: Sized,
    {
        const { assert!(size_of::<Self>() <= size_of::<Room>(), "this work would be stored on the heap") };
        Job::Device { weight: self.weight(), ends_on_host: self.ends_on_host(), work: smallbox!(self) }
    }

    /// Runs all portions without the scheduler, and waits. The outer error is the device's, and the inner a kernel's.
    fn run_alone(&mut self, gpu: &Gpu) -> Result<Result<()>> {
        loop {
            let (is_last, began) = (self.portion().is_none_or(|portion| portion.is_last), clock::now());
            let (batch, ()) = gpu.commands.run(|batch| self.record(batch)).map_err(|why| match gpu.is_lost() {
                true => watchdog::explain_loss(&gpu.description, &why, self.kernels().into_iter()),
                false => why,
            })?;
            self.note_time(None, &batch.times(), clock::now() - began);
            let outcome = self.finish(&batch);
            if is_last || outcome.is_err() {
                return Ok(outcome);
            }
        }
    }
}
