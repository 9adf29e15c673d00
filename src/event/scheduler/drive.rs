//! Does what the graph asks for: submits batches, retires them and runs host steps.
//!
//! Whoever changes the graph then calls [`Scheduler::drive`], which starts what it can and wakes a thread for the
//! rest. So some thread always comes to ready work: while a device queue has batches in flight, that is its completion
//! thread. One thread at a time submits to a device queue, and one retires from it, both in order.

use super::Scheduler;
use super::queue::{DeviceQueue, InFlightBatch};
use super::state::{Guard, State};
use super::threads::{poll_until, without_panic};
use crate::error::Error;
use crate::event::{Backend, Step};
use crate::sync::{Instant, MutexGuard, atomic::Ordering::Relaxed};
use crate::sys::clock;

/// An enqueue submits only while fewer batches than this are in flight. Otherwise commands gather for a later one.
pub(super) const EAGER_IN_FLIGHT: usize = 2;
/// The most batches in flight on a device queue.
pub(super) const MAX_IN_FLIGHT: usize = 3;
/// How many batches and quick steps one call starts before it leaves the rest to the device queue's threads.
const STARTS_PER_DRIVE: usize = 16;

impl<B: Backend> Scheduler<B> {
    /// Spins for the lock where microseconds count, since it is held for less time than a sleeper takes to wake.
    pub(super) fn lock_spinning(&self, queue: &DeviceQueue<B>) -> Guard<'_, B> {
        let mut state = self.state.try_lock();
        if state.is_none() {
            poll_until(Instant::now() + queue.poll_times.background, || {
                state = self.state.try_lock();
                state.is_some()
            });
        }
        state.unwrap_or_else(|| self.state.lock())
    }

    /// Starts ready work, with at most this many batches in flight on each device queue, and releases the lock.
    pub(super) fn drive(&self, mut state: Guard<B>, most_in_flight: usize) {
        // An enqueue leaves an idle device to a polling completion thread, which waits a moment. Commands that come
        // within microseconds, such as a launch and a read, then share one batch.
        let may_gather =
            |state: &State<B>, queue: usize| most_in_flight == EAGER_IN_FLIGHT && state.is_polled_and_idle(queue);
        for _ in 0..STARTS_PER_DRIVE {
            self.announce_callbacks(&state);
            let queues = 0..state.queues.len();
            if state.is_paused {
                break;
            } else if let Some(queue) =
                queues.clone().find(|&queue| state.can_submit(queue, most_in_flight) && !may_gather(&state, queue))
            {
                self.submit(&mut state, queue);
            } else if let Some((queue, node)) =
                queues.into_iter().find_map(|queue| Some((queue, state.graph.ready[queue].quick.pop_front()?)))
            {
                self.run_host_step(&mut state, queue, node);
            } else {
                break;
            }
        }
        self.announce_callbacks(&state);
        for index in 0..state.queues.len() {
            let Some(queue) = &state.queues[index].queue else { continue };
            if state.needs_worker(index) {
                queue.needs_worker.notify_one();
            }
            if state.is_polled_and_idle(index) && state.can_submit(index, 1) && !state.is_paused {
                queue.is_gathering.store(true, Relaxed);
            }
        }
        let discarded = std::mem::take(&mut state.graph.discarded);
        drop(state);
        drop(discarded);
    }

    /// Wakes a callback thread if any callback is due.
    pub(super) fn announce_callbacks(&self, state: &State<B>) {
        if state.has_callbacks() {
            self.has_due_callbacks.store(true, Relaxed);
            if !state.callbacks.has_active {
                self.callback_wakes.notify_one();
            }
        }
    }

    fn submit(&self, state: &mut Guard<B>, index: usize) {
        let Some(queue) = state.queues[index].queue.clone() else { return };
        queue.is_gathering.store(false, Relaxed);
        let mut steps = state.graph.take_batch(index, |work| queue.backend.portion(work));
        if steps.is_empty() {
            return;
        }
        state.queues[index].is_submitting = true;
        let submitted = MutexGuard::unlocked(state, || {
            let submitted = without_panic(|| queue.backend.submit(&mut steps));
            submitted.inspect_err(|error| self.report(&queue, error))
        });
        match (submitted, state.graph.ready[index].lost) {
            (Ok((value, batch)), None) => {
                state.queues[index].in_flight.push_back(InFlightBatch { value, batch, steps });
                state.await_next_batch(&queue);
            }
            (Ok((_, batch)), Some(code)) => Self::abandon(state, steps, Some(batch), code),
            (Err(error), _) => Self::abandon(state, steps, None, error.code),
        }
        // This is cleared only after the steps have failed, so that nothing that lists one of them is submitted.
        state.queues[index].is_submitting = false;
    }

    fn abandon(state: &mut Guard<B>, steps: Vec<Step<B::Work>>, batch: Option<B::Batch>, code: i32) {
        for step in &steps {
            state.graph.conclude(step.node, Err(code));
        }
        MutexGuard::unlocked(state, || drop((batch, steps)));
    }

    /// Completes the commands of the batch that reached `value`, unless another thread has taken that on.
    pub(super) fn retire(&self, queue: &DeviceQueue<B>, value: u64) {
        let mut state = self.lock_spinning(queue);
        if queue.awaited.load(Relaxed) != value {
            return;
        }
        let Some(InFlightBatch { batch, mut steps, .. }) = state.queues[queue.index].in_flight.pop_front() else {
            return;
        };
        state.queues[queue.index].is_retiring = true;
        queue.awaited.store(0, Relaxed);
        drop(state);

        let finished = without_panic(|| queue.backend.finish(batch, &mut steps));
        let outcome = finished.inspect_err(|error| self.report(queue, error)).map_err(|error| error.code);
        let goes_on = |step: &mut Step<B::Work>| !step.is_last && step.failure.is_none() && outcome.is_ok();
        let unfinished: Vec<_> = steps.extract_if(.., goes_on).collect();
        // The work is dropped first, so that memory which only it held is free before anyone sees it complete.
        let ran: smallvec::SmallVec<[_; 4]> =
            steps.into_iter().map(|step| (step.node, step.failure.map_or(Ok(step.times), Err))).collect();

        let mut state = self.lock_spinning(queue);
        for (node, own) in ran {
            state.graph.conclude(node, outcome.and(own));
        }
        for step in unfinished {
            state.graph.resume(step.node, queue.index, step.work);
        }
        state.queues[queue.index].is_retiring = false;
        state.await_next_batch(queue);
        self.drive(state, MAX_IN_FLIGHT);
    }

    /// The caller has removed `node` from a list of host steps, and calls [`Self::drive`] afterwards.
    pub(super) fn run_host_step(&self, state: &mut Guard<B>, index: usize, node: usize) {
        let (Some(queue), Some(step)) = (state.queues[index].queue.clone(), state.graph.take_host_step(node)) else {
            return;
        };
        self.announce_callbacks(state);
        state.running_host_steps += 1;
        let outcome = MutexGuard::unlocked(state, || {
            let started = clock::now();
            without_panic(step).inspect_err(|error| self.report(&queue, error)).map_err(|error| error.code)?;
            Ok(Some((started, clock::now())))
        });
        state.running_host_steps -= 1;
        state.graph.conclude(node, outcome);
    }

    fn report(&self, queue: &DeviceQueue<B>, error: &Error) {
        if queue.backend.is_lost() { self.lose(queue, error) } else { queue.backend.report(error) }
    }

    /// Fails all of a device queue's commands, and ends its threads.
    pub fn lose(&self, queue: &DeviceQueue<B>, error: &Error) {
        let mut state = self.state.lock();
        let Some(_queue) = state.queues[queue.index].queue.take() else { return };
        let in_flight = std::mem::take(&mut state.queues[queue.index].in_flight);
        queue.awaited.store(0, Relaxed);
        for step in in_flight.iter().flat_map(|batch| &batch.steps) {
            state.graph.conclude(step.node, Err(error.code));
        }
        state.graph.lose(queue.index, error.code);
        queue.has_batches.notify_all();
        queue.needs_worker.notify_all();
        self.drive(state, MAX_IN_FLIGHT);
        let work = in_flight.iter().flat_map(|batch| &batch.steps).map(|step| &step.work);
        queue.backend.report(&queue.backend.explain_loss(error, work));
    }

    /// Retires the device queue's next batch if it has run. Tells whether there was anything to act on.
    pub(super) fn poll(&self, queue: &DeviceQueue<B>) -> bool {
        let value = queue.awaited.load(Relaxed);
        match if value > 0 { queue.backend.has_reached(value) } else { Ok(false) } {
            Ok(false) => return false,
            Ok(true) => self.retire(queue, value),
            Err(error) => self.lose(queue, &error),
        }
        true
    }
}
