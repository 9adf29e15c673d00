//! Compares statuses, callbacks, data and timestamps with the model's. A released event can't be asked, and passes.

use super::Run;
use crate::stress::case::{Id, Status};
use crate::stress::child::opencl::{OrStop, Raw};
use crate::stress::child::violate;
use crate::stress::kernels::Line;
use crate::stress::rule::Rule;
use opencl_sys::*;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use vulcl_client::{Outcome, call};

fn name(status: i32) -> String {
    match status {
        CL_QUEUED => "CL_QUEUED".into(),
        CL_SUBMITTED => "CL_SUBMITTED".into(),
        CL_RUNNING => "CL_RUNNING".into(),
        CL_COMPLETE => "CL_COMPLETE".into(),
        error => format!("error {error}"),
    }
}

/// Describes the first word that differs.
///
/// # Safety
/// `memory` has that many words.
pub unsafe fn compare(memory: Raw, line: Line, words: usize) -> Option<String> {
    // SAFETY: as the caller promises. The read is volatile because a faulty driver may still be writing.
    let word = |index| (index, unsafe { memory.0.cast::<u32>().add(index).read_volatile() }, line.word(index));
    let (index, found, wanted) = (0..words).map(word).find(|(_, found, wanted)| found != wanted)?;
    Some(format!("word {index} is {found:#010x}, not {wanted:#010x}"))
}

impl Run {
    fn blame(&self, rule: Rule, id: Id, fault: String) {
        violate(rule, Some(id), format!("{} {fault}", self.plan.case.describe(id)));
    }

    pub fn status(&self, id: Id) -> Option<i32> {
        self.event(id).map(|event| self.query(id, event.0))
    }

    /// Gives the status of `event`, the live event of step `id`, and checks that it hasn't gone backwards.
    fn query(&self, id: Id, event: Raw) -> i32 {
        let before = *self.slots[id].status.lock().unwrap();
        let mut status = 0;
        // SAFETY: the event is alive, and there is room for a status.
        unsafe {
            call!(clGetEventInfo(event.0, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, (&raw mut status).cast(), null_mut()))
        }
        .or_stop(Some(id));
        if let Some(before) = before.filter(|&before| status > before || (before <= CL_COMPLETE && status != before)) {
            self.blame(Rule::StatusBackwards, id, format!("went from {} to {}", name(before), name(status)));
        }
        let mut lowest = self.slots[id].status.lock().unwrap();
        *lowest = Some(lowest.map_or(status, |lowest| lowest.min(status)));
        status
    }

    pub fn check_status(&self, id: Id) {
        self.status(id).inspect(|&status| self.judge(id, status));
    }

    /// Each command that `id` depends on, with the rule that it would break by starting first.
    fn dependencies(&self, id: Id) -> impl Iterator<Item = (Id, Rule)> {
        let listed = self.plan.case.enqueue(id).into_iter().flat_map(|enqueue| &enqueue.waits);
        let before = self.plan.expected[id].follows.iter().map(|&other| (other, Rule::QueueOrder));
        listed.map(|&other| (other, Rule::RanEarly)).chain(before)
    }

    fn judge(&self, id: Id, status: i32) {
        match (status, self.plan.expected[id].fails) {
            (..0, false) => self.blame(Rule::CommandFailed, id, format!("ended with {}", name(status))),
            (CL_COMPLETE, true) => self.blame(Rule::ErrorSwallowed, id, "completed, but had to fail".into()),
            (CL_RUNNING | CL_COMPLETE, false) => {
                for (other, rule) in self.dependencies(id) {
                    if let Some(its) = self.status(other).filter(|&its| its > CL_COMPLETE) {
                        let other = self.plan.case.describe(other);
                        self.blame(rule, id, format!("was {} while {other} was {}", name(status), name(its)));
                    }
                }
            }
            _ => {}
        }
    }

    /// Checks that `id` has ended. The step `waiter` has waited for it, or is `id` itself.
    pub fn check_ended(&self, id: Id, waiter: Id) {
        match self.status(id) {
            Some(status @ 1..) => {
                let wait = if waiter == id { "a wait for it".into() } else { self.plan.case.describe(waiter) };
                self.blame(Rule::WaitEndedEarly, id, format!("was {} after {wait}", name(status)));
            }
            Some(status) => self.judge(id, status),
            None => {}
        }
    }

    pub fn check_wait(&self, id: Id, called: Outcome) {
        match (called.code, self.plan.expected[id].fails) {
            (CL_SUCCESS, true) => self.blame(Rule::ErrorSwallowed, id, "succeeded, but had to fail".into()),
            (CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, true) => {}
            _ => called.or_stop(Some(id)),
        }
    }

    pub fn check_callback(&self, id: Id, event: Raw, given: i32) {
        let expected = &self.plan.expected[id];
        if let Some(&other) =
            expected.earlier_callbacks.iter().find(|&&it| !self.slots[it].callback_started.load(SeqCst))
        {
            self.blame(Rule::CallbackOrder, id, format!("started before {}", self.plan.case.describe(other)));
        }
        let (of, awaited) = self.plan.case.callback(id).expect("only a callback's step registers one");
        let status = self.query(of, event);
        if status > awaited.code() {
            return self.blame(Rule::CallbackEarly, id, format!("ran while its event was {}", name(status)));
        }
        self.judge(of, status);
        let is_right = match given {
            ..0 => status < 0,
            _ => given == awaited.code() && (status >= 0 || awaited != Status::Complete),
        };
        if !is_right {
            self.blame(
                Rule::CallbackStatus,
                id,
                format!("was given {}, its event being {}", name(given), name(status)),
            );
        }
        expected.arrived.iter().for_each(|&read| self.check_memory(read));
    }

    /// Checks the data of a read or a map.
    pub fn check_memory(&self, id: Id) {
        if let (Some(&memory), Some((line, words))) = (self.slots[id].memory.get(), self.plan.expected[id].data)
            // SAFETY: the memory has its buffer's size, and a map is checked only while it is open.
            && let Some(fault) = unsafe { compare(memory, line, words) }
        {
            self.blame(Rule::WrongData, id, format!("is wrong: {fault}"));
        }
    }

    /// The times at which a profiled command was queued, submitted, started and ended.
    fn times(&self, id: Id) -> Option<[u64; 4]> {
        let is_profiled = self.plan.case.queues[self.plan.case.enqueue(id)?.queue].profiling;
        let event = self.event(id).filter(|event| is_profiled && self.query(id, event.0) == CL_COMPLETE)?;
        Some(std::array::from_fn(|index| {
            let (name, mut time) = (CL_PROFILING_COMMAND_QUEUED + index as u32, 0u64);
            // SAFETY: the event is alive, and there is room for a time.
            unsafe { call!(clGetEventProfilingInfo(event.0.0, name, 8, (&raw mut time).cast(), null_mut())) }
                .or_stop(Some(id));
            time
        }))
    }

    pub fn check_times(&self, id: Id) {
        let Some(times @ [.., started, _]) = self.times(id) else { return };
        if !times.is_sorted() {
            self.blame(Rule::TimesUnordered, id, format!("was queued, submitted, started and ended at {times:?}"));
        }
        for (other, _) in self.dependencies(id) {
            if let Some([.., ended]) = self.times(other).filter(|&[.., ended]| ended > started) {
                let other = self.plan.case.describe(other);
                self.blame(Rule::TimesOverlap, id, format!("started {} ns before {other} ended", ended - started));
            }
        }
    }
}
