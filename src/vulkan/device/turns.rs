//! Keeps the making of pipelines apart from submissions, on a device where the two race.
//!
//! They take turns. A submission holds a mutex for its turn. A pipeline's turn is a flag under that mutex, since a
//! compilation may never return, and another thread must then be able to end its turn.

use super::LogicalDevice;
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Turns {
    /// Whether there is a [`PipelineTurn`].
    is_taken: Mutex<bool>,
    has_ended: Condvar,
}

/// While it lasts, nothing is submitted to the device and no other turn begins. Any thread may end it.
pub struct PipelineTurn(Arc<LogicalDevice>);

impl LogicalDevice {
    /// To be held while a queue is given work, and taken before the queue's lock.
    pub fn submission_turn(&self) -> Option<MutexGuard<'_, bool>> {
        self.description.quirks.pipelines_race_with_submissions.then(|| {
            let mut is_taken = self.turns.is_taken.lock();
            self.turns.has_ended.wait_while(&mut is_taken, |is_taken| *is_taken);
            is_taken
        })
    }

    /// Whether a submission would have to wait now.
    pub fn is_in_pipeline_turn(&self) -> bool {
        self.description.quirks.pipelines_race_with_submissions && *self.turns.is_taken.lock()
    }

    pub fn pipeline_turn(self: &Arc<Self>) -> Option<PipelineTurn> {
        *self.submission_turn()? = true;
        Some(PipelineTurn(self.clone()))
    }
}

impl Drop for PipelineTurn {
    fn drop(&mut self) {
        *self.0.turns.is_taken.lock() = false;
        self.0.turns.has_ended.notify_all();
    }
}
