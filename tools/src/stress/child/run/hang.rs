//! Says where a case stands when it has stopped making progress, and ends it.

use super::Run;
use crate::stress::case::{Action, Id, Status, Step};
use crate::stress::child::{end, stop, violate, watchdog};
use crate::stress::protocol::{HEARTBEAT, Report};
use crate::stress::rule::Rule;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

impl Run {
    pub fn diagnose(&'static self, deadline: Duration) -> ! {
        let case = &self.plan.case;
        let is_open = |&id: &Id| self.slots[id].has_begun.load(SeqCst) && self.slots[id].taken.get().is_none();
        let open: Vec<Id> = (0..self.slots.len()).filter(is_open).collect();
        let is_running =
            |id: Id| self.slots[id].callback_started.load(SeqCst) && self.slots[id].callback_returned.get().is_none();
        // The specification lets an enqueue wait for room. That excuses it only while a user event may hold work back.
        let is_unset = |step: &Step| {
            let has_begun = |id: Id| self.slots[id].has_begun.load(SeqCst);
            matches!(step.action, Action::Set(event) if has_begun(event) && !has_begun(step.id))
        };
        let enqueue = open.iter().find(|&&id| case.enqueue(id).is_some_and(|enqueue| !enqueue.blocking));
        if let Some(&id) = enqueue.filter(|_| case.steps.iter().any(is_unset)) {
            stop(Rule::EnqueueBlocks, Some(id), format!("{} doesn't return", case.describe(id)));
        }
        // A callback that hasn't returned may be what holds the others up.
        let running = case.callbacks().map(|(id, ..)| id).find(|&id| is_running(id));
        if running.is_none() {
            let lost = self.lost_callbacks(deadline);
            for &(id, status) in &lost {
                let (rule, fate) = match status {
                    ..0 => (Rule::CallbackLostOnError, format!("failed with {status}")),
                    _ => (Rule::CallbackLost, "reached that status".into()),
                };
                violate(rule, Some(id), format!("{} never ran, though its event {fate}", case.describe(id)));
            }
            if !lost.is_empty() {
                end(Report::Stopped);
            }
        }
        let in_opencl = open.iter().find(|&&id| !matches!(case.steps[id].action, Action::Join(_)));
        let (step, place) = match (enqueue.or(in_opencl).or(open.first()), running, self.waiting_callbacks().next()) {
            (Some(&id), ..) => (Some(id), format!("{} doesn't return", case.describe(id))),
            (None, Some(id), _) => (Some(id), format!("{} doesn't return from querying events", case.describe(id))),
            (None, None, Some((id, ..))) => (Some(id), format!("{} isn't called", case.describe(id))),
            (None, None, None) => (None, format!("the case is stuck {}", self.stage.lock().unwrap())),
        };
        stop(Rule::Hang, step, place)
    }

    /// The callbacks that are registered and haven't started.
    fn waiting_callbacks(&self) -> impl Iterator<Item = (Id, Id, Status)> {
        let is_waiting = |id: Id| self.slots[id].taken.get().is_some() && !self.slots[id].callback_started.load(SeqCst);
        self.plan.case.callbacks().filter(move |&(id, ..)| is_waiting(id))
    }

    /// The callbacks that haven't run though their events have the status, each with its event's status.
    fn lost_callbacks(&'static self, deadline: Duration) -> Vec<(Id, i32)> {
        // A driver that hangs may hang in a query too.
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let reached = self.waiting_callbacks().filter_map(|(id, event, awaited)| {
                self.status(event).filter(|&status| status <= awaited.code()).map(|status| (id, status))
            });
            sender.send(reached.collect::<Vec<_>>())
        });
        let reached = receiver.recv_timeout(deadline.clamp(HEARTBEAT, 10 * HEARTBEAT)).unwrap_or_default();
        // A query may itself start work that wasn't flushed, and then the callbacks are only now on their way.
        thread::sleep((deadline / 10).min(HEARTBEAT));
        if watchdog::has_progressed() { Vec::new() } else { reached }
    }
}
