//! Waiting for events. A waiter does the work that it waits for where it can, polls briefly, and then sleeps.

use super::{Scheduler, callbacks, drive::MAX_IN_FLIGHT, threads::poll_until};
use crate::error::Result;
use crate::event::{Backend, Event, Order};
use crate::sync::Instant;
use std::{sync::Arc, time::Duration};

impl<B: Backend> Scheduler<B> {
    /// Returns when each event is complete or has failed. `call` is what a stall report calls the wait.
    /// It fails only in a callback, when the process is out of threads.
    pub fn wait(self: &Arc<Self>, call: &'static str, events: &[Arc<Event>]) -> Result<()> {
        let mut unfinished = events.iter().filter(|event| !event.is_finished()).peekable();
        if unfinished.peek().is_none() {
            return Ok(());
        }
        let (_span, began) = (tracing::debug_span!(target: "vulcl::event", "wait").entered(), Instant::now());
        unfinished.try_for_each(|event| self.wait_for(call, event, began))
    }

    /// As [`Self::wait`], but if the wait fails, so does the command, without running. It therefore can't touch the
    /// memory of a caller that has returned.
    pub fn wait_or_cancel(self: &Arc<Self>, call: &'static str, command: &Arc<Event>) -> Result<()> {
        while let Err(error) = self.wait(call, std::slice::from_ref(command)) {
            let mut state = self.state.lock();
            state.graph.cancel(command, error.code);
            self.drive(state, MAX_IN_FLIGHT);
            if command.has_failed() {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns when each command that the queue has now is complete or has failed. It fails as [`Self::wait`] does.
    pub fn finish(self: &Arc<Self>, order: &Order) -> Result<()> {
        let (last, serial) = {
            let state = self.state.lock();
            (order.last_commands(), state.graph.serial)
        };
        self.wait("clFinish", &last)?;
        // A command completes after all before it, but may fail ahead of them.
        if last.iter().any(|event| event.has_failed()) {
            let earlier = self.state.lock().graph.unfinished(|id| id == order.id, serial);
            self.wait("clFinish", &earlier)?;
        }
        Ok(())
    }

    /// The commands of all command queues that are neither complete nor have failed.
    pub fn unfinished_commands(&self) -> Vec<Arc<Event>> {
        self.state.lock().graph.unfinished(|order| order != Order::none().id, u64::MAX)
    }

    fn wait_for(self: &Arc<Self>, call: &'static str, event: &Arc<Event>, began: Instant) -> Result<()> {
        self.end_own_pause();
        let mut state = self.state.lock();
        let queue = state.graph.queue_of(event).and_then(|queue| state.queues[queue].queue.clone());
        if let Some(queue) = queue {
            let next = state.graph.ready[queue.index].slow.front().copied();
            if let Some(node) = next.filter(|_| next == event.node() && !state.is_paused) {
                state.graph.ready[queue.index].slow.pop_front();
                let watched = self.watch_wait(&mut state, call, event);
                self.run_host_step(&mut state, queue.index, node);
                state.watch.waits.remove(watched);
            }
            let poll_time = match (state.graph.is_throttled(event), callbacks::is_active()) {
                (true, _) => Duration::ZERO,
                (false, true) => queue.poll_times.background,
                (false, false) => queue.poll_times.waiter,
            };
            self.drive(state, MAX_IN_FLIGHT);
            let is_finished = || event.is_finished() || (self.poll(&queue) && event.is_finished());
            if queue.as_poller(|| poll_until(began + poll_time, is_finished)) {
                return Ok(());
            }
            state = self.state.lock();
        }
        let watched = self.watch_wait(&mut state, call, event);
        let handover = self.hand_over(&mut state, event, began);
        event.finished.wait_while(&mut state, |_| handover.is_ok() && !event.is_finished());
        state.watch.waits.remove(watched);
        handover
    }
}
