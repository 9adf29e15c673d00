//! A lane's two threads. Neither runs code of the application's, and both end when the lane is lost.

use super::scheduler::{DeviceQueue, MAX_FLIGHTS};
use super::{Backend, Scheduler};
use crate::error::{Result, error};
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{self, Instant, MutexGuard};
use std::panic::AssertUnwindSafe;

impl<D: Backend> Scheduler<D> {
    /// The completion thread. It polls while things keep happening, and then sleeps: on the timeline while batches
    /// are in flight, and otherwise until one is.
    pub(super) fn complete_batches(&self, lane: &DeviceQueue<D>) {
        self.state.lock().lanes[lane.index].is_awake = true;
        loop {
            if !lane.poll_times.background.is_zero() {
                self.attend(lane);
            }
            let mut state = self.state.lock();
            if state.lanes[lane.index].lane.is_none() {
                state.lanes[lane.index].is_awake = false;
                return;
            }
            let value = lane.awaited.load(Relaxed);
            if value == 0 {
                state.lanes[lane.index].is_awake = false;
                lane.has_flights.wait(&mut state);
                state.lanes[lane.index].is_awake = true;
                continue;
            }
            drop(state);
            match lane.backend.wait(value) {
                Ok(()) => self.retire(lane, value),
                Err(error) => self.lose(lane, &error),
            }
        }
    }

    /// Polls until nothing has happened for a while. Meanwhile, enqueues leave an idle device for us to start.
    fn attend(&self, lane: &DeviceQueue<D>) {
        self.state.lock().lanes[lane.index].is_attended = true;
        let mut seen = 0;
        let mut has_news = || {
            if lane.is_gathering.load(Relaxed) {
                if !poll_until(Instant::now() + lane.poll_times.gathering, || !lane.is_gathering.load(Relaxed)) {
                    lane.is_gathering.store(false, Relaxed);
                    self.drive(self.lock_awake(lane), MAX_FLIGHTS);
                }
                return true;
            }
            let awaited = lane.awaited.load(Relaxed);
            // Two pollers would only contend for the Vulkan driver's locks.
            std::mem::replace(&mut seen, awaited) != awaited || (lane.pollers.load(Relaxed) == 0 && self.poll(lane))
        };
        while poll_until(Instant::now() + lane.poll_times.background, &mut has_news) {}
        let mut state = self.state.lock();
        state.lanes[lane.index].is_attended = false;
        self.drive(state, MAX_FLIGHTS);
    }

    /// The worker thread. It runs slow host steps, and whatever other threads had no time for.
    pub(super) fn work(&self, lane: &DeviceQueue<D>) {
        loop {
            let mut state = self.state.lock();
            while !state.has_chores(lane.index) {
                if state.lanes[lane.index].lane.is_none() {
                    return;
                } else if std::mem::take(&mut state.lacks_exit_thread) {
                    MutexGuard::unlocked(&mut state, || self.resume_later());
                } else {
                    lane.has_chores.wait(&mut state);
                }
            }
            self.drive(state, MAX_FLIGHTS);
            let mut state = self.state.lock();
            if !state.is_paused
                && let Some(node) = state.graph.ready[lane.index].slow.pop_front()
            {
                self.run_host_step(&mut state, lane.index, node);
                self.drive(state, MAX_FLIGHTS);
            }
        }
    }
}

/// Calls `done` until it says so, at least once and at most until the deadline. Tells whether it did.
pub(super) fn poll_until(deadline: Instant, mut done: impl FnMut() -> bool) -> bool {
    while !done() {
        if Instant::now() >= deadline {
            return false;
        }
        // Not a yield, which on a busy machine gives away milliseconds.
        std::hint::spin_loop();
    }
    true
}

pub(super) fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<()> {
    sync::spawn(name, run).map(drop).map_err(|why| error!(CL_OUT_OF_HOST_MEMORY, "a thread didn't start: {why}"))
}

/// A fault of ours must fail a command, rather than end a thread that others wait for.
pub(super) fn without_panic<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    sync::catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error in vulcl")))
}
