//! A device queue: where a device's batches go, and those that are in flight there.

use crate::event::{Backend, PollTimes, Step};
use crate::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use crate::sync::{Condvar, thread_local};
use std::{cell::Cell, collections::VecDeque, sync::Arc};

thread_local!(static IS_POLLING: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is in [`DeviceQueue::as_poller`].
pub(super) fn is_poller() -> bool {
    IS_POLLING.get()
}

/// One for each open device, shared by all its command queues. It has a completion thread, and a worker for host steps.
pub struct DeviceQueue<B> {
    pub backend: B,
    pub(super) index: usize,
    pub(super) poll_times: PollTimes,
    /// The timeline value of the batch to retire next, or 0. Threads poll it without the lock.
    pub(super) awaited: CachePadded<AtomicU64>,
    /// An enqueue has left ready work for the completion thread to submit.
    pub(super) is_gathering: CachePadded<AtomicBool>,
    /// How many waiters are polling the device.
    pub(super) pollers: Arc<AtomicUsize>,
    pub(super) has_batches: Condvar,
    pub(super) needs_worker: Condvar,
    pub(super) is_resumed: Condvar,
}

/// A value that threads poll, on cache lines of its own so that polling slows nobody who writes its neighbours.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct CachePadded<T>(T);

impl<T> std::ops::Deref for CachePadded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The part of a device queue that is under the scheduler's lock.
pub(super) struct QueueState<B: Backend> {
    /// `None` once the device is lost.
    pub queue: Option<Arc<DeviceQueue<B>>>,
    /// The batches that are submitted and not yet retired, oldest first.
    pub in_flight: VecDeque<InFlightBatch<B>>,
    /// The queue's own count, which an exit needs even after the queue is lost.
    pub pollers: Arc<AtomicUsize>,
    /// The completion thread may be in a call to the device, even about a batch that another thread has retired.
    pub is_awake: bool,
    /// The completion thread is polling, and will submit any ready work before it stops.
    pub is_polled: bool,
    /// Nothing may be submitted, since `Scheduler::hold_submissions` was called.
    pub is_held: bool,
    pub is_submitting: bool,
    pub is_retiring: bool,
}

pub(super) struct InFlightBatch<B: Backend> {
    /// The timeline reaches it when the batch has run.
    pub value: u64,
    pub batch: B::Batch,
    pub steps: Vec<Step<B::Work>>,
}

impl<B: Backend> DeviceQueue<B> {
    pub(super) fn new(backend: B, index: usize, poll_times: PollTimes) -> Self {
        let (awaited, is_gathering, pollers, has_batches, needs_worker, is_resumed) = Default::default();
        Self { backend, index, poll_times, awaited, is_gathering, pollers, has_batches, needs_worker, is_resumed }
    }

    /// Counts this thread among the pollers while it runs `poll`.
    pub(super) fn as_poller(&self, poll: impl FnOnce() -> bool) -> bool {
        IS_POLLING.set(true);
        self.pollers.fetch_add(1, Relaxed);
        let result = poll();
        self.pollers.fetch_sub(1, Relaxed);
        IS_POLLING.set(false);
        result
    }
}

impl<B: Backend> QueueState<B> {
    pub fn new(queue: &Arc<DeviceQueue<B>>) -> Self {
        let (in_flight, is_awake, is_polled, is_held, is_submitting, is_retiring) = Default::default();
        let (pollers, queue) = (queue.pollers.clone(), Some(queue.clone()));
        Self { queue, in_flight, pollers, is_awake, is_polled, is_held, is_submitting, is_retiring }
    }

    /// The nodes of the batch that the device is running.
    pub fn running_steps(&self) -> impl Iterator<Item = usize> {
        self.in_flight.iter().take(1).flat_map(|batch| &batch.steps).map(|step| step.node)
    }
}
