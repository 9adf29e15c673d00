//! Keeps the making of pipelines apart from submissions, on a device where the two race.

use super::Gpu;
use super::device::LogicalDevice;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Turns {
    /// Whether there is a [`PipelineTurn`]. A submission holds the lock itself.
    is_taken: Mutex<bool>,
    has_ended: Condvar,
}

/// While it lasts, nothing is submitted to the device and no other turn begins. Any thread may end it.
pub struct PipelineTurn(Arc<LogicalDevice>);

impl LogicalDevice {
    /// To be held while a queue is given work, and taken before the queue's lock.
    pub fn submission_turn(&self) -> Option<MutexGuard<'_, bool>> {
        self.abilities.pipelines_race_with_submissions.then(|| {
            let mut is_taken = self.turns.is_taken.lock();
            self.turns.has_ended.wait_while(&mut is_taken, |is_taken| *is_taken);
            is_taken
        })
    }

    /// Whether a submission would have to wait, as things stand.
    pub fn is_in_pipeline_turn(&self) -> bool {
        self.abilities.pipelines_race_with_submissions && *self.turns.is_taken.lock()
    }

    pub fn pipeline_turn(self: &Arc<Self>) -> Option<PipelineTurn> {
        *self.submission_turn()? = true;
        Some(PipelineTurn(self.clone()))
    }
}

impl Gpu {
    /// Whether a pipeline is fit to run only if it was made within a [`PipelineTurn`].
    pub fn takes_turns(&self) -> bool {
        self.device.abilities.pipelines_race_with_submissions
    }

    /// Waits for the turn, where the device [takes turns](Self::takes_turns).
    pub fn pipeline_turn(&self) -> Option<PipelineTurn> {
        self.device.pipeline_turn()
    }
}

impl Drop for PipelineTurn {
    fn drop(&mut self) {
        *self.0.turns.is_taken.lock() = false;
        self.0.turns.has_ended.notify_all();
    }
}
