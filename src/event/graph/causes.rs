//! Finds the nodes that hold events up, in a copy of the graph.
//!
//! The graph may have millions of nodes, and every call needs its lock. So it is copied a small part at a time, and
//! changes in between. Nodes that are added meanwhile are left out, and those that end may be.

use super::{Graph, Stage};
use crate::event::{Backend, Event, Scheduler};
use smallvec::SmallVec;
use std::sync::Arc;

/// How many nodes and edges are copied each time that the lock is held.
const PART: usize = 1024;
/// The most causes that are kept for a node.
const NEAREST: usize = 4;

/// Names a node, though its place in the graph is reused. A node's dependencies have lower keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::event) struct Key {
    serial: u64,
    id: usize,
}

/// What holds up each node that was copied, in the order of their keys.
pub(in crate::event) struct Holdups(Vec<(Key, Holdup)>);

pub(in crate::event) struct Holdup {
    /// The last tick at which the node, or anything that it depends on, moved.
    pub moved: u64,
    /// It depends on a user event, or is one.
    pub needs_application: bool,
    /// The nearest first. There is none if its dependencies ended during the copying.
    pub routes: SmallVec<[Route; 1]>,
}

/// The shortest way from a node to a [`Cause`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::event) struct Route {
    steps: usize,
    root: Key,
    /// Where the first step leads, or the root if there is no step.
    next: Key,
}

/// A node that depends on nothing, and so is waiting for the device, a thread or the application.
pub(in crate::event) struct Cause {
    pub root: Arc<Event>,
    /// How many steps lead to it from the event that was asked about, and where the first of them ends.
    pub steps: usize,
    pub next: Arc<Event>,
    /// `None` for a user event.
    pub lane: Option<usize>,
    pub has_started: bool,
}

#[derive(Default)]
struct Part {
    nodes: Vec<(Key, Holdup)>,
    /// From a dependency to its dependant.
    edges: Vec<(Key, Key)>,
}

/// How far the copying has come.
struct Cursor {
    id: usize,
    /// The first of that node's edges that hasn't been copied.
    edge: usize,
    /// The graph's capacity and its latest serial number when the copying began.
    end: usize,
    newest: u64,
}

impl<D: Backend> Scheduler<D> {
    /// Takes about linear time, and holds the lock only for moments.
    pub(in crate::event) fn holdups(&self) -> Holdups {
        let (mut cursor, mut whole, mut part) = (self.state.lock().graph.cursor(), Part::default(), Part::default());
        while cursor.id < cursor.end {
            self.state.lock().graph.copy_part(&mut cursor, &mut part);
            whole.nodes.append(&mut part.nodes);
            whole.edges.append(&mut part.edges);
        }
        Holdups::new(whole)
    }
}

impl Holdups {
    fn new(Part { mut nodes, mut edges }: Part) -> Self {
        nodes.sort_unstable_by_key(|&(key, _)| key);
        // In this order a node has heard from all its dependencies before its dependants hear from it.
        edges.sort_unstable();
        let mut holdups = Self(nodes);
        for (from, to) in edges {
            if let Some((source, target)) = holdups.index_of(from).zip(holdups.index_of(to)) {
                let (earlier, later) = holdups.0.split_at_mut(target);
                later[0].1.inherit(from, &earlier[source].1);
            }
        }
        holdups
    }

    fn index_of(&self, key: Key) -> Option<usize> {
        self.0.binary_search_by_key(&key, |&(key, _)| key).ok()
    }

    pub fn of(&self, key: Key) -> Option<&Holdup> {
        Some(&self.0[self.index_of(key)?].1)
    }
}

impl Holdup {
    fn inherit(&mut self, next: Key, dependency: &Self) {
        self.moved = self.moved.max(dependency.moved);
        self.needs_application |= dependency.needs_application;
        for &Route { steps, root, .. } in &dependency.routes {
            let route = Route { steps: steps + 1, root, next };
            match self.routes.iter_mut().find(|known| known.root == root) {
                Some(known) => *known = route.min(*known),
                None => self.routes.push(route),
            }
        }
        self.routes.sort_unstable();
        self.routes.truncate(NEAREST);
    }
}

impl<W> Graph<W> {
    fn cursor(&self) -> Cursor {
        Cursor { id: 0, edge: 0, end: self.nodes.capacity(), newest: self.serial }
    }

    fn copy_part(&self, cursor: &mut Cursor, part: &mut Part) {
        for _ in 0..PART {
            let Some(node) = self.nodes.get(cursor.id).filter(|node| node.serial <= cursor.newest) else {
                (cursor.id, cursor.edge) = (cursor.id + 1, 0);
                continue;
            };
            let key = self.key(cursor.id);
            let dependant = node.dependants.get(cursor.edge).map(|edge| self.key(edge.to as usize));
            // Edges are in the order of their making, so the first to a new node ends the list.
            if let Some(dependant) = dependant.filter(|dependant| dependant.serial <= cursor.newest) {
                part.edges.push((key, dependant));
                cursor.edge += 1;
            } else {
                let routes = (node.open == 0).then_some(Route { steps: 0, root: key, next: key }).into_iter().collect();
                part.nodes.push((key, Holdup { moved: node.moved, needs_application: node.lane.is_none(), routes }));
                (cursor.id, cursor.edge) = (cursor.id + 1, 0);
            }
        }
    }

    fn key(&self, id: usize) -> Key {
        Key { serial: self.nodes[id].serial, id }
    }

    /// `None` for an event that has finished.
    pub fn key_of(&self, event: &Event) -> Option<Key> {
        event.node().filter(|_| !event.is_finished()).map(|id| self.key(id))
    }

    /// `None` where part of the route has ended since it was found.
    pub fn cause(&self, route: &Route) -> Option<Cause> {
        let node = |key: Key| self.nodes.get(key.id).filter(|node| node.serial == key.serial);
        let (root, next) = (node(route.root)?, node(route.next)?.event.clone());
        let has_started = root.stage == Stage::Taken;
        Some(Cause { root: root.event.clone(), steps: route.steps, next, lane: root.lane, has_started })
    }

    pub fn event(&self, id: usize) -> &Event {
        &self.nodes[id].event
    }
}
