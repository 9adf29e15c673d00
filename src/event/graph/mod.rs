//! The dependency graph: which commands may start, and what follows when one ends. It has no threads and no device.
//!
//! - A node *ends*, and leaves the graph, only after all its dependencies have. So no edge dangles.
//! - A node *passes* when it is taken into a batch. Its dependants on the same device queue may then *follow* it:
//!   they are submitted before it has ended, behind a barrier.
//! - Work that goes in portions passes with its last, and is ready again after each of the others.
//! - A command that fails shows its error at once and loses its job, but stays as a marker, to keep its place.
//! - A change of status and the queueing of its callbacks happen in one call.

mod backlog;
mod blockers;

pub(super) use blockers::{Blockers, Cause};

use super::{BATCH_WEIGHT, Command, Event, Hints, HostStep, Job, Order, Portion, Step};
use crate::sys::clock;
use backlog::Backlog;
use opencl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_RUNNING, CL_SUBMITTED};
use slab::Slab;
use smallvec::SmallVec;
use std::collections::{BinaryHeap, VecDeque};
use std::{cmp::Reverse, sync::Arc};

/// Room for more nodes than this is given back when the graph empties.
const KEPT_NODES: usize = 1 << 15;

pub(super) struct Callback {
    pub run: Box<dyn FnOnce(i32) + Send>,
    /// The event that it was registered on, if any.
    pub event: Option<Arc<Event>>,
}

pub(super) struct Graph<W> {
    nodes: Slab<Node<W>>,
    /// By device queue.
    pub ready: Vec<Ready>,
    /// Callbacks in the order in which they became due, each with its status.
    pub due: VecDeque<(Callback, i32)>,
    /// Jobs that will never run. Dropping one may call back into the scheduler, so it waits for the lock's release.
    pub discarded: Vec<Job<W>>,
    /// Nodes whose counts have changed. It is empty between calls.
    unsettled: VecDeque<usize>,
    /// How many commands were ever added.
    pub serial: u64,
    /// The clock of the thread that reports stalls.
    pub tick: u64,
}

/// A device queue's nodes that nothing holds back, oldest first.
#[derive(Default)]
pub(super) struct Ready {
    pub device: Backlog,
    pub quick: VecDeque<usize>,
    pub slow: VecDeque<usize>,
    /// The error of a device queue that is lost.
    pub lost: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Waits for dependencies.
    Held,
    /// In a list of [`Ready`].
    Ready,
    /// The device, a thread or, for a user event, the application has it, and nothing else can end it.
    Taken,
    /// Has nothing to do, and ends with its last dependency.
    Idle,
}

struct Node<W> {
    event: Arc<Event>,
    /// `None` for a user event.
    queue: Option<usize>,
    /// The id of its command queue, or 0.
    order: u64,
    hints: Hints,
    serial: u64,
    /// A marker, once the job is taken or discarded.
    job: Job<W>,
    stage: Stage,
    /// Its dependants on the same device queue may follow it once it has passed.
    can_be_followed: bool,
    has_passed: bool,
    /// Dependencies that keep it from starting.
    holding: u32,
    /// Dependencies that haven't ended.
    open: u32,
    /// The latest known end of anything that it depends on.
    earliest: u64,
    /// The tick at which it was added or taken, or at which a dependency last ended.
    moved: u64,
    dependants: SmallVec<[Edge; 2]>,
    /// In the order of registration, each with the status that it waits for.
    callbacks: Vec<(Callback, i32)>,
}

#[derive(Clone, Copy)]
struct Edge {
    to: u32,
    carries_errors: bool,
    /// The dependant is free once the dependency has passed.
    follows: bool,
}

impl<W> Default for Graph<W> {
    fn default() -> Self {
        let (due, unsettled) = Default::default();
        Self { nodes: Slab::new(), ready: Vec::new(), due, discarded: Vec::new(), unsettled, serial: 0, tick: 0 }
    }
}

impl<W> Graph<W> {
    pub fn add_command(&mut self, event: &Arc<Event>, queue: usize, command: Command<W>) {
        let id = self.insert(event, Some(queue), command.order, command.job);
        command.order.append(event, command.place, |earlier| self.link(earlier, id, false));
        for listed in command.wait_list {
            self.link(listed, id, true);
        }
        if let Some(code) = self.ready[queue].lost {
            self.fail(id, code);
        } else if let Some(failed) = command.wait_list.iter().find(|listed| listed.has_failed()) {
            self.fail(id, passed_on(failed, failed.status()));
        }
        self.unsettled.push_back(id);
        self.settle();
    }

    /// Adds a node that only [`Self::conclude`] ends: a user event, or work that a thread does for a device queue.
    pub fn add_external(&mut self, event: &Arc<Event>, queue: Option<usize>) {
        let id = self.insert(event, queue, &Order::none(), Job::Marker);
        self.nodes[id].stage = Stage::Taken;
    }

    fn insert(&mut self, event: &Arc<Event>, queue: Option<usize>, order: &Order, job: Job<W>) -> usize {
        self.serial += 1;
        let id = self.nodes.insert(Node {
            event: event.clone(),
            queue,
            order: order.id,
            hints: order.hints,
            serial: self.serial,
            stage: Stage::Held,
            can_be_followed: matches!(job, Job::Marker | Job::Device { ends_on_host: false, .. }),
            job,
            has_passed: false,
            holding: 0,
            open: 0,
            earliest: 0,
            moved: self.tick,
            dependants: SmallVec::new(),
            callbacks: Vec::new(),
        });
        event.set_node(Some(id));
        id
    }

    fn link(&mut self, dependency: &Event, id: usize, carries_errors: bool) {
        let Some((from, to)) = dependency.node().and_then(|from| self.nodes.get2_mut(from, id)) else { return };
        let follows =
            from.can_be_followed && from.queue == to.queue && matches!(to.job, Job::Marker | Job::Device { .. });
        from.dependants.push(Edge { to: id as u32, carries_errors, follows });
        to.open += 1;
        to.holding += u32::from(!(follows && from.has_passed));
    }

    /// The callback is due at once where the event has already reached `status`.
    pub fn add_callback(&mut self, event: &Event, status: i32, callback: Callback) {
        match event.node().filter(|_| event.status() > status) {
            Some(id) => self.nodes[id].callbacks.push((callback, status)),
            None => self.due.push_back((callback, if event.has_failed() { event.status() } else { status })),
        }
    }

    /// Takes a batch's worth of the device queue's device work. Commands that follow it become ready, and may join it.
    pub fn take_batch(&mut self, queue: usize, portion: impl Fn(&mut W) -> Option<Portion>) -> Vec<Step<W>> {
        let (mut steps, mut room) = (Vec::new(), BATCH_WEIGHT);
        self.ready[queue].device.begin_batch();
        while room > 0
            && let Some(id) = self.ready[queue].device.pop()
        {
            if let Job::Device { mut work, weight, .. } = self.take(id) {
                let (node, whole) = (&self.nodes[id], Portion { weight, is_timed: false, is_last: true });
                let Portion { weight: measured, is_timed, is_last } = portion(&mut work).unwrap_or(whole);
                let (is_dependent, is_profiled) = (node.open > 0, node.event.is_profiled || is_timed);
                let span = node.event.label.span.clone();
                steps.push(Step {
                    work,
                    is_dependent,
                    is_profiled,
                    times: None,
                    failure: None,
                    is_last,
                    span,
                    node: id,
                });
                room = room.saturating_sub(weight.max(measured));
                if is_last {
                    self.pass(id);
                }
            }
            self.settle();
        }
        steps
    }

    /// Starts a node that the caller has removed from a list of host steps.
    pub fn take_host_step(&mut self, id: usize) -> Option<HostStep> {
        let (Job::Quick(step) | Job::Slow(step)) = self.take(id) else {
            self.settle();
            return None;
        };
        self.advance(id, CL_RUNNING);
        Some(step)
    }

    /// Takes a ready node's job. A node that has failed meanwhile gives a marker, and goes on as one.
    fn take(&mut self, id: usize) -> Job<W> {
        let node = &mut self.nodes[id];
        let job = std::mem::replace(&mut node.job, Job::Marker);
        if let Job::Marker = job {
            node.stage = Stage::Held;
            self.unsettled.push_back(id);
        } else {
            (node.stage, node.moved) = (Stage::Taken, self.tick);
            self.advance(id, CL_SUBMITTED);
        }
        job
    }

    /// Marks the node as running, provided that its dependencies have ended.
    pub fn start(&mut self, id: usize) {
        if self.nodes[id].open == 0 {
            self.advance(id, CL_RUNNING);
        }
    }

    /// Ends a taken node that ran between these times, or fails it with a code.
    pub fn conclude(&mut self, id: usize, outcome: Result<Option<(u64, u64)>, i32>) {
        let node = &mut self.nodes[id];
        debug_assert_eq!(node.stage, Stage::Taken);
        node.stage = Stage::Idle;
        match outcome {
            Ok(times) if node.event.is_profiled => {
                node.event.note_run(times.unwrap_or_else(|| (clock::now(), 0)), node.earliest);
            }
            Ok(_) => {}
            Err(code) => self.fail(id, code),
        }
        self.unsettled.push_back(id);
        self.settle();
    }

    /// Makes a taken node ready again, behind the others, with the work that a portion has left.
    pub fn resume(&mut self, id: usize, queue: usize, work: W) {
        let node = &mut self.nodes[id];
        debug_assert_eq!(node.stage, Stage::Taken);
        (node.job, node.stage) =
            (Job::Device { work, weight: BATCH_WEIGHT, ends_on_host: !node.can_be_followed }, Stage::Held);
        if let Some(code) = self.ready[queue].lost {
            self.fail(id, code);
        }
        self.unsettled.push_back(id);
        self.settle();
    }

    /// Fails a command, unless it has started.
    pub fn cancel(&mut self, command: &Event, code: i32) {
        command.node().into_iter().for_each(|id| self.fail(id, code));
    }

    /// Fails all of a device queue's commands that aren't taken, and all that are added later.
    pub fn lose(&mut self, queue: usize, code: i32) {
        let ready = std::mem::replace(&mut self.ready[queue], Ready { lost: Some(code), ..Ready::default() });
        let mut failing = self.select(|node| node.queue == Some(queue) && node.stage != Stage::Taken);
        failing.sort_by_key(|&id| self.nodes[id].serial);
        for id in failing {
            self.fail(id, code);
        }
        for id in ready.device.into_nodes().chain(ready.quick).chain(ready.slow) {
            self.take(id);
        }
        self.settle();
    }

    pub fn queue_of(&self, event: &Event) -> Option<usize> {
        self.nodes[event.node()?].queue
    }

    pub fn is_throttled(&self, event: &Event) -> bool {
        event.node().is_some_and(|id| self.nodes[id].hints.is_throttled)
    }

    /// Some command queues' unfinished commands among the first `serial` that were added to the graph.
    pub fn unfinished(&self, is_of_queue: impl Fn(u64) -> bool, serial: u64) -> Vec<Arc<Event>> {
        let found = self.select(|node| is_of_queue(node.order) && node.serial <= serial && !node.event.is_finished());
        found.into_iter().map(|id| self.nodes[id].event.clone()).collect()
    }

    fn select(&self, wanted: impl Fn(&Node<W>) -> bool) -> Vec<usize> {
        self.nodes.iter().filter(|(_, node)| wanted(node)).map(|(id, _)| id).collect()
    }

    /// Fails a node and all that list it, transitively, except those that are taken and so can't be stopped.
    fn fail(&mut self, id: usize, code: i32) {
        // Oldest first, so that each fails after those of its dependencies that fail.
        let mut failing = BinaryHeap::from([Reverse((0, id, code))]);
        while let Some(Reverse((_, id, code))) = failing.pop() {
            let node = &mut self.nodes[id];
            if node.event.is_finished() || node.stage == Stage::Taken {
                continue;
            }
            if !matches!(node.job, Job::Marker) {
                self.discarded.push(std::mem::replace(&mut node.job, Job::Marker));
            }
            for edge in self.nodes[id].dependants.iter().filter(|edge| edge.carries_errors) {
                let to = edge.to as usize;
                failing.push(Reverse((self.nodes[to].serial, to, passed_on(&self.nodes[id].event, code))));
            }
            self.advance(id, code);
        }
    }

    /// Moves every node on as far as it goes without the device or a thread.
    fn settle(&mut self) {
        while let Some(id) = self.unsettled.pop_front() {
            // A node can be listed twice, and have ended since. No node is added in between.
            let Some(node) = self.nodes.get_mut(id) else { continue };
            if let (Stage::Held, 0, Some(queue)) = (node.stage, node.holding, node.queue) {
                let ready = &mut self.ready[queue];
                node.stage = Stage::Ready;
                match node.job {
                    Job::Device { .. } => ready.device.push(id, node.hints.priority),
                    Job::Quick(_) => ready.quick.push_back(id),
                    Job::Slow(_) => ready.slow.push_back(id),
                    Job::Marker => {
                        node.stage = Stage::Idle;
                        self.advance(id, CL_SUBMITTED);
                        self.pass(id);
                    }
                }
            }
            if let Node { stage: Stage::Idle, open: 0, .. } = self.nodes[id] {
                self.end(id);
            }
        }
        if self.nodes.is_empty() && self.nodes.capacity() > KEPT_NODES {
            (self.nodes, self.unsettled) = Default::default();
        }
    }

    fn pass(&mut self, id: usize) {
        self.nodes[id].has_passed = true;
        for index in 0..self.nodes[id].dependants.len() {
            let edge = self.nodes[id].dependants[index];
            if edge.follows {
                self.nodes[edge.to as usize].holding -= 1;
                self.unsettled.push_back(edge.to as usize);
            }
        }
    }

    fn end(&mut self, id: usize) {
        let node = &self.nodes[id];
        // A command that ran has its times. A marker happened when its last dependency ended.
        if node.event.is_profiled && !node.event.has_run() {
            node.event.note_run((0, 0), node.earliest);
        }
        self.advance(id, CL_COMPLETE);
        let node = self.nodes.remove(id);
        node.event.set_node(None);
        let ended = node.event.times().map(|times| times.ended);
        for edge in node.dependants {
            let dependant = &mut self.nodes[edge.to as usize];
            dependant.open -= 1;
            dependant.moved = self.tick;
            dependant.holding -= u32::from(!(edge.follows && node.has_passed));
            // Work that followed on the device may have started long before we saw this node end.
            let seen = || (dependant.event.is_profiled && dependant.stage == Stage::Idle).then(clock::now);
            dependant.earliest = dependant.earliest.max(ended.or_else(seen).unwrap_or(node.earliest));
            self.unsettled.push_back(edge.to as usize);
        }
    }

    /// Moves a status forward, never back, and makes its callbacks due: by status, then by registration.
    fn advance(&mut self, id: usize, status: i32) {
        let Node { event, callbacks, .. } = &mut self.nodes[id];
        if event.is_finished() || event.status() <= status {
            return;
        }
        if status == CL_SUBMITTED {
            event.note_submission();
        }
        if !callbacks.is_empty() {
            callbacks.sort_by_key(|&(_, awaited)| Reverse(awaited));
            let reached = callbacks.drain(..callbacks.partition_point(|&(_, awaited)| awaited >= status));
            self.due.extend(reached.map(|(callback, awaited)| (callback, if status < 0 { status } else { awaited })));
        }
        event.set_status(status);
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }
}

/// The error of a command that lists an event which failed with `code`.
fn passed_on(failed: &Event, code: i32) -> i32 {
    if failed.label.is_hidden { code } else { CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST }
}
