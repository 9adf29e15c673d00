//! The threads that run the application's callbacks.
//!
//! One thread at a time is *active*, and runs due callbacks in order with no lock held. When a callback blocks in an
//! OpenCL call, its thread *hands over* to another, so that the callback can wait for a later one. Where the process
//! can start no other thread, the wait may have to fail, so that the later callbacks can have this one.

use super::threads::{poll_until, spawn, without_panic};
use super::{Scheduler, state::Guard};
use crate::error::{Result, ensure};
use crate::event::{Backend, Event, graph::Callback};
use crate::sync::{Instant, MutexGuard, atomic::Ordering::Relaxed, thread_local};
use opencl_sys::CL_COMPLETE;
use std::{cell::Cell, sync::Arc, time::Duration};

/// A thread that comes back from a blocked callback ends if this many are spare already.
const SPARE_THREADS: usize = 2;
/// A callback that waits no longer than this keeps its thread active, so short waits start no threads.
const HANDOVER_DELAY: Duration = Duration::from_micros(200);
/// How long a blocked callback sleeps between attempts to start a thread.
const RETRY_DELAY: Duration = Duration::from_millis(10);
/// Waits give up once due callbacks have lacked a thread for this many attempts.
const ATTEMPTS: u32 = 100;

thread_local!(static RUNS_CALLBACKS: Cell<bool> = const { Cell::new(false) });
thread_local!(static IS_ACTIVE: Cell<bool> = const { Cell::new(false) });

pub(super) fn is_active() -> bool {
    IS_ACTIVE.get()
}

impl<B: Backend> Scheduler<B> {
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

    /// To be called before sleeping until `event` has finished. In a callback, it makes sure that later ones can start
    /// meanwhile. It fails if they can't and the event may be waiting for one of them.
    pub(super) fn hand_over(self: &Arc<Self>, state: &mut Guard<B>, event: &Event, began: Instant) -> Result<()> {
        if !RUNS_CALLBACKS.get() {
            return Ok(());
        }
        if IS_ACTIVE.get() {
            event.finished.wait_while_until(state, |_| !event.is_finished(), began + HANDOVER_DELAY);
            if event.is_finished() {
                return Ok(());
            }
            IS_ACTIVE.set(false);
            state.callbacks.has_active = false;
            state.watch.hand_over_callbacks();
        }
        let mut ends_by_itself = false;
        while let Err(why) = MutexGuard::unlocked(state, || self.start_callbacks()) {
            state.callbacks.failed_attempts =
                if state.has_callbacks() { ATTEMPTS.min(state.callbacks.failed_attempts + 1) } else { 0 };
            if state.callbacks.failed_attempts == ATTEMPTS && !ends_by_itself {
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
        state.callbacks.failed_attempts = 0;
        Ok(())
    }

    /// Whether the event waits for a user event.
    fn needs_application(&self, event: &Event) -> bool {
        let Some(key) = self.state.lock().graph.key_of(event) else { return false };
        self.blockers().of(key).is_some_and(|blocker| blocker.needs_application)
    }

    /// Makes sure that a thread is active, or ready to be.
    pub(super) fn start_callbacks(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        self.announce_callbacks(&state);
        if state.callbacks.has_active || state.callbacks.spare > 0 {
            return Ok(());
        }
        state.callbacks.spare += 1;
        drop(state);
        let scheduler = self.clone();
        spawn("vulcl-callback", move || scheduler.serve()).inspect_err(|_| self.state.lock().callbacks.spare -= 1)
    }

    /// A callback thread.
    fn serve(&self) {
        RUNS_CALLBACKS.set(true);
        let mut state = self.state.lock();
        loop {
            self.callback_wakes.wait_while(&mut state, |it| it.callbacks.has_active || !it.has_callbacks());
            state.callbacks.spare -= 1;
            state.callbacks.has_active = true;
            IS_ACTIVE.set(true);
            while IS_ACTIVE.get() {
                self.run_next(&mut state);
            }
            if state.callbacks.spare >= SPARE_THREADS {
                return;
            }
            state.callbacks.spare += 1;
        }
    }

    /// Runs one callback, or stops being the active thread if none comes soon.
    fn run_next(&self, state: &mut Guard<B>) {
        if state.has_callbacks()
            && let Some((Callback { run, event }, status)) = state.graph.due.pop_front()
        {
            let watched = self.watch_callback(state, event.map(|event| (event, status)));
            let run = || {
                run(status);
                Ok(())
            };
            // A panic has been printed already, and a callback runs only once, so there is nothing more to do.
            let _ = MutexGuard::unlocked(state, || without_panic(run));
            state.watch.callbacks.remove(watched);
            return;
        }
        self.has_due_callbacks.store(false, Relaxed);
        let deadline = Instant::now() + state.callbacks.poll_time;
        MutexGuard::unlocked(state, || poll_until(deadline, || self.has_due_callbacks.load(Relaxed)));
        if !state.has_callbacks() {
            state.graph.due.shrink_to(1024);
            (state.callbacks.has_active, state.callbacks.failed_attempts) = (false, 0);
            IS_ACTIVE.set(false);
        }
    }
}
