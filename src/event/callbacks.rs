//! The callback thread, and its relief.
//!
//! One thread at a time is *on duty*, and runs due callbacks in order with no lock held. When a callback blocks in
//! an OpenCL call, its thread goes off duty and another takes over, so the callback can wait for a later one.
//! Where the process can start no other, the wait may have to give up, so that the later callbacks can have its thread.

use super::graph::Callback;
use super::scheduler::{Guard, State};
use super::threads::{poll_until, spawn, without_panic};
use super::{Backend, Event, Scheduler};
use crate::error::{Result, ensure};
use crate::sync::atomic::{AtomicBool, Ordering::Relaxed};
use crate::sync::{Condvar, Instant, MutexGuard, thread_local};
use opencl_sys::CL_COMPLETE;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

/// A thread that comes back from a blocked callback ends where this many are waiting for duty.
const SPARE_THREADS: usize = 2;
/// A callback that waits no longer than this keeps its thread on duty, so short waits start no threads.
const RELIEF_DELAY: Duration = Duration::from_micros(200);
/// How long a blocked callback sleeps between attempts to start a thread.
const RETRY_DELAY: Duration = Duration::from_millis(10);
/// Waits give up once due callbacks have lacked a thread for this many attempts.
const ATTEMPTS: u32 = 100;

thread_local!(static RUNS_CALLBACKS: Cell<bool> = const { Cell::new(false) });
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
    /// Attempts to start a thread that have failed in a row, while callbacks were due.
    failed_attempts: u32,
    pub poll_times: Duration,
}

pub(super) fn is_on_duty() -> bool {
    ON_DUTY.get()
}

impl<D: Backend> Scheduler<D> {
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

    /// To be called before sleeping until `event` has finished. In a callback, it sees to it that later ones can start
    /// meanwhile. It fails where they can't, and the event may be waiting for one of them.
    pub(super) fn relieve(self: &Arc<Self>, state: &mut Guard<D>, event: &Event, began: Instant) -> Result<()> {
        if !RUNS_CALLBACKS.get() {
            return Ok(());
        }
        if ON_DUTY.get() {
            event.finished.wait_while_until(state, |_| !event.is_finished(), began + RELIEF_DELAY);
            if event.is_finished() {
                return Ok(());
            }
            ON_DUTY.set(false);
            state.crew.is_on_duty = false;
            state.watch.relieve_callback();
        }
        let mut ends_by_itself = false;
        while let Err(why) = MutexGuard::unlocked(state, || self.start_callbacks()) {
            state.crew.failed_attempts =
                if state.has_callbacks() { ATTEMPTS.min(state.crew.failed_attempts + 1) } else { 0 };
            if state.crew.failed_attempts == ATTEMPTS && !ends_by_itself {
                ends_by_itself = !MutexGuard::unlocked(state, || self.needs_application(event));
                ensure!(
                    ends_by_itself || event.is_finished(),
                    CL_OUT_OF_HOST_MEMORY,
                    "a callback can't wait for {event}, since the later callbacks that it may need have no thread: {why}"
                );
            }
            event.finished.wait_while_until(state, |_| !event.is_finished(), Instant::now() + RETRY_DELAY);
            if event.is_finished() {
                return Ok(());
            }
        }
        state.crew.failed_attempts = 0;
        Ok(())
    }

    /// Whether the event waits for a user event.
    fn needs_application(&self, event: &Event) -> bool {
        let Some(key) = self.state.lock().graph.key_of(event) else { return false };
        self.holdups().of(key).is_some_and(|holdup| holdup.needs_application)
    }

    /// Sees to it that a thread is on duty, or ready to be.
    pub(super) fn start_callbacks(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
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
        RUNS_CALLBACKS.set(true);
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
        let deadline = Instant::now() + state.crew.poll_times;
        MutexGuard::unlocked(state, || poll_until(deadline, || self.callbacks.are_due.load(Relaxed)));
        if !state.has_callbacks() {
            state.graph.due.shrink_to(1024);
            (state.crew.is_on_duty, state.crew.failed_attempts) = (false, 0);
            ON_DUTY.set(false);
        }
    }
}

impl<D: Backend> State<D> {
    fn has_callbacks(&self) -> bool {
        !self.is_paused && !self.graph.due.is_empty()
    }
}
