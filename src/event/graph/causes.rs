//! Walks the graph backwards, from an event to the nodes that hold it up.

use super::{Graph, Stage};
use crate::event::Event;
use std::collections::VecDeque;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

/// A node that depends on nothing, and so is waiting for the device, a thread or the application.
pub(in crate::event) struct Cause {
    /// From the event that was asked about to this one, each waiting for the next.
    pub path: Vec<Arc<Event>>,
    /// `None` for a user event.
    pub lane: Option<usize>,
    pub has_started: bool,
}

impl<W> Graph<W> {
    /// For an unfinished event: the last tick at which anything that it depends on moved, and the nearest causes.
    pub fn causes(&self, event: &Event, most: usize) -> Option<(u64, Vec<Cause>)> {
        let start = event.node().filter(|_| !event.is_finished())?;
        // Only reports need the edges this way round, so nodes don't keep them.
        let edges = self.nodes.iter().flat_map(|(from, node)| node.dependants.iter().map(move |it| (it.to, from)));
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable();

        let (mut reached_from, mut unvisited) = (HashMap::from([(start, None)]), VecDeque::from([start]));
        let (mut moved, mut roots) = (0, Vec::new());
        while let Some(id) = unvisited.pop_front() {
            moved = moved.max(self.nodes[id].moved);
            if self.nodes[id].open == 0 {
                roots.push(id);
            }
            let first = edges.partition_point(|&(to, _)| (to as usize) < id);
            for &(_, dependency) in edges[first..].iter().take_while(|&&(to, _)| to as usize == id) {
                if let Entry::Vacant(entry) = reached_from.entry(dependency) {
                    entry.insert(Some(id));
                    unvisited.push_back(dependency);
                }
            }
        }
        let cause = |root: usize| {
            let back = std::iter::successors(Some(root), |id| reached_from[id]);
            let mut path: Vec<_> = back.map(|id| self.nodes[id].event.clone()).collect();
            path.reverse();
            Cause { path, lane: self.nodes[root].lane, has_started: self.nodes[root].stage == Stage::Taken }
        };
        Some((moved, roots.into_iter().take(most).map(cause).collect()))
    }

    pub fn event(&self, id: usize) -> &Event {
        &self.nodes[id].event
    }
}
