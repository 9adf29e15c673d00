//! All that the scheduler's lock guards, and the questions that its threads ask of that.

use super::queue::{self, DeviceQueue, QueueState};
use super::watch::Watch;
use crate::event::{Backend, graph::Graph};
use crate::sync::{MutexGuard, atomic::Ordering::Relaxed};
use std::time::Duration;

pub(super) type Guard<'a, B> = MutexGuard<'a, State<B>>;

pub(super) struct State<B: Backend> {
    pub graph: Graph<B::Work>,
    pub queues: Vec<QueueState<B>>,
    pub callbacks: CallbackThreads,
    pub watch: Watch,
    /// No batch, host step or callback may start, since the process is exiting.
    pub is_paused: bool,
    /// A worker is to end the pause, since no thread could be started for that.
    pub pause_for_worker: Option<std::time::Duration>,
    pub running_host_steps: usize,
}

#[derive(Default)]
pub(super) struct CallbackThreads {
    /// One of them is running the due callbacks.
    pub has_active: bool,
    /// How many are starting, or waiting to become the active one.
    pub spare: usize,
    /// Attempts to start a thread that have failed in a row, while callbacks were due.
    pub failed_attempts: u32,
    /// How long the active one polls for another callback.
    pub poll_time: Duration,
}

impl<B: Backend> State<B> {
    pub fn new() -> Self {
        let (graph, queues, callbacks, watch) = Default::default();
        Self { graph, queues, callbacks, watch, is_paused: false, pause_for_worker: None, running_host_steps: 0 }
    }

    /// Whether a callback may start now.
    pub fn has_callbacks(&self) -> bool {
        !self.is_paused && !self.graph.due.is_empty()
    }

    pub fn can_submit(&self, queue: usize, most_in_flight: usize) -> bool {
        let state = &self.queues[queue];
        let is_free = !state.is_submitting && !state.is_held;
        !self.graph.ready[queue].device.is_empty() && is_free && state.in_flight.len() < most_in_flight
    }

    pub fn is_polled_and_idle(&self, queue: usize) -> bool {
        self.queues[queue].is_polled && self.queues[queue].in_flight.is_empty()
    }

    /// Whether the device queue has ready work that its completion thread might never start.
    pub fn needs_worker(&self, queue: usize) -> bool {
        let (ready, is_stalled) =
            (&self.graph.ready[queue], self.can_submit(queue, 1) && !self.queues[queue].is_polled);
        !self.is_paused && (!ready.quick.is_empty() || !ready.slow.is_empty() || is_stalled)
    }

    /// Whether no other thread and no device is at work on a command.
    pub fn is_quiet(&self) -> bool {
        let is_idle = |queue: &QueueState<B>| {
            queue.in_flight.is_empty() && !queue.is_submitting && !queue.is_retiring && !queue.is_awake
        };
        let pollers: usize = self.queues.iter().map(|queue| queue.pollers.load(Relaxed)).sum();
        // A signal handler may exit from within its thread's own poll.
        self.running_host_steps == 0 && self.queues.iter().all(is_idle) && pollers <= queue::is_poller().into()
    }

    /// Makes the oldest batch in flight the one that threads poll for, unless an earlier one is still being retired.
    pub fn await_next_batch(&mut self, queue: &DeviceQueue<B>) {
        let state = &self.queues[queue.index];
        if let Some(batch) = state.in_flight.front().filter(|_| !state.is_retiring) {
            self.graph.start(batch.steps[0].node);
            queue.awaited.store(batch.value, Relaxed);
            queue.has_batches.notify_one();
        }
    }
}
