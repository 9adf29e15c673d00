//! Which of vulcl's promises a case relies on. In doubt it relies on one, so that no driver is wrongly said to breach
//! the specification.

use super::past::Past;
use super::{Draft, Model};
use crate::stress::case::{Action, Actor, Command, Enqueue, Fate, Id, Status};
use crate::stress::rule::Promises;

/// The queue that an action flushes.
fn flushed_queue(action: &Action) -> Option<usize> {
    match *action {
        Action::Flush(queue) | Action::Finish(queue) | Action::Enqueue(Enqueue { queue, blocking: true, .. }) => {
            Some(queue)
        }
        _ => None,
    }
}

impl Model {
    pub(super) fn note_reliance(&self, draft: &mut Draft) {
        let (by, action) = (draft.step.by, &draft.step.action);
        let set = if let Action::Set(event) = *action { Some(event) } else { None };
        let is_lost_with_error = |event, status| self.fails(event) && status != Status::Complete;
        let reliances = [
            (Promises::NO_FLUSH, self.lacks_flush(draft)),
            (Promises::INDEPENDENCE, self.needs_independence(draft)),
            (
                Promises::EVERY_CALLBACK,
                matches!(*action, Action::Callback { event, status } if is_lost_with_error(event, status)),
            ),
            (Promises::BLOCKING_CALLBACKS, matches!(by, Actor::Callback(_)) && action.blocks()),
            (
                Promises::ERRORS,
                self.has_error || set.is_some_and(|event| self.fails(event) && !self.is_defined_failure(draft, event)),
            ),
            (Promises::ABANDONING, *action == Action::UserEvent(Fate::Abandoned)),
        ];
        for (promise, is_relied_on) in reliances {
            if is_relied_on {
                draft.relies_on.add(promise);
            }
        }
    }

    /// A driver may run all commands in the order of their arrival. Then a listed user event is set only if that needs
    /// no command which came after the event was made.
    fn needs_independence(&self, draft: &Draft) -> bool {
        let is_set_late = |event: Id, setter: &Past| !setter.needed.is_subset(&self.nodes[event].past.taken);
        let past = &draft.node.past;
        match draft.step.action {
            Action::Set(event) => is_set_late(event, past) && self.case.listers(event).next().is_some(),
            Action::Enqueue(Enqueue { ref waits, .. }) => waits.iter().any(|&event| {
                self.case.fate(event).is_some()
                    && !past.ended.contains(event)
                    && is_set_late(event, &self.nodes[event].start)
            }),
            _ => false,
        }
    }

    /// Whether the specification alone defines what failing `event` does. It says only that an error terminates the
    /// commands that list the event, so every other step and command must be over.
    fn is_defined_failure(&self, draft: &Draft, event: Id) -> bool {
        let past = &draft.node.past;
        let is_single = |command: &Command| !matches!(command, Command::Chain { .. } | Command::Replay { .. });
        let lists_it = |enqueue: &Enqueue| enqueue.waits.contains(&event) && is_single(&enqueue.command);
        past.taken.count_ones(..) == draft.step.id
            && self.case.enqueues().all(|(id, enqueue)| past.ended.contains(id) || lists_it(enqueue))
    }

    /// An actor must flush its commands before it waits for anything, and before another queue lists their events.
    fn lacks_flush(&self, draft: &Draft) -> bool {
        let action = &draft.step.action;
        let unflushed = self.unflushed_queues(draft.step.by);
        let lacks_own = match *action {
            _ if !draft.expected.after.is_empty() => !unflushed.is_empty(),
            Action::Join(callback) => {
                !unflushed.is_empty() || !self.unflushed_queues(Actor::Callback(callback)).is_empty()
            }
            _ => action.blocks() && unflushed.iter().any(|&queue| Some(queue) != flushed_queue(action)),
        };
        let is_flushed = |event: Id| self.nodes[event].flushed_by.is_some_and(|by| draft.node.past.taken.contains(by));
        lacks_own || action.enqueue().is_some_and(|enqueue| !self.listed_elsewhere(enqueue).all(is_flushed))
    }

    pub(super) fn order_after_flushes(&self, draft: &mut Draft, enqueue: &Enqueue) {
        for flush in self.listed_elsewhere(enqueue).filter_map(|event| self.nodes[event].flushed_by) {
            // A callback can't wait for the flush, and so relies on P1.
            let _ = self.order_after(draft, flush);
        }
    }

    fn listed_elsewhere(&self, enqueue: &Enqueue) -> impl Iterator<Item = Id> {
        let is_elsewhere = |&event: &Id| self.case.enqueue(event).is_some_and(|other| other.queue != enqueue.queue);
        enqueue.waits.iter().copied().filter(is_elsewhere)
    }

    pub(super) fn commit_flushes(&mut self, id: Id) {
        let step = &self.case.steps[id];
        let unflushed = &mut self.actors.entry(step.by).or_default().unflushed;
        unflushed.extend(step.action.enqueue().map(|_| id));
        let queue_of = |command: Id| self.case.enqueue(command).map(|enqueue| enqueue.queue);
        for command in unflushed.extract_if(.., |command| queue_of(*command) == flushed_queue(&step.action)) {
            self.nodes[command].flushed_by = Some(id);
        }
    }

    pub fn unflushed_queues(&self, actor: Actor) -> std::collections::BTreeSet<usize> {
        let commands = self.actors.get(&actor).into_iter().flat_map(|state| &state.unflushed);
        commands.filter_map(|&id| Some(self.case.enqueue(id)?.queue)).collect()
    }
}
