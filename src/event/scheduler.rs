//! Does what the graph asks for: submits batches, retires them and runs host steps.
//!
//! Whoever changes the graph then calls [`Scheduler::drive`], which starts what it can and wakes a thread for the
//! rest. So ready work always has a thread that will come to it: while a lane has batches in flight, that is its
//! completion thread. One thread at a time submits to a lane, and one retires from it, both in order.

use super::callbacks::{Callbacks, Crew};
use super::graph::{Graph, Ready};
use super::stall::Watch;
use super::threads::{poll_until, spawn, without_panic};
use super::{Backend, Command, Event, Label, PollTimes, StallAlarm, Step, waiting};
use crate::error::{Error, Result};
use crate::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use crate::sync::{Condvar, Instant, Mutex, MutexGuard, sleep};
use crate::sys::clock;
use opencl_sys::{CL_COMPLETE, CL_QUEUED, CL_SUBMITTED};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

/// An enqueue submits only while fewer batches than this are in flight. Past it, commands gather.
const EAGER_FLIGHTS: usize = 2;
/// The most batches in flight on a lane.
pub(super) const MAX_FLIGHTS: usize = 3;
/// How many batches and quick steps one call takes on before it leaves the rest to the lane's threads.
const CHORES: usize = 16;
/// About how long it takes to record and submit a batch.
const SUBMISSION_TIME: Duration = Duration::from_micros(20);

pub struct Scheduler<D: Backend> {
    pub(super) state: Mutex<State<D>>,
    pub(super) callbacks: Callbacks,
    pub(super) watch_wakes: Condvar,
    unstarted: Mutex<Unstarted>,
}

/// The threads that the next lane must start.
struct Unstarted {
    callbacks: bool,
    watch: Option<Arc<StallAlarm>>,
}

pub(super) type Guard<'a, D> = MutexGuard<'a, State<D>>;

pub(super) struct State<D: Backend> {
    pub graph: Graph<D::Work>,
    pub lanes: Vec<QueueState<D>>,
    pub crew: Crew,
    pub watch: Watch,
    /// No batch, host step or callback may start.
    pub is_paused: bool,
    /// A lane's worker is to end the pause, since no thread could be started for that.
    pub lacks_exit_thread: bool,
    running_host_steps: usize,
}

/// A device queue, with a completion thread and a worker for host steps.
pub struct DeviceQueue<D> {
    pub backend: D,
    pub(super) index: usize,
    pub(super) poll_times: PollTimes,
    /// The timeline value of the batch to retire next, or 0. Threads poll it without the lock.
    pub(super) awaited: Apart<AtomicU64>,
    /// An enqueue has left ready work for the completion thread to submit.
    pub(super) is_gathering: Apart<AtomicBool>,
    /// How many waiters are polling the device.
    pub(super) pollers: Arc<AtomicUsize>,
    pub(super) has_flights: Condvar,
    pub(super) has_chores: Condvar,
    is_resumed: Condvar,
}

/// A value that threads poll, on cache lines of its own so that polling slows nobody who writes its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Apart<T>(T);

impl<T> std::ops::Deref for Apart<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

pub(super) struct QueueState<D: Backend> {
    /// `None` once it is lost.
    pub lane: Option<Arc<DeviceQueue<D>>>,
    flights: VecDeque<Flight<D>>,
    /// The lane's own count, which is still wanted once the lane is lost.
    pollers: Arc<AtomicUsize>,
    /// The completion thread may be in a call to the device, even about a batch that another thread has retired.
    pub is_awake: bool,
    /// The completion thread is polling, and drives before it stops.
    pub is_attended: bool,
    /// See [`Scheduler::hold_submissions`].
    is_held: bool,
    is_submitting: bool,
    is_retiring: bool,
}

struct Flight<D: Backend> {
    value: u64,
    batch: D::Batch,
    steps: Vec<Step<D::Work>>,
}

impl<D: Backend> Scheduler<D> {
    pub fn new(alarm: Option<StallAlarm>) -> Arc<Self> {
        let (graph, lanes, crew, watch, callbacks, watch_wakes) = Default::default();
        let state =
            State { graph, lanes, crew, watch, is_paused: false, lacks_exit_thread: false, running_host_steps: 0 };
        let unstarted = Mutex::new(Unstarted { callbacks: true, watch: alarm.map(Arc::new) });
        Arc::new(Self { state: Mutex::new(state), callbacks, watch_wakes, unstarted })
    }

    /// Starts those of the threads that serve all lanes which an earlier call hasn't.
    fn start_threads(self: &Arc<Self>) -> Result<()> {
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

    /// Starts a device's threads, which last until it is lost.
    pub fn add_queue(self: &Arc<Self>, backend: D) -> Result<Arc<DeviceQueue<D>>> {
        self.start_threads()?;
        let (poll_times, mut state) = (backend.poll_times(), self.state.lock());
        state.crew.poll_times = state.crew.poll_times.max(poll_times.background);
        let (awaited, is_gathering, pollers, has_flights, has_chores, is_resumed) = Default::default();
        let index = state.lanes.len();
        let lane = Arc::new(DeviceQueue {
            backend,
            index,
            poll_times,
            awaited,
            is_gathering,
            pollers,
            has_flights,
            has_chores,
            is_resumed,
        });
        state.lanes.push(QueueState {
            lane: Some(lane.clone()),
            flights: VecDeque::new(),
            pollers: lane.pollers.clone(),
            is_awake: false,
            is_attended: false,
            is_held: false,
            is_submitting: false,
            is_retiring: false,
        });
        state.graph.ready.push(Ready::default());
        drop(state);
        let start = |name, run: fn(&Self, &DeviceQueue<D>)| {
            let (scheduler, lane) = (self.clone(), lane.clone());
            spawn(name, move || run(&scheduler, &lane))
        };
        let started = start("vulcl-complete", Self::complete_batches).and_then(|()| start("vulcl-work", Self::work));
        started.inspect_err(|error| self.lose(&lane, error))?;
        Ok(lane)
    }

    /// Takes the lock on a path where microseconds count. It is held for less time than a sleeper takes to wake.
    pub(super) fn lock_awake(&self, lane: &DeviceQueue<D>) -> Guard<'_, D> {
        let mut state = self.state.try_lock();
        if state.is_none() {
            poll_until(Instant::now() + lane.poll_times.background, || {
                state = self.state.try_lock();
                state.is_some()
            });
        }
        state.unwrap_or_else(|| self.state.lock())
    }

    /// Never waits for the device.
    pub fn enqueue(&self, lane: &DeviceQueue<D>, command: Command<D::Work>, label: Label) -> Arc<Event> {
        let event = Arc::new(Event::new(CL_QUEUED, command.is_profiled, label));
        let mut state = self.lock_awake(lane);
        state.graph.add_command(&event, lane.index, command);
        self.drive(state, EAGER_FLIGHTS);
        event
    }

    /// Submits at once what would otherwise gather for a moment longer.
    pub fn flush(&self) {
        self.drive(self.state.lock(), MAX_FLIGHTS);
    }

    pub fn user_event(&self, label: Label) -> Arc<Event> {
        self.external_event(None, label)
    }

    /// Stands for work that some other thread does for the lane's commands. That thread sets it like a user event.
    pub fn background_event(&self, lane: &DeviceQueue<D>, label: Label) -> Arc<Event> {
        self.external_event(Some(lane.index), label)
    }

    fn external_event(&self, lane: Option<usize>, label: Label) -> Arc<Event> {
        let event = Arc::new(Event::new(CL_SUBMITTED, false, label));
        self.state.lock().graph.add_external(&event, lane);
        event
    }

    /// Lets the lane's commands gather until [`Self::resume_submissions`], for something that would block a submission.
    /// One caller at a time has the hold, and ready work is submitted between two of them.
    pub fn hold_submissions(&self, lane: &DeviceQueue<D>) {
        let mut state = self.state.lock();
        lane.is_resumed.wait_while(&mut state, |state| state.lanes[lane.index].is_held);
        state.lanes[lane.index].is_held = true;
        while state.lanes[lane.index].is_submitting {
            MutexGuard::unlocked(&mut state, || sleep(SUBMISSION_TIME));
        }
    }

    pub fn resume_submissions(&self, lane: &DeviceQueue<D>) {
        let mut state = self.state.lock();
        state.lanes[lane.index].is_held = false;
        lane.is_resumed.notify_one();
        self.drive(state, MAX_FLIGHTS);
    }

    /// Gives a user event its final status, unless it has one already.
    pub fn set_user_status(&self, event: &Event, status: i32) -> bool {
        let mut state = self.state.lock();
        let Some(node) = event.node() else { return false };
        state.graph.conclude(node, if status == CL_COMPLETE { Ok(None) } else { Err(status) });
        self.drive(state, MAX_FLIGHTS);
        true
    }

    /// How many commands and user events haven't ended.
    pub fn nodes(&self) -> usize {
        self.state.lock().graph.len()
    }

    /// Starts ready work, with at most `flights` batches in flight on a lane, and releases the lock.
    pub(super) fn drive(&self, mut state: Guard<D>, flights: usize) {
        // What an application enqueues within microseconds, such as a launch and a read, then makes one trip.
        let may_gather = |state: &State<D>, lane: usize| flights == EAGER_FLIGHTS && state.is_attended_and_idle(lane);
        for _ in 0..CHORES {
            self.announce_callbacks(&state);
            let lanes = 0..state.lanes.len();
            if state.is_paused {
                break;
            } else if let Some(lane) =
                lanes.clone().find(|&lane| state.can_submit(lane, flights) && !may_gather(&state, lane))
            {
                self.submit(&mut state, lane);
            } else if let Some((lane, node)) =
                lanes.into_iter().find_map(|lane| Some((lane, state.graph.ready[lane].quick.pop_front()?)))
            {
                self.run_host_step(&mut state, lane, node);
            } else {
                break;
            }
        }
        self.announce_callbacks(&state);
        for index in 0..state.lanes.len() {
            let Some(lane) = &state.lanes[index].lane else { continue };
            if state.has_chores(index) {
                lane.has_chores.notify_one();
            }
            if state.is_attended_and_idle(index) && state.can_submit(index, 1) && !state.is_paused {
                lane.is_gathering.store(true, Relaxed);
            }
        }
        let discarded = std::mem::take(&mut state.graph.discarded);
        drop(state);
        drop(discarded);
    }

    fn submit(&self, state: &mut Guard<D>, index: usize) {
        let Some(lane) = state.lanes[index].lane.clone() else { return };
        lane.is_gathering.store(false, Relaxed);
        let mut steps = state.graph.take_batch(index, |work| lane.backend.portion(work));
        if steps.is_empty() {
            return;
        }
        state.lanes[index].is_submitting = true;
        let submitted = MutexGuard::unlocked(state, || {
            let submitted = without_panic(|| lane.backend.submit(&mut steps));
            submitted.inspect_err(|error| self.report(&lane, error))
        });
        match (submitted, state.graph.ready[index].lost) {
            (Ok((value, batch)), None) => {
                state.lanes[index].flights.push_back(Flight { value, batch, steps });
                state.await_next_flight(&lane);
            }
            (Ok((_, batch)), Some(code)) => Self::abandon(state, steps, Some(batch), code),
            (Err(error), _) => Self::abandon(state, steps, None, error.code),
        }
        // Only now, so that nothing that lists a failed step is submitted.
        state.lanes[index].is_submitting = false;
    }

    fn abandon(state: &mut Guard<D>, steps: Vec<Step<D::Work>>, batch: Option<D::Batch>, code: i32) {
        for step in &steps {
            state.graph.conclude(step.node, Err(code));
        }
        MutexGuard::unlocked(state, || drop((batch, steps)));
    }

    /// Completes the commands of the batch that reached `value`, unless another thread has taken that on.
    pub(super) fn retire(&self, lane: &DeviceQueue<D>, value: u64) {
        let mut state = self.lock_awake(lane);
        if lane.awaited.load(Relaxed) != value {
            return;
        }
        let Some(Flight { batch, mut steps, .. }) = state.lanes[lane.index].flights.pop_front() else { return };
        state.lanes[lane.index].is_retiring = true;
        lane.awaited.store(0, Relaxed);
        drop(state);

        let finished = without_panic(|| lane.backend.finish(batch, &mut steps));
        let outcome = finished.inspect_err(|error| self.report(lane, error)).map_err(|error| error.code);
        let goes_on = |step: &mut Step<D::Work>| !step.is_last && step.failure.is_none() && outcome.is_ok();
        let unfinished: Vec<_> = steps.extract_if(.., goes_on).collect();
        // The work goes first, so that memory which only it held is free by the time that anyone sees it complete.
        let ran: smallvec::SmallVec<[_; 4]> =
            steps.into_iter().map(|step| (step.node, step.failure.map_or(Ok(step.times), Err))).collect();

        let mut state = self.lock_awake(lane);
        for (node, own) in ran {
            state.graph.conclude(node, outcome.and(own));
        }
        for step in unfinished {
            state.graph.resume(step.node, lane.index, step.work);
        }
        state.lanes[lane.index].is_retiring = false;
        state.await_next_flight(lane);
        self.drive(state, MAX_FLIGHTS);
    }

    /// The caller has removed `node` from a list of host steps, and drives afterwards.
    pub(super) fn run_host_step(&self, state: &mut Guard<D>, index: usize, node: usize) {
        let (Some(lane), Some(step)) = (state.lanes[index].lane.clone(), state.graph.take_host_step(node)) else {
            return;
        };
        self.announce_callbacks(state);
        state.running_host_steps += 1;
        let outcome = MutexGuard::unlocked(state, || {
            let started = clock::now();
            without_panic(step).inspect_err(|error| self.report(&lane, error)).map_err(|error| error.code)?;
            Ok(Some((started, clock::now())))
        });
        state.running_host_steps -= 1;
        state.graph.conclude(node, outcome);
    }

    fn report(&self, lane: &DeviceQueue<D>, error: &Error) {
        if lane.backend.is_lost() { self.lose(lane, error) } else { lane.backend.report(error) }
    }

    /// Fails all of a lane's commands, and ends its threads.
    pub fn lose(&self, lane: &DeviceQueue<D>, error: &Error) {
        let mut state = self.state.lock();
        let Some(_lane) = state.lanes[lane.index].lane.take() else { return };
        let flights = std::mem::take(&mut state.lanes[lane.index].flights);
        lane.awaited.store(0, Relaxed);
        for step in flights.iter().flat_map(|flight| &flight.steps) {
            state.graph.conclude(step.node, Err(error.code));
        }
        state.graph.lose(lane.index, error.code);
        lane.has_flights.notify_all();
        lane.has_chores.notify_all();
        self.drive(state, MAX_FLIGHTS);
        let in_flight = flights.iter().flat_map(|flight| &flight.steps).map(|step| &step.work);
        lane.backend.report(&lane.backend.explain_loss(error, in_flight));
    }

    /// Retires the lane's next batch if it has run. Tells whether there was anything to act on.
    pub(super) fn poll(&self, lane: &DeviceQueue<D>) -> bool {
        let value = lane.awaited.load(Relaxed);
        match if value > 0 { lane.backend.has_reached(value) } else { Ok(false) } {
            Ok(false) => return false,
            Ok(true) => self.retire(lane, value),
            Err(error) => self.lose(lane, &error),
        }
        true
    }
}

impl<D: Backend> QueueState<D> {
    /// The nodes of the batch that the device is in.
    pub fn running_steps(&self) -> impl Iterator<Item = usize> {
        self.flights.iter().take(1).flat_map(|flight| &flight.steps).map(|step| step.node)
    }
}

impl<D: Backend> State<D> {
    fn can_submit(&self, lane: usize, flights: usize) -> bool {
        let state = &self.lanes[lane];
        let is_free = !state.is_submitting && !state.is_held;
        !self.graph.ready[lane].device.is_empty() && is_free && state.flights.len() < flights
    }

    fn is_attended_and_idle(&self, lane: usize) -> bool {
        self.lanes[lane].is_attended && self.lanes[lane].flights.is_empty()
    }

    /// Whether the lane has ready work that its completion thread isn't sure to come to.
    pub fn has_chores(&self, lane: usize) -> bool {
        let (ready, is_stalled) = (&self.graph.ready[lane], self.can_submit(lane, 1) && !self.lanes[lane].is_attended);
        !self.is_paused && (!ready.quick.is_empty() || !ready.slow.is_empty() || is_stalled)
    }

    /// Whether no other thread and no device is at work on a command.
    pub fn is_quiet(&self) -> bool {
        let is_idle = |lane: &QueueState<D>| {
            lane.flights.is_empty() && !lane.is_submitting && !lane.is_retiring && !lane.is_awake
        };
        let pollers: usize = self.lanes.iter().map(|lane| lane.pollers.load(Relaxed)).sum();
        // A signal handler may exit from within its thread's own poll.
        self.running_host_steps == 0 && self.lanes.iter().all(is_idle) && pollers <= waiting::is_polling().into()
    }

    fn await_next_flight(&mut self, lane: &DeviceQueue<D>) {
        let state = &self.lanes[lane.index];
        if let Some(flight) = state.flights.front().filter(|_| !state.is_retiring) {
            self.graph.start(flight.steps[0].node);
            lane.awaited.store(flight.value, Relaxed);
            lane.has_flights.notify_one();
        }
    }
}
