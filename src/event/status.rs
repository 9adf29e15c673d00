//! What an event shows to the outside. Anyone may read it; only the graph writes it, under the scheduler's lock.

use super::label::Label;
use crate::sync::Condvar;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};
use crate::sys::clock;
use opencl_sys::CL_COMPLETE;
use std::panic::{AssertUnwindSafe, catch_unwind};

const NO_NODE: usize = usize::MAX;

#[derive(Debug)]
pub struct Event {
    status: AtomicI32,
    node: AtomicUsize,
    pub(super) is_profiled: bool,
    /// In the order of the fields of [`Times`].
    times: [AtomicU64; 4],
    /// Notified when the status becomes final.
    pub(super) finished: Condvar,
    pub label: Label,
    /// The `cl_event` by which the application knows it, or 0.
    handle: AtomicUsize,
}

/// Nanoseconds on the host's clock, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    pub queued: u64,
    pub submitted: u64,
    pub started: u64,
    pub ended: u64,
}

impl Event {
    pub(super) fn new(status: i32, is_profiled: bool, label: Label) -> Self {
        let now = if is_profiled { clock::now() } else { 0 };
        let times = [now, 0, 0, 0].map(AtomicU64::new);
        let (status, node, handle) = (AtomicI32::new(status), AtomicUsize::new(NO_NODE), AtomicUsize::new(0));
        Self { status, node, is_profiled, times, finished: Condvar::new(), label, handle }
    }

    pub fn set_handle(&self, address: usize) {
        self.handle.store(address, Relaxed);
    }

    /// `CL_QUEUED`, `CL_SUBMITTED`, `CL_RUNNING`, `CL_COMPLETE` or an error. It only ever falls.
    pub fn status(&self) -> i32 {
        self.status.load(Acquire)
    }

    /// Complete, or failed.
    pub fn is_finished(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    pub fn has_failed(&self) -> bool {
        self.status() < CL_COMPLETE
    }

    /// Present once a profiled command is complete.
    pub fn times(&self) -> Option<Times> {
        self.times_at(self.status())
    }

    fn times_at(&self, status: i32) -> Option<Times> {
        (self.is_profiled && status == CL_COMPLETE).then(|| {
            let [queued, submitted, started, ended] = self.times.each_ref().map(|time| time.load(Relaxed));
            Times { queued, submitted, started, ended }
        })
    }

    /// Traces the command before anyone can see it finish, so that a crash just after a wait loses nothing.
    fn record(&self, status: i32) {
        let span = &self.label.span;
        match self.times_at(status) {
            Some(Times { queued, submitted, started, ended }) => {
                tracing::record_all!(span, status, queued, submitted, started, ended);
            }
            None => _ = span.record("status", status),
        }
    }

    pub(super) fn set_status(&self, status: i32) {
        if status <= CL_COMPLETE && !self.label.span.is_disabled() {
            // The graph is halfway through a change, so a subscriber's panic must not unwind through it.
            let _ = catch_unwind(AssertUnwindSafe(|| self.record(status)));
        }
        self.status.store(status, Release);
        if status <= CL_COMPLETE {
            self.finished.notify_all();
        }
    }

    /// Its place in the graph, which a failed command keeps until all that it depends on has ended.
    pub(super) fn node(&self) -> Option<usize> {
        Some(self.node.load(Relaxed)).filter(|&node| node != NO_NODE)
    }

    pub(super) fn set_node(&self, node: Option<usize>) {
        self.node.store(node.unwrap_or(NO_NODE), Relaxed);
    }

    pub(super) fn note_submission(&self) {
        if self.is_profiled {
            self.times[1].store(clock::now(), Relaxed);
        }
    }

    pub(super) fn has_run(&self) -> bool {
        self.times[3].load(Relaxed) > 0
    }

    /// Stores a run's times. Calibration is inexact, so they are moved to lie between `earliest` and now.
    pub(super) fn note_run(&self, (started, ended): (u64, u64), earliest: u64) {
        let now = clock::now();
        let moved = started.max(earliest).max(self.times[1].load(Relaxed)).min(now);
        self.times[2].store(moved, Relaxed);
        self.times[3].store(now.min(moved + ended.saturating_sub(started)), Relaxed);
    }
}

impl std::fmt::Display for Event {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.handle.load(Relaxed), self.label.queue) {
            (0, 0) => write!(formatter, "{}", self.label),
            (handle, 0) => write!(formatter, "{} {handle:#x}", self.label),
            (0, queue) => write!(formatter, "{} (queue {queue})", self.label),
            (handle, queue) => write!(formatter, "{} (queue {queue}, event {handle:#x})", self.label),
        }
    }
}
