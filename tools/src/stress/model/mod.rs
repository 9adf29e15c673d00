//! The model: it accepts only cases that can't deadlock or race by themselves, and says what each step must see.
//!
//! - The list's order is one in which the case can run: a step may wait only for what earlier steps bring about. So by
//!   induction every step is taken, however threads and callbacks interleave.
//! - A thread that needs another actor's step waits for it. A callback never waits outside OpenCL, so it may use only
//!   what is sure to be in its [`Past`].
//! - Replay files pass through here, so a later release may accept more, but never less.

mod callbacks;
mod memory;
mod past;
mod queues;
mod reliance;

use super::case::{Action, Actor, Case, Command, Fate, Id, Status, Step};
use super::kernels::Line;
use super::rule::Promises;
use past::Past;
use std::collections::BTreeMap;

pub const MAX_THREADS: usize = 64;
const MAX_STEPS: usize = 40_000;

/// A case with all that running it must show.
#[derive(Clone)]
pub struct Plan {
    pub case: Case,
    /// Indexed by the step's id.
    pub expected: Vec<Expected>,
    /// What each buffer holds at the end.
    pub contents: Vec<Line>,
    pub relies_on: Promises,
    /// Whether the case ends with an error, after which the specification lets the context be unusable.
    pub ends_in_error: bool,
}

#[derive(Clone, Default)]
pub struct Expected {
    /// Other actors' steps that its thread waits for first.
    pub after: Vec<Id>,
    /// Its event ends in an error, or its wait returns one.
    pub fails: bool,
    /// Commands that its queue's order puts before it.
    pub follows: Vec<Id>,
    /// Events that have ended when its call returns.
    pub ends: Vec<Id>,
    /// Reads whose data has arrived when its call returns, or when its callback starts.
    pub arrived: Vec<Id>,
    /// What a read or a map finds, and how many words.
    pub data: Option<(Line, usize)>,
    /// Callbacks that start before its callback.
    pub earlier_callbacks: Vec<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// The command uses a buffer, but isn't ordered after this one.
    Races(Id),
    Invalid(&'static str),
}

fn require(condition: bool, otherwise: &'static str) -> Result<(), Refusal> {
    condition.then_some(()).ok_or(Refusal::Invalid(otherwise))
}

/// A step that the model would accept next.
pub struct Draft {
    step: Step,
    node: Node,
    expected: Expected,
    pub relies_on: Promises,
    /// Whether the step returns only after the driver has run some command.
    pub needs_progress: bool,
}

impl Draft {
    /// Whether it waits for a step or a command that wasn't yet known to be over.
    pub fn waits_for_more(&self) -> bool {
        !self.expected.after.is_empty() || !self.expected.ends.is_empty()
    }
}

#[derive(Default)]
struct Node {
    /// What is sure to have happened once the step has been taken.
    past: Past,
    /// What is sure to have happened when its command starts, or its user event is set.
    start: Past,
    /// User events that may hold its event back, among them all that are still unset.
    holders: Vec<Id>,
    has_handle: bool,
    /// The steps that use its handle.
    users: Vec<Id>,
    flushed_by: Option<Id>,
    is_joined: bool,
}

#[derive(Default)]
struct ActorState {
    last: Id,
    unflushed: Vec<Id>,
}

#[derive(Default)]
pub struct Model {
    case: Case,
    nodes: Vec<Node>,
    expected: Vec<Expected>,
    actors: BTreeMap<Actor, ActorState>,
    queues: Vec<queues::QueueState>,
    memory: memory::Memory,
    unset: Vec<Id>,
    set: Vec<Id>,
    has_error: bool,
    relies_on: Promises,
}

impl Plan {
    pub fn of(case: &Case) -> anyhow::Result<Self> {
        let explain = |refusal| match refusal {
            Refusal::Races(other) => anyhow::anyhow!("it races with step {other}"),
            Refusal::Invalid(why) => anyhow::anyhow!(why),
        };
        let mut model = Model::new(case).map_err(explain)?;
        for (id, step) in case.steps.iter().enumerate() {
            anyhow::ensure!(step.id == id, "step {id} has the id {}", step.id);
            let draft = model.draft(step.by, step.action.clone());
            model.commit(draft.map_err(|why| explain(why).context(format!("step {id}")))?);
        }
        model.finish().map_err(explain)
    }
}

impl Model {
    /// A model with the queues, buffers and recordings of `case`, and no steps.
    pub fn new(case: &Case) -> Result<Self, Refusal> {
        require((1..=64).contains(&case.queues.len()), "a case has 1 to 64 queues")?;
        memory::check_recordings(case)?;
        let (queues, buffers, recordings) = (case.queues.clone(), case.buffers.clone(), case.recordings.clone());
        Ok(Self {
            case: Case { queues, buffers, recordings, steps: Vec::new() },
            queues: vec![Default::default(); case.queues.len()],
            memory: memory::Memory::new(&case.buffers)?,
            ..Self::default()
        })
    }

    pub fn draft(&self, by: Actor, action: Action) -> Result<Draft, Refusal> {
        let id = self.nodes.len();
        require(id < MAX_STEPS, "the case has too many steps")?;
        let before = self.past_of(by)?;
        let mut draft = Draft {
            step: Step { id, by, action: action.clone() },
            node: Node { past: before.clone(), ..Node::default() },
            expected: Expected::default(),
            relies_on: Promises::NONE,
            needs_progress: false,
        };
        for &event in action.events().iter().rev() {
            require(self.has_handle(event), "it uses an event that doesn't exist, or was released")?;
            self.order_after(&mut draft, event)?;
        }
        self.draft_action(&mut draft, &action)?;
        if action.blocks() {
            for &event in &draft.expected.ends {
                require(event == id || !self.is_held(event), "it waits for what only a later step brings about")?;
            }
            self.add_setters(&mut draft.node.past, &before);
            draft.expected.arrived = self.arrivals(&draft.node.past, &before);
        }
        draft.needs_progress = !draft.node.past.needed.is_subset(&before.needed);
        self.note_reliance(&mut draft);
        Ok(draft)
    }

    fn draft_action(&self, draft: &mut Draft, action: &Action) -> Result<(), Refusal> {
        let is_thread = matches!(draft.step.by, Actor::Thread(_));
        match *action {
            Action::Enqueue(ref enqueue) => self.draft_enqueue(draft, enqueue)?,
            Action::UserEvent(fate) => {
                require(!matches!(fate, Fate::Error(0..)), "an error is negative")?;
                (draft.node.has_handle, draft.node.holders) = (true, vec![draft.step.id]);
                draft.expected.fails = fate != Fate::Complete;
            }
            Action::Set(event) => {
                require(self.unset.contains(&event), "it sets what isn't an unset user event")?;
                if self.case.fate(event) == Some(Fate::Abandoned) {
                    self.order_after_users(draft, event)?;
                }
            }
            Action::Callback { event, status } => require(
                status != Status::Submitted || self.case.fate(event) != Some(Fate::Abandoned),
                "the callback would keep an abandoned event alive",
            )?,
            Action::Query(_) => {}
            Action::Release(event) => {
                require(!self.unset.contains(&event), "it releases an unset user event")?;
                require(!self.open_maps().any(|map| map == event), "it releases the event of an open map")?;
                self.order_after_users(draft, event)?;
            }
            Action::Wait(ref events) => {
                require(!events.is_empty(), "it waits for no event")?;
                events.iter().for_each(|&event| self.add_end(&mut draft.node.past, event));
                draft.expected.fails = events.iter().any(|&event| self.fails(event));
                draft.expected.ends = events.clone();
            }
            Action::Flush(queue) => require(queue < self.queues.len(), "there is no such queue")?,
            Action::Finish(queue) => self.draft_finish(draft, queue)?,
            Action::Await(step) => {
                require(is_thread && step < draft.step.id, "only a thread awaits, and only an earlier step")?;
                self.order_after(draft, step)?;
            }
            Action::Join(callback) => {
                require(is_thread, "only a thread awaits")?;
                draft.node.past.add(&self.past_of(Actor::Callback(callback))?);
            }
            Action::PauseMicroseconds(_) => require(is_thread, "only a thread pauses")?,
        }
        Ok(())
    }

    pub fn commit(&mut self, draft: Draft) -> Id {
        let Draft { step, mut node, expected, relies_on, .. } = draft;
        let id = step.id;
        for &event in step.action.events() {
            self.nodes[event].users.push(id);
        }
        match step.action {
            Action::UserEvent(_) => self.unset.push(id),
            Action::Set(event) => {
                self.unset.retain(|&other| other != event);
                self.set.push(event);
                self.has_error |= self.fails(event);
                self.nodes[event].start = node.past.clone();
                self.nodes[event].has_handle = self.case.fate(event) != Some(Fate::Abandoned);
            }
            Action::Release(event) => self.nodes[event].has_handle = false,
            Action::Join(callback) => self.nodes[callback].is_joined = true,
            _ => {}
        }
        node.past.taken.grow_and_insert(id);
        self.actors.entry(step.by).or_default().last = id;
        self.relies_on.add(relies_on);
        self.nodes.push(node);
        self.expected.push(expected);
        self.case.steps.push(step);
        self.commit_to_queue(id);
        self.commit_flushes(id);
        self.memory.commit(&self.case, id, self.expected[id].fails);
        id
    }

    pub fn finish(mut self) -> Result<Plan, Refusal> {
        require(self.unset.is_empty(), "a user event is never set")?;
        require(self.open_maps().next().is_none(), "a buffer is never unmapped")?;
        if self.actors.values().any(|actor| !actor.unflushed.is_empty()) {
            self.relies_on.add(Promises::NO_FLUSH);
        }
        self.expect_of_callbacks();
        Ok(Plan {
            contents: self.memory.contents(),
            ends_in_error: self.has_error && !self.relies_on.contains(Promises::ERRORS),
            relies_on: self.relies_on,
            expected: self.expected,
            case: self.case,
        })
    }

    pub fn case(&self) -> &Case {
        &self.case
    }

    pub fn has_handle(&self, event: Id) -> bool {
        self.nodes.get(event).is_some_and(|node| node.has_handle)
    }

    pub fn fails(&self, event: Id) -> bool {
        self.expected[event].fails
    }

    pub fn unset(&self) -> &[Id] {
        &self.unset
    }

    pub fn open_maps(&self) -> impl Iterator<Item = Id> {
        self.memory.open_maps()
    }

    /// Each actor with its last step.
    pub fn actors(&self) -> impl Iterator<Item = (Actor, Id)> {
        self.actors.iter().map(|(&actor, state)| (actor, state.last))
    }

    fn is_held(&self, event: Id) -> bool {
        self.any_unset(&self.nodes[event].holders)
    }

    fn any_unset(&self, holders: &[Id]) -> bool {
        holders.iter().any(|holder| self.unset.contains(holder))
    }

    /// What is sure to have happened when `actor` comes to its next step.
    fn past_of(&self, actor: Actor) -> Result<Past, Refusal> {
        match actor {
            Actor::Thread(n) => require(n < MAX_THREADS, "a case has at most 64 threads")?,
            Actor::Callback(id) => {
                let (event, _) = self.case.callback(id).ok_or(Refusal::Invalid("there is no such callback"))?;
                require(!self.is_held(event), "only a later step makes the callback due")?;
                require(!self.nodes[id].is_joined, "the callback has returned")?;
            }
        }
        Ok(match (self.actors.get(&actor), actor) {
            (Some(state), _) => self.nodes[state.last].past.clone(),
            (None, Actor::Callback(id)) => self.callback_start(id),
            (None, Actor::Thread(_)) => Past::default(),
        })
    }

    fn order_after(&self, draft: &mut Draft, step: Id) -> Result<(), Refusal> {
        if !draft.node.past.taken.contains(step) {
            require(matches!(draft.step.by, Actor::Thread(_)), "the callback may run before a step that it needs")?;
            draft.node.past.add(&self.nodes[step].past);
            draft.expected.after.push(step);
        }
        Ok(())
    }

    /// A callback may release its own event, though the call that registered it may not have returned.
    fn order_after_users(&self, draft: &mut Draft, event: Id) -> Result<(), Refusal> {
        let by = draft.step.by;
        let mut users = self.nodes[event].users.iter().rev().filter(|&&user| by != Actor::Callback(user));
        users.try_for_each(|&user| self.order_after(draft, user))
    }

    /// Adds to `past` that `event` has ended. A command fails as soon as one event in its wait list has, so its failure
    /// doesn't imply that the others have ended.
    fn add_end(&self, past: &mut Past, event: Id) {
        let node = &self.nodes[event];
        past.add(if self.fails(event) && self.case.fate(event).is_none() { &node.past } else { &node.start });
        past.add_end(event);
    }

    /// Adds to `past` all that led up to setting each user event that has ended since `before`. A command's own past
    /// lacks this, since it was drafted before those events were set.
    fn add_setters(&self, past: &mut Past, before: &Past) {
        for &event in &self.set {
            if past.ended.contains(event) && !before.ended.contains(event) {
                past.add(&self.nodes[event].start);
            }
        }
    }

    fn arrivals(&self, past: &Past, before: &Past) -> Vec<Id> {
        let is_read = |&id: &Id| self.case.enqueue(id).is_some_and(|it| matches!(it.command, Command::Read { .. }));
        past.ended.difference(&before.ended).filter(is_read).filter(|&id| !self.fails(id)).collect()
    }
}
