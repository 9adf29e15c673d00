//! A device queue's two threads. Neither runs the application's code, and both end when the device is lost.

use super::{DeviceQueue, Scheduler, drive::MAX_IN_FLIGHT, threads::poll_until};
use crate::event::Backend;
use crate::sync::{Instant, MutexGuard, atomic::Ordering::Relaxed};

impl<B: Backend> Scheduler<B> {
    /// The completion thread. It polls while things keep happening, and then sleeps: on the timeline while batches
    /// are in flight, and otherwise until one is.
    pub(super) fn complete_batches(&self, queue: &DeviceQueue<B>) {
        self.state.lock().queues[queue.index].is_awake = true;
        loop {
            if !queue.poll_times.background.is_zero() {
                self.poll_while_busy(queue);
            }
            let mut state = self.state.lock();
            if state.queues[queue.index].queue.is_none() {
                state.queues[queue.index].is_awake = false;
                return;
            }
            let value = queue.awaited.load(Relaxed);
            if value == 0 {
                state.queues[queue.index].is_awake = false;
                queue.has_batches.wait(&mut state);
                state.queues[queue.index].is_awake = true;
                continue;
            }
            drop(state);
            match queue.backend.wait(value) {
                Ok(()) => self.retire(queue, value),
                Err(error) => self.lose(queue, &error),
            }
        }
    }

    /// Polls until nothing has happened for a while. Meanwhile, enqueues leave it to us to start an idle device.
    fn poll_while_busy(&self, queue: &DeviceQueue<B>) {
        self.state.lock().queues[queue.index].is_polled = true;
        let mut seen = 0;
        let mut has_news = || {
            if queue.is_gathering.load(Relaxed) {
                if !poll_until(Instant::now() + queue.poll_times.gathering, || !queue.is_gathering.load(Relaxed)) {
                    queue.is_gathering.store(false, Relaxed);
                    self.drive(self.lock_spinning(queue), MAX_IN_FLIGHT);
                }
                return true;
            }
            let awaited = queue.awaited.load(Relaxed);
            // Two pollers would only contend for the Vulkan driver's locks.
            std::mem::replace(&mut seen, awaited) != awaited || (queue.pollers.load(Relaxed) == 0 && self.poll(queue))
        };
        while poll_until(Instant::now() + queue.poll_times.background, &mut has_news) {}
        let mut state = self.state.lock();
        state.queues[queue.index].is_polled = false;
        self.drive(state, MAX_IN_FLIGHT);
    }

    /// The worker thread. It runs slow host steps, and whatever other threads had no time for.
    pub(super) fn work(&self, queue: &DeviceQueue<B>) {
        loop {
            let mut state = self.state.lock();
            while !state.needs_worker(queue.index) {
                if state.queues[queue.index].queue.is_none() {
                    return;
                } else if let Some(length) = state.pause_for_worker.take() {
                    MutexGuard::unlocked(&mut state, || self.resume_after(length));
                } else {
                    queue.needs_worker.wait(&mut state);
                }
            }
            self.drive(state, MAX_IN_FLIGHT);
            let mut state = self.state.lock();
            if !state.is_paused
                && let Some(node) = state.graph.ready[queue.index].slow.pop_front()
            {
                self.run_host_step(&mut state, queue.index, node);
                self.drive(state, MAX_IN_FLIGHT);
            }
        }
    }
}
