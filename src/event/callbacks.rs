//! The callback thread, and its relief.
//!
//! One thread at a time is *on duty*, and runs due callbacks in order with no lock held. When a callback blocks in
//! an OpenCL call, its thread goes off duty and another takes over, so the callback can wait for a later one.

use super::graph::Callback;
use super::scheduler::State;
use super::threads::{poll_until, spawn, without_panic};
use super::{Device, Event, Scheduler};
use crate::error::Result;
use crate::sync::atomic::{AtomicBool, Ordering::Relaxed};
use crate::sync::{Condvar, Instant, MutexGuard, thread_local};
use opencl_sys::CL_COMPLETE;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

/// A thread that comes back from a blocked callback ends where this many are waiting for duty.
const SPARE_THREADS: usize = 2;

thread_local!(static ON_DUTY: Cell<bool> = const { Cell::new(false) });

/// The part that is used without the scheduler's lock.
#[derive(Default)]
pub(super) struct Callbacks {
    duty_calls: Condvar,
    /// Lets the thread on duty poll for more.
    are_due: AtomicBool,
}

/// The part under the scheduler's lock.
#[derive(Default)]
pub(super) struct Crew {
    is_on_duty: bool,
    /// Threads that are waiting for duty, or starting.
    spare: usize,
    patience: Duration,
}

pub(super) fn is_on_duty() -> bool {
    ON_DUTY.get()
}

impl<D: Device> Scheduler<D> {
    /// Calls `callback` once, with `status` when the event has reached it, or with the event's error.
    pub fn on_status(&self, event: &Arc<Event>, status: i32, callback: impl FnOnce(i32) + Send + 'static) {
        let callback = Callback { run: Box::new(callback), event: Some(event.clone()) };
        let mut state = self.state.lock();
        state.graph.add_callback(event, status, callback);
        self.announce_callbacks(&state);
    }

    /// Runs the application's code on the callback thread, after all that is due.
    pub fn defer(&self, callback: impl FnOnce() + Send + 'static) {
        let callback = Callback { run: Box::new(|_| callback()), event: None };
        let mut state = self.state.lock();
        state.graph.due.push_back((callback, CL_COMPLETE));
        self.announce_callbacks(&state);
    }

    /// To be called before blocking. In a callback, it lets later callbacks start meanwhile.
    pub fn relieve(self: &Arc<Self>) {
        if ON_DUTY.replace(false) {
            let mut state = self.state.lock();
            state.crew.is_on_duty = false;
            state.watch.relieve_callback();
            drop(state);
            if let Err(error) = self.start_callbacks(Duration::ZERO) {
                tracing::warn!("later callbacks must wait for one that is blocked: {error}");
            }
        }
    }

    /// Sees to it that a thread is on duty, or ready to be.
    pub(super) fn start_callbacks(self: &Arc<Self>, patience: Duration) -> Result<()> {
        let mut state = self.state.lock();
        state.crew.patience = state.crew.patience.max(patience);
        self.announce_callbacks(&state);
        if state.crew.is_on_duty || state.crew.spare > 0 {
            return Ok(());
        }
        state.crew.spare += 1;
        drop(state);
        let scheduler = self.clone();
        spawn("vulcl-callback", move || scheduler.serve()).inspect_err(|_| self.state.lock().crew.spare -= 1)
    }

    pub(super) fn announce_callbacks(&self, state: &State<D>) {
        if state.has_callbacks() {
            self.callbacks.are_due.store(true, Relaxed);
            if !state.crew.is_on_duty {
                self.callbacks.duty_calls.notify_one();
            }
        }
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        loop {
            self.callbacks.duty_calls.wait_while(&mut state, |it| it.crew.is_on_duty || !it.has_callbacks());
            state.crew.spare -= 1;
            state.crew.is_on_duty = true;
            ON_DUTY.set(true);
            while ON_DUTY.get() {
                self.run_next(&mut state);
            }
            if state.crew.spare >= SPARE_THREADS {
                return;
            }
            state.crew.spare += 1;
        }
    }

    /// Runs one callback, or goes off duty where none comes soon.
    fn run_next(&self, state: &mut MutexGuard<State<D>>) {
        if state.has_callbacks()
            && let Some((Callback { run, event }, status)) = state.graph.due.pop_front()
        {
            let watched = self.watch_callback(state, event.map(|event| (event, status)));
            let run = || {
                run(status);
                Ok(())
            };
            // The panic has been printed, and the callback has had its one run.
            let _ = MutexGuard::unlocked(state, || without_panic(run));
            state.watch.end_callback(watched);
            return;
        }
        self.callbacks.are_due.store(false, Relaxed);
        let deadline = Instant::now() + state.crew.patience;
        MutexGuard::unlocked(state, || poll_until(deadline, || self.callbacks.are_due.load(Relaxed)));
        if !state.has_callbacks() {
            state.graph.due.shrink_to(1024);
            state.crew.is_on_duty = false;
            ON_DUTY.set(false);
        }
    }
}

impl<D: Device> State<D> {
    fn has_callbacks(&self) -> bool {
        !self.is_paused && !self.graph.due.is_empty()
    }
}
