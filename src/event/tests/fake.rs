//! A device whose work is closures. It runs steps that no barrier parts in reverse, as a real one may.

use crate::error::{Error, Result, ensure};
use crate::event::{
    Backend, Command, DeviceQueue, Event, Job, Label, Order, Place, PollTimes, Portion, Scheduler, Step,
};
use crate::sync::{Condvar, Mutex};
use crate::sys::clock;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub type Action = Arc<dyn Fn() + Send + Sync>;

pub struct Work {
    pub on_device: Action,
    pub on_host: Option<Action>,
    /// The portions that come before the last, which alone acts.
    pub idle_portions: u32,
}

#[derive(Default)]
pub struct Fake {
    state: Mutex<FakeState>,
    changed: Condvar,
    poll_times: PollTimes,
}

#[derive(Default)]
pub struct FakeState {
    pub is_paused: bool,
    pub is_lost: bool,
    pub refuses: bool,
    /// The length of each batch that was submitted.
    pub batches: Vec<usize>,
    pub reports: Vec<String>,
    waiting: VecDeque<Vec<Action>>,
}

impl FakeState {
    fn run_until(&mut self, value: u64) -> Result<bool> {
        ensure!(!self.is_lost, CL_OUT_OF_RESOURCES, "lost");
        while ((self.batches.len() - self.waiting.len()) as u64) < value {
            if self.is_paused {
                return Ok(false);
            }
            self.waiting.pop_front().unwrap().iter().for_each(|action| action());
        }
        Ok(true)
    }
}

impl Fake {
    pub fn with<T>(&self, access: impl FnOnce(&mut FakeState) -> T) -> T {
        let result = access(&mut self.state.lock());
        self.changed.notify_all();
        result
    }
}

impl Backend for Fake {
    type Work = Work;
    type Batch = ();

    fn portion(&self, work: &mut Work) -> Option<Portion> {
        work.idle_portions = work.idle_portions.checked_sub(1)?;
        Some(Portion { weight: 1, is_timed: false, is_last: false })
    }

    fn submit(&self, steps: &mut [Step<Work>]) -> Result<(u64, ())> {
        let mut state = self.state.lock();
        ensure!(!state.is_lost, CL_OUT_OF_RESOURCES, "lost");
        ensure!(!state.refuses, CL_OUT_OF_RESOURCES, "refused");
        let overlapping = steps.chunk_by(|_, next| !next.is_dependent);
        state.waiting.push_back(
            overlapping
                .flat_map(|it| it.iter().rev())
                .filter(|it| it.is_last)
                .map(|it| it.work.on_device.clone())
                .collect(),
        );
        state.batches.push(steps.len());
        Ok((state.batches.len() as u64, ()))
    }

    fn has_reached(&self, value: u64) -> Result<bool> {
        self.state.lock().run_until(value)
    }

    fn wait(&self, value: u64) -> Result<()> {
        let mut state = self.state.lock();
        while !state.run_until(value)? {
            self.changed.wait(&mut state);
        }
        Ok(())
    }

    fn finish(&self, (): (), steps: &mut [Step<Work>]) -> Result<()> {
        for step in steps {
            step.work.on_host.iter().filter(|_| step.is_last).for_each(|action| action());
            // A badly calibrated clock.
            step.times = Some((clock::now() - 1_000_000, clock::now() - 999_000));
        }
        Ok(())
    }

    fn is_lost(&self) -> bool {
        self.state.lock().is_lost
    }

    fn report(&self, error: &Error) {
        self.state.lock().reports.push(error.message.clone());
    }

    fn explain_loss<'a>(&'a self, error: &Error, _: impl Iterator<Item = &'a Work>) -> Error {
        error.clone()
    }

    fn poll_times(&self) -> PollTimes {
        self.poll_times
    }
}

#[derive(Clone)]
pub struct Rig {
    pub scheduler: Arc<Scheduler<Fake>>,
    pub queue: Arc<DeviceQueue<Fake>>,
}

impl Rig {
    pub fn new() -> Self {
        Self::on(Scheduler::new(None), PollTimes::default())
    }

    pub fn on(scheduler: Arc<Scheduler<Fake>>, poll_times: PollTimes) -> Self {
        Self { queue: scheduler.add_queue(Fake { poll_times, ..Fake::default() }).unwrap(), scheduler }
    }

    /// Enqueues on a queue that is in order.
    pub fn add(&self, order: &Order, job: Job<Work>, wait_list: &[&Arc<Event>]) -> Arc<Event> {
        self.add_as("command", order, job, wait_list)
    }

    pub fn add_as(&self, kind: &'static str, order: &Order, job: Job<Work>, wait_list: &[&Arc<Event>]) -> Arc<Event> {
        let wait_list: Vec<_> = wait_list.iter().copied().cloned().collect();
        let command = Command { job, order, place: Place::IN_ORDER, wait_list: &wait_list, is_profiled: false };
        self.scheduler.enqueue(&self.queue, command, Label::of(kind))
    }

    pub fn user_event(&self) -> Arc<Event> {
        self.scheduler.user_event(Label::of("user event"))
    }

    /// Gives the final status.
    pub fn wait(&self, event: &Arc<Event>) -> i32 {
        self.scheduler.wait("a wait", std::slice::from_ref(event)).unwrap();
        event.status()
    }

    pub fn nodes(&self) -> usize {
        self.scheduler.nodes()
    }
}

pub fn kernel(action: impl Fn() + Send + Sync + 'static) -> Job<Work> {
    kernel_in_portions(1, action)
}

pub fn kernel_in_portions(portions: u32, action: impl Fn() + Send + Sync + 'static) -> Job<Work> {
    let work = Work { on_device: Arc::new(action), on_host: None, idle_portions: portions - 1 };
    Job::Device { work, weight: 1, ends_on_host: false }
}

/// Waits for something that the layer's own threads must bring about.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_micros(200));
    }
}
