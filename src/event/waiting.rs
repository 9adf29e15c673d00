//! Waiting for events. A waiter does the work that it waits for where it can, polls briefly, and then sleeps.

use super::scheduler::MAX_FLIGHTS;
use super::threads::poll_until;
use super::{Backend, Event, Order, Scheduler, callbacks};
use crate::error::Result;
use crate::sync::atomic::Ordering::Relaxed;
use crate::sync::{Instant, thread_local};
use std::cell::Cell;
use std::sync::Arc;

thread_local!(static IS_POLLING: Cell<bool> = const { Cell::new(false) });

pub(super) fn is_polling() -> bool {
    IS_POLLING.get()
}

impl<D: Backend> Scheduler<D> {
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

    /// As [`Self::wait`], but the command has finished even after an error: it has failed, and will never run. So it
    /// can't touch the memory of a caller that has moved on.
    pub fn wait_or_cancel(self: &Arc<Self>, call: &'static str, command: &Arc<Event>) -> Result<()> {
        while let Err(error) = self.wait(call, std::slice::from_ref(command)) {
            let mut state = self.state.lock();
            state.graph.cancel(command, error.code);
            self.drive(state, MAX_FLIGHTS);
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
            let earlier = self.state.lock().graph.unfinished(order.id, serial);
            self.wait("clFinish", &earlier)?;
        }
        Ok(())
    }

    fn wait_for(self: &Arc<Self>, call: &'static str, event: &Arc<Event>, began: Instant) -> Result<()> {
        self.resume_if_exiting();
        let mut state = self.state.lock();
        let lane = state.graph.lane_of(event).and_then(|lane| state.lanes[lane].lane.clone());
        if let Some(lane) = lane {
            let next = state.graph.ready[lane.index].slow.front().copied();
            if let Some(node) = next.filter(|_| next == event.node() && !state.is_paused) {
                state.graph.ready[lane.index].slow.pop_front();
                let watched = self.watch_wait(&mut state, call, event);
                self.run_host_step(&mut state, lane.index, node);
                state.watch.end_wait(watched);
            }
            self.drive(state, MAX_FLIGHTS);
            let poll_times = if callbacks::is_on_duty() { lane.poll_times.background } else { lane.poll_times.waiter };
            let is_finished = || event.is_finished() || (self.poll(&lane) && event.is_finished());
            IS_POLLING.set(true);
            lane.pollers.fetch_add(1, Relaxed);
            let has_finished = poll_until(began + poll_times, is_finished);
            lane.pollers.fetch_sub(1, Relaxed);
            IS_POLLING.set(false);
            if has_finished {
                return Ok(());
            }
            state = self.state.lock();
        }
        let watched = self.watch_wait(&mut state, call, event);
        let relief = self.relieve(&mut state, event, began);
        event.finished.wait_while(&mut state, |_| relief.is_ok() && !event.is_finished());
        state.watch.end_wait(watched);
        relief
    }
}
