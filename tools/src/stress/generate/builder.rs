//! Builds a valid case from proposed steps. It adds the waits and flushes that a step lacks, and drops a step that the
//! model refuses or that would rely on a promise which the case may not.

use crate::stress::case::{Action, Actor, Case, Command, Enqueue, Fate, Id};
use crate::stress::model::{Draft, Model, Plan, Refusal};
use crate::stress::rule::Promises;

pub const MAIN: Actor = Actor::Thread(0);

pub struct Builder {
    pub model: Model,
    allowed: Promises,
}

impl Builder {
    /// Takes the queues, buffers and recordings of `case`.
    pub fn new(case: &Case, allowed: Promises) -> Self {
        Self { model: Model::new(case).expect("the resources are valid"), allowed }
    }

    pub fn allows(&self, promises: Promises) -> bool {
        self.allowed.contains(promises)
    }

    pub fn push(&mut self, by: Actor, action: Action) -> Option<Id> {
        if matches!(action, Action::UserEvent(Fate::Error(_))) && !self.allows(Promises::ERRORS) {
            self.end_all_work(by);
        }
        let (mut draft, action) = self.draft(by, action)?;
        if draft.relies_on.contains(Promises::NO_FLUSH) && !self.allows(Promises::NO_FLUSH) {
            self.flush(by);
            draft = self.draft(by, action)?.0;
        }
        // An actor that has yet to set a user event mustn't block on work that the event might hold back.
        let owes_an_event = || self.model.unset().iter().any(|&event| self.model.case().steps[event].by == by);
        let is_stuck = !self.allows(Promises::INDEPENDENCE) && draft.needs_progress && owes_an_event();
        (self.allows(draft.relies_on) && !is_stuck).then(|| self.model.commit(draft))
    }

    pub fn enqueue(&mut self, by: Actor, queue: usize, command: Command, waits: &[Id]) -> Option<Id> {
        self.push(by, Action::Enqueue(Enqueue::new(queue, command, waits)))
    }

    fn draft(&self, by: Actor, mut action: Action) -> Option<(Draft, Action)> {
        loop {
            match (self.model.draft(by, action.clone()), &mut action) {
                (Ok(draft), _) => return Some((draft, action)),
                (Err(Refusal::Races(other)), Action::Enqueue(enqueue)) => enqueue.waits.push(other),
                (Err(_), _) => return None,
            }
        }
    }

    pub fn flush(&mut self, by: Actor) {
        for queue in self.model.unflushed_queues(by) {
            self.force(by, Action::Flush(queue));
        }
    }

    /// Adds a step, even if it relies on a promise that isn't allowed.
    fn force(&mut self, by: Actor, action: Action) {
        if let Some((draft, _)) = self.draft(by, action) {
            self.model.commit(draft);
        }
    }

    fn flush_all(&mut self) {
        if !self.allows(Promises::NO_FLUSH) {
            let actors: Vec<_> = self.model.actors().collect();
            actors.into_iter().for_each(|(actor, _)| self.flush(actor));
        }
    }

    /// Sets every user event, and unmaps every buffer.
    fn close(&mut self) {
        self.flush_all();
        for event in self.model.unset().to_vec() {
            let maker = self.model.case().steps[event].by;
            self.force(if let Actor::Thread(_) = maker { maker } else { MAIN }, Action::Set(event));
        }
        for map in self.model.open_maps().collect::<Vec<_>>() {
            let queue = self.model.case().enqueue(map).expect("a map is a command").queue;
            self.push(MAIN, Action::Wait(vec![map]));
            self.enqueue(MAIN, queue, Command::Unmap { map }, &[]);
        }
        self.flush_all();
    }

    /// Has `by` wait until all steps are taken and all commands complete.
    fn end_all_work(&mut self, by: Actor) {
        self.close();
        let others: Vec<_> = self.model.actors().filter(|&(actor, _)| actor != by).collect();
        let awaits = others.into_iter().rev().map(|(_, last)| Action::Await(last));
        for action in awaits.chain((0..self.model.case().queues.len()).map(Action::Finish)) {
            if let Some((draft, _)) = self.draft(by, action).filter(|(draft, _)| draft.waits_for_more()) {
                self.model.commit(draft);
            }
        }
    }

    /// The plan may rely on more than was allowed, where nothing else would close the case.
    pub fn finish(mut self) -> Option<Plan> {
        self.close();
        self.model.finish().ok()
    }
}
