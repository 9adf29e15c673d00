//! The order of commands in a queue.
//!
//! Actors may race to enqueue, so a command can land ahead of one that is earlier in the list. That is allowed only
//! where it can hold nothing back: it isn't a barrier, and all in its wait list has completed.

use super::past::Past;
use super::{Draft, Model, Refusal, require};
use crate::stress::case::{Action, Command, Enqueue, Id};

#[derive(Clone, Default)]
pub struct QueueState {
    /// Its commands and `clFinish` calls.
    steps: Vec<Id>,
    /// User events that may hold back any of its commands.
    holders: Vec<Id>,
    /// The user events that hold back a barrier, and so every later command.
    fence_holders: Vec<Id>,
}

impl Model {
    pub(super) fn draft_enqueue(&self, draft: &mut Draft, enqueue: &Enqueue) -> Result<(), Refusal> {
        let Enqueue { command, waits, .. } = enqueue;
        let queue = self.queue(enqueue.queue)?;
        let id = draft.step.id;
        let fails = waits.iter().any(|&event| self.fails(event));
        require(!enqueue.blocking || command.can_block(), "the command can't block")?;
        require(!(enqueue.blocking && fails) || enqueue.no_event, "a blocking call that fails gives no event")?;
        if let Command::Map { .. } | Command::Unmap { .. } = command {
            require(!fails && !enqueue.no_event, "a map or unmap must succeed, and have an event")?;
        }

        self.order_after_flushes(draft, enqueue);
        if fails || *command == Command::Barrier || waits.iter().any(|&event| !draft.node.past.ended.contains(event)) {
            queue.steps.iter().rev().try_for_each(|&step| self.order_after(draft, step))?;
        }

        let follows_all = !self.case.queues[enqueue.queue].out_of_order
            || (matches!(command, Command::Marker | Command::Barrier) && waits.is_empty());
        let mut start = draft.node.past.clone();
        waits.iter().for_each(|&event| self.add_end(&mut start, event));
        for (earlier, other) in self.commands_before(&draft.node.past, queue) {
            if (follows_all || other.command == Command::Barrier) && !start.ended.contains(earlier) {
                start.add(&self.nodes[earlier].start);
                start.add_end(earlier);
                draft.expected.follows.push(earlier);
            }
        }
        draft.expected.data = self.memory.check(&self.case, command, fails, &draft.node.past, &start)?;

        let inherited = if follows_all { &queue.holders } else { &queue.fence_holders };
        let holders = self.still_unset(waits.iter().flat_map(|&event| &self.nodes[event].holders).chain(inherited));
        if enqueue.blocking {
            require(holders.is_empty(), "it waits for what only a later step brings about")?;
            if !fails {
                draft.node.past.add(&start);
            }
            draft.node.past.add_end(id);
            draft.expected.ends.push(id);
        }
        start.taken.grow_and_insert(id);
        (draft.node.start, draft.node.holders, draft.node.has_handle) = (start, holders, !enqueue.no_event);
        draft.expected.fails = fails;
        Ok(())
    }

    pub(super) fn draft_finish(&self, draft: &mut Draft, queue: usize) -> Result<(), Refusal> {
        let queue = self.queue(queue)?;
        require(!self.any_unset(&queue.holders), "it waits for what only a later step brings about")?;
        draft.expected.ends = self.commands_before(&draft.node.past, queue).into_iter().map(|(id, _)| id).collect();
        for &id in &draft.expected.ends {
            if !draft.node.past.ended.contains(id) {
                self.add_end(&mut draft.node.past, id);
            }
        }
        draft.node.past.needed.grow_and_insert(draft.step.id);
        Ok(())
    }

    pub(super) fn commit_to_queue(&mut self, id: Id) {
        match &self.case.steps[id].action {
            Action::Finish(queue) => self.queues[*queue].steps.push(id),
            Action::Enqueue(Enqueue { queue, command, .. }) => {
                let own = &self.nodes[id].holders;
                let holders = self.still_unset(own.iter().chain(&self.queues[*queue].holders));
                let queue = &mut self.queues[*queue];
                queue.steps.push(id);
                queue.holders = holders;
                if *command == Command::Barrier {
                    queue.fence_holders = own.clone();
                }
            }
            _ => {}
        }
    }

    fn queue(&self, index: usize) -> Result<&QueueState, Refusal> {
        self.queues.get(index).ok_or(Refusal::Invalid("there is no such queue"))
    }

    /// The commands that are sure to be in the queue after `past`, and not known to have ended, the newest first.
    fn commands_before(&self, past: &Past, queue: &QueueState) -> Vec<(Id, &Enqueue)> {
        let open = queue.steps.iter().rev().filter(|&&id| !past.ended.contains(id) && past.taken.contains(id));
        open.filter_map(|&id| Some((id, self.case.enqueue(id)?))).collect()
    }

    fn still_unset<'a>(&self, holders: impl Iterator<Item = &'a Id> + Clone) -> Vec<Id> {
        self.unset.iter().copied().filter(|event| holders.clone().any(|holder| holder == event)).collect()
    }
}
