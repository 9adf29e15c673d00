//! The graph behind its lock, with the threads that move it forward, and the calls that add to it.
//!
//! `queue`, `watch` and `state` hold the data, and `drive` starts ready work. The other modules build on those, each
//! for one kind of thread: a device queue's `workers`, the application's `waiting` ones, and those for `callbacks`,
//! for `stall` reports and for a `pause`.

mod callbacks;
mod drive;
mod pause;
mod queue;
mod stall;
mod state;
mod threads;
mod waiting;
mod watch;
mod workers;

pub use queue::DeviceQueue;
pub use stall::StallAlarm;

use super::{Backend, Command, Event, Label, graph::Ready};
use crate::error::Result;
use crate::sync::{Condvar, Mutex, MutexGuard, atomic::AtomicBool, sleep};
use drive::{EAGER_IN_FLIGHT, MAX_IN_FLIGHT};
use opencl_sys::{CL_COMPLETE, CL_QUEUED, CL_SUBMITTED};
use queue::QueueState;
use state::State;
use std::{sync::Arc, time::Duration};
use threads::spawn;

/// About how long it takes to record and submit a batch.
const SUBMISSION_TIME: Duration = Duration::from_micros(20);

pub struct Scheduler<B: Backend> {
    state: Mutex<State<B>>,
    callback_wakes: Condvar,
    /// Lets the active callback thread poll for more without the lock.
    has_due_callbacks: AtomicBool,
    watch_wakes: Condvar,
    unstarted: Mutex<Unstarted>,
}

/// The threads that serve all device queues, and that have yet to be started.
struct Unstarted {
    callbacks: bool,
    watch: Option<Arc<StallAlarm>>,
}

impl<B: Backend> Scheduler<B> {
    pub fn new(alarm: Option<StallAlarm>) -> Arc<Self> {
        let (callback_wakes, has_due_callbacks, watch_wakes) = Default::default();
        let unstarted = Mutex::new(Unstarted { callbacks: true, watch: alarm.map(Arc::new) });
        Arc::new(Self { state: Mutex::new(State::new()), callback_wakes, has_due_callbacks, watch_wakes, unstarted })
    }

    fn start_shared_threads(self: &Arc<Self>) -> Result<()> {
        let mut unstarted = self.unstarted.lock();
        if unstarted.callbacks {
            self.start_callbacks()?;
            unstarted.callbacks = false;
        }
        if let Some(alarm) = unstarted.watch.clone() {
            let scheduler = self.clone();
            spawn("vulcl-watch", move || scheduler.watch(&alarm))?;
            unstarted.watch = None;
        }
        Ok(())
    }

    /// Makes a device's queue and starts its threads, which last until the device is lost.
    pub fn add_queue(self: &Arc<Self>, backend: B) -> Result<Arc<DeviceQueue<B>>> {
        self.start_shared_threads()?;
        let (poll_times, mut state) = (backend.poll_times(), self.state.lock());
        state.callbacks.poll_time = state.callbacks.poll_time.max(poll_times.background);
        let queue = Arc::new(DeviceQueue::new(backend, state.queues.len(), poll_times));
        state.queues.push(QueueState::new(&queue));
        state.graph.ready.push(Ready::default());
        drop(state);
        let start = |name, run: fn(&Self, &DeviceQueue<B>)| {
            let (scheduler, queue) = (self.clone(), queue.clone());
            spawn(name, move || run(&scheduler, &queue))
        };
        let started = start("vulcl-complete", Self::complete_batches).and_then(|()| start("vulcl-work", Self::work));
        started.inspect_err(|error| self.lose(&queue, error))?;
        Ok(queue)
    }

    /// Adds a command to the graph, and starts it if it can. It never waits for the device.
    pub fn enqueue(&self, queue: &DeviceQueue<B>, command: Command<B::Work>, label: Label) -> Arc<Event> {
        let event = Arc::new(Event::new(CL_QUEUED, command.is_profiled, label));
        let mut state = self.lock_spinning(queue);
        state.graph.add_command(&event, queue.index, command);
        self.drive(state, EAGER_IN_FLIGHT);
        event
    }

    /// Submits at once what would otherwise gather for a moment longer.
    pub fn flush(&self) {
        self.drive(self.state.lock(), MAX_IN_FLIGHT);
    }

    pub fn user_event(&self, label: Label) -> Arc<Event> {
        self.external_event(None, label)
    }

    /// An event for work that another thread does for the queue's commands. That thread sets it like a user event.
    pub fn background_event(&self, queue: &DeviceQueue<B>, label: Label) -> Arc<Event> {
        self.external_event(Some(queue.index), label)
    }

    fn external_event(&self, queue: Option<usize>, label: Label) -> Arc<Event> {
        let event = Arc::new(Event::new(CL_SUBMITTED, false, label));
        self.state.lock().graph.add_external(&event, queue);
        event
    }

    /// Submits nothing to the queue until [`Self::resume_submissions`], for a caller that would block a submission.
    /// One caller at a time has the hold, and ready work is submitted between two holds.
    pub fn hold_submissions(&self, queue: &DeviceQueue<B>) {
        let mut state = self.state.lock();
        queue.is_resumed.wait_while(&mut state, |state| state.queues[queue.index].is_held);
        state.queues[queue.index].is_held = true;
        while state.queues[queue.index].is_submitting {
            MutexGuard::unlocked(&mut state, || sleep(SUBMISSION_TIME));
        }
    }

    pub fn resume_submissions(&self, queue: &DeviceQueue<B>) {
        let mut state = self.state.lock();
        state.queues[queue.index].is_held = false;
        queue.is_resumed.notify_one();
        self.drive(state, MAX_IN_FLIGHT);
    }

    /// Gives a user event its final status, unless it has one already.
    pub fn set_user_status(&self, event: &Event, status: i32) -> bool {
        let mut state = self.state.lock();
        let Some(node) = event.node() else { return false };
        state.graph.conclude(node, if status == CL_COMPLETE { Ok(None) } else { Err(status) });
        self.drive(state, MAX_IN_FLIGHT);
        true
    }

    /// How many commands and user events haven't ended.
    pub fn nodes(&self) -> usize {
        self.state.lock().graph.len()
    }
}
