//! How a kernel's loops nest, in terms of its blocks and values. A loop is named by its header.

use super::graph::{Graph, Node};
use crate::llvm::{Block, Value, ValueKind};
use std::collections::HashMap;

pub struct Nest<'m> {
    blocks: Vec<Block<'m>>,
    nodes: HashMap<Block<'m>, Node>,
    graph: Graph,
}

impl<'m> Nest<'m> {
    /// The kernel's control flow must be reducible.
    pub fn of(kernel: Value<'m>) -> Self {
        let (blocks, graph) =
            (kernel.blocks(), Graph::new(&kernel.successor_lists()).expect("fix-irreducible has run"));
        Self { nodes: blocks.iter().copied().zip(0..).collect(), blocks, graph }
    }

    /// The reachable blocks, each after those that dominate it.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block<'m>> {
        self.graph.order.iter().map(|&node| self.blocks[node])
    }

    /// Outer loops come before those that they hold.
    pub fn headers(&self) -> impl DoubleEndedIterator<Item = Block<'m>> {
        self.blocks().filter(|&block| self.innermost(block) == Some(block))
    }

    /// From the inside out.
    pub fn loops_around(&self, block: Block<'m>) -> impl Iterator<Item = Block<'m>> {
        self.graph.loops_around(self.nodes[&block]).map(|header| self.blocks[header])
    }

    pub fn innermost(&self, block: Block<'m>) -> Option<Block<'m>> {
        self.loops_around(block).next()
    }

    pub fn contains(&self, header: Block<'m>, block: Block<'m>) -> bool {
        self.graph.is_in_loop(self.nodes[&block], self.nodes[&header])
    }

    /// Whether a value is made in the loop, and so may differ between its iterations.
    pub fn varies_in(&self, header: Block<'m>, value: Value<'m>) -> bool {
        matches!(value.kind(), ValueKind::Instruction(_)) && self.contains(header, value.block())
    }

    /// The one block from which a loop is entered, if that leads nowhere else.
    pub fn preheader(&self, header: Block<'m>) -> Option<Block<'m>> {
        let [entry] = self.graph.entries[self.nodes[&header]][..] else { return None };
        Some(self.blocks[entry]).filter(|block| block.successors().len() == 1)
    }

    /// The blocks that dominate one, the nearest first, starting with itself.
    pub fn dominators(&self, block: Block<'m>) -> impl Iterator<Item = Block<'m>> {
        let next = |&node: &Node| (node != 0).then(|| self.graph.dominator[node]);
        std::iter::successors(Some(self.nodes[&block]), next).map(|node| self.blocks[node])
    }

    /// The blocks that lead to one, but for those that close a loop of which it is the header.
    pub fn entries(&self, block: Block<'m>) -> impl Iterator<Item = Block<'m>> {
        self.graph.entries[self.nodes[&block]].iter().map(|&node| self.blocks[node])
    }
}
