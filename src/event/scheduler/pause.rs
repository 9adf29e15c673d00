//! Pauses the scheduler, which the process's exit asks for.
//!
//! A later exit handler may still need its commands. So the pause ends when the thread that asked for it waits for
//! one, or when the process is still there after a while.

use super::{Scheduler, drive::MAX_IN_FLIGHT, threads::spawn};
use crate::event::Backend;
use crate::sync::{Instant, MutexGuard, sleep, thread_local};
use std::{cell::Cell, sync::Arc, time::Duration};

thread_local!(static HAS_PAUSED: Cell<bool> = const { Cell::new(false) });

impl<B: Backend> Scheduler<B> {
    /// Gives running work `drain_limit` to end, and holds back the rest for `length` after that. Nothing is torn down.
    /// Tells whether all of it did end.
    pub fn pause(self: &Arc<Self>, drain_limit: Duration, length: Duration) -> bool {
        HAS_PAUSED.set(true);
        self.state.lock().is_paused = true;
        let deadline = Instant::now() + drain_limit;
        while !self.state.lock().is_quiet() && Instant::now() < deadline {
            sleep(Duration::from_millis(1));
        }
        let (is_quiet, scheduler) = (self.state.lock().is_quiet(), self.clone());
        if spawn("vulcl-exit", move || scheduler.resume_after(length)).is_err() {
            let mut state = self.state.lock();
            state.pause_for_worker = Some(length);
            match state.queues.iter().find_map(|queue| queue.queue.clone()) {
                Some(queue) => {
                    queue.needs_worker.notify_one();
                }
                None => MutexGuard::unlocked(&mut state, || self.resume()),
            }
        }
        is_quiet
    }

    pub(super) fn resume_after(&self, length: Duration) {
        sleep(length);
        self.resume();
    }

    pub(super) fn end_own_pause(&self) {
        if HAS_PAUSED.replace(false) {
            self.resume();
        }
    }

    fn resume(&self) {
        let mut state = self.state.lock();
        state.is_paused = false;
        self.drive(state, MAX_IN_FLIGHT);
    }
}
