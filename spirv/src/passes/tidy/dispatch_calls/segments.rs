//! Cuts a body into *segments*: regions with one entry, which a work-item runs through without a call or a barrier.
//!
//! The blocks are put in the order in which structured code would run them: each after those that lead to it, and a
//! loop's together, before all that follows the loop. Every loop must have one way in from outside, and one way back.

use crate::analysis::control::graph::{Graph, Node};
use crate::llvm::Block;
use std::collections::{HashMap, HashSet};

pub struct Segments<'m> {
    pub blocks: Vec<Block<'m>>,
    /// For each of the blocks, the position of its segment's entry.
    pub entries: Vec<usize>,
    /// For each block, the loops around it from the inside out, as the positions of their first and last blocks.
    loops: Vec<Vec<(usize, usize)>>,
}

impl<'m> Segments<'m> {
    /// A block of `pauses` ends in a call or a barrier, and one of `returns` leaves the body.
    pub fn new(start: Block<'m>, pauses: &HashSet<Block<'m>>, returns: &HashSet<Block<'m>>) -> Self {
        let (found, successors) = explore(start, returns);
        let graph = Graph::new(&successors).expect("fix-irreducible has run");
        let mut order = graph.order.clone();
        order.sort_by_cached_key(|&node| {
            let ranks: Vec<_> = [node].into_iter().chain(graph.loops_around(node)).map(|it| graph.rank[it]).collect();
            ranks.into_iter().rev().collect::<Vec<_>>()
        });
        let (mut positions, mut ends) = (vec![0; found.len()], vec![0; found.len()]);
        for (position, &node) in order.iter().enumerate() {
            positions[node] = position;
            graph.loops_around(node).for_each(|header| ends[header] = position);
        }

        // A loop that holds a call or a barrier takes its back edge through the dispatch. Work-items leave it at
        // different times, and must be able to wait for each other behind it.
        let pauses_at = |node: Node| pauses.contains(&found[node]);
        let cut: HashSet<_> =
            order.iter().filter(|&&it| pauses_at(it)).flat_map(|&it| graph.loops_around(it)).collect();
        let leaves_cut = |from, to| graph.loops_around(from).any(|it| cut.contains(&it) && !graph.is_in_loop(to, it));
        let mut entries = Vec::new();
        for (position, &node) in order.iter().enumerate() {
            let (sources, entry_of) = (&graph.entries[node], |source: Node| entries[positions[source]]);
            let stays =
                |&from: &Node| entry_of(from) == entry_of(sources[0]) && !pauses_at(from) && !leaves_cut(from, node);
            let continues = position > 0 && !cut.contains(&node) && sources.iter().all(stays);
            entries.push(if continues { entry_of(sources[0]) } else { position });
        }
        let around = |&node: &Node| graph.loops_around(node).map(|header| (positions[header], ends[header])).collect();
        Self {
            blocks: order.iter().map(|&node| found[node]).collect(),
            entries,
            loops: order.iter().map(around).collect(),
        }
    }

    /// The first block of each segment, in order.
    pub fn starts(&self) -> impl Iterator<Item = Block<'m>> {
        (0..self.blocks.len()).filter(|&position| self.entries[position] == position).map(|it| self.blocks[it])
    }

    /// The last position up to which a value that is made at `made` must be kept, for a use at `used`.
    pub fn kept_until(&self, made: usize, used: usize) -> usize {
        self.loops[used].iter().rfind(|&&(first, _)| first > made).map_or(used, |&(_, last)| last)
    }
}

/// The blocks of a body, and its graph.
fn explore<'m>(start: Block<'m>, returns: &HashSet<Block<'m>>) -> (Vec<Block<'m>>, Vec<Vec<Node>>) {
    let (mut found, mut nodes, mut successors) = (vec![start], HashMap::from([(start, 0)]), Vec::new());
    while let Some(&block) = found.get(successors.len()) {
        let node_of = |next| {
            *nodes.entry(next).or_insert_with(|| {
                found.push(next);
                found.len() - 1
            })
        };
        successors.push(block.successors().into_iter().filter(|_| !returns.contains(&block)).map(node_of).collect());
    }
    (found, successors)
}
