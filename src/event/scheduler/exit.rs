//! Pauses the scheduler while the process exits.
//!
//! Exit handlers take the Vulkan driver and the application apart while our threads still run. So nothing new starts
//! once exit has begun. A later handler may still need its commands, and so the pause ends when the exiting thread
//! waits for one, or when the process is still there after a while.

use super::Scheduler;
use super::drive::MAX_IN_FLIGHT;
use super::threads::spawn;
use crate::event::Backend;
use crate::sync::{Instant, MutexGuard, sleep, thread_local};
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

/// A kernel that runs longer than this is left running.
const DRAIN_LIMIT: Duration = Duration::from_secs(5);
/// How long after that the work that is held back starts.
const PAUSE: Duration = Duration::from_secs(1);

thread_local!(static IS_EXITING: Cell<bool> = const { Cell::new(false) });

impl<B: Backend> Scheduler<B> {
    /// Lets running work end, and holds back the rest for a while. Nothing is torn down.
    /// Tells whether all of it did end.
    pub fn pause_for_exit(self: &Arc<Self>) -> bool {
        IS_EXITING.set(true);
        self.state.lock().is_paused = true;
        let deadline = Instant::now() + DRAIN_LIMIT;
        while !self.state.lock().is_quiet() && Instant::now() < deadline {
            sleep(Duration::from_millis(1));
        }
        let (is_quiet, scheduler) = (self.state.lock().is_quiet(), self.clone());
        if spawn("vulcl-exit", move || scheduler.resume_later()).is_err() {
            let mut state = self.state.lock();
            state.lacks_exit_thread = true;
            match state.queues.iter().find_map(|queue| queue.queue.clone()) {
                Some(queue) => {
                    queue.needs_worker.notify_one();
                }
                None => MutexGuard::unlocked(&mut state, || self.resume()),
            }
        }
        is_quiet
    }

    pub(super) fn resume_later(&self) {
        sleep(PAUSE);
        self.resume();
    }

    pub(super) fn resume_if_exiting(&self) {
        if IS_EXITING.replace(false) {
            self.resume();
        }
    }

    fn resume(&self) {
        let mut state = self.state.lock();
        state.is_paused = false;
        self.drive(state, MAX_IN_FLIGHT);
    }
}
