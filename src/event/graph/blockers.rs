//! Finds the nodes that hold events up, in a copy of the graph.
//!
//! The graph may have millions of nodes, and every call needs its lock. So it is copied a small part at a time, and
//! changes in between. Nodes that are added meanwhile are left out, and those that end may be.

use super::{Graph, Stage};
use crate::event::status::Event;
use smallvec::SmallVec;
use std::sync::Arc;

/// How many nodes and edges are copied each time that the lock is held.
const PART: usize = 1024;
/// The most causes that are kept for a node.
const NEAREST: usize = 4;

/// Identifies a node even after its place in the graph is reused. A node's dependencies have lower keys.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::event) struct Key {
    serial: u64,
    id: usize,
}

/// What holds up each node that was copied, in the order of their keys.
pub(in crate::event) struct Blockers(Vec<(Key, Blocker)>);

pub(in crate::event) struct Blocker {
    /// The last tick at which the node, or anything that it depends on, moved.
    pub moved: u64,
    /// It depends on a user event, or is one.
    pub needs_application: bool,
    /// The routes to its causes, the shortest first. There is none if its dependencies ended during the copying.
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
    pub queue: Option<usize>,
    pub has_started: bool,
}

#[derive(Default)]
struct Part {
    nodes: Vec<(Key, Blocker)>,
    /// From a dependency to its dependant.
    edges: Vec<(Key, Key)>,
}

/// How far the copying has come.
#[derive(Default)]
struct Cursor {
    id: usize,
    /// The first of that node's edges that hasn't been copied.
    edge: usize,
    /// The graph's capacity and its latest serial number when the copying began.
    end: usize,
    newest: u64,
}

impl Blockers {
    /// Takes about linear time. Each call of `with_graph` locks the graph for a moment, and runs a closure on it.
    pub fn find<W>(with_graph: impl Fn(&mut dyn FnMut(&Graph<W>))) -> Self {
        let (mut cursor, mut part, mut nodes, mut edges) = (Cursor::default(), Part::default(), Vec::new(), Vec::new());
        with_graph(&mut |graph| (cursor.end, cursor.newest) = (graph.nodes.capacity(), graph.serial));
        while cursor.id < cursor.end {
            with_graph(&mut |graph| graph.copy_part(&mut cursor, &mut part));
            nodes.append(&mut part.nodes);
            edges.append(&mut part.edges);
        }
        nodes.sort_unstable_by_key(|&(key, _)| key);
        // In this order a node has inherited from all its dependencies before its dependants inherit from it.
        edges.sort_unstable();
        let mut blockers = Self(nodes);
        for (from, to) in edges {
            if let Some((source, target)) = blockers.index_of(from).zip(blockers.index_of(to)) {
                let (earlier, later) = blockers.0.split_at_mut(target);
                later[0].1.inherit(from, &earlier[source].1);
            }
        }
        blockers
    }

    fn index_of(&self, key: Key) -> Option<usize> {
        self.0.binary_search_by_key(&key, |&(key, _)| key).ok()
    }

    pub fn of(&self, key: Key) -> Option<&Blocker> {
        Some(&self.0[self.index_of(key)?].1)
    }
}

impl Blocker {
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
                part.nodes.push((key, Blocker { moved: node.moved, needs_application: node.queue.is_none(), routes }));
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
        Some(Cause { root: root.event.clone(), steps: route.steps, next, queue: root.queue, has_started })
    }

    pub fn event(&self, id: usize) -> &Event {
        &self.nodes[id].event
    }
}
