//! Finds the loops and barriers whose execution depends on memory or on a work-item's id, and so need a guard.
//!
//! The answers are conservative: in doubt, a block counts as dependent.

use super::graph::{Graph, Node, post_dominators};
use crate::analysis::cost;
use crate::analysis::intrinsics::{Effect, Intrinsic};
use crate::llvm::{Block, Opcode::*, Space, Value, ValueKind};
use std::collections::{HashMap, HashSet};
use vulcl_interface::guard::Guards;

pub struct Flow<'m> {
    kernel: Value<'m>,
    blocks: Vec<Block<'m>>,
    nodes: HashMap<Block<'m>, Node>,
    successors: Vec<Vec<Node>>,
    /// Each node's immediate post-dominator, where the arms of its branch join again.
    joins: Vec<Option<Node>>,
}

pub struct Loop<'m> {
    header: Node,
    /// The header's first instruction after its phis.
    pub start: Value<'m>,
    /// Roughly the instructions of an iteration, without those of inner loops.
    pub cost: u32,
}

fn reads_memory(instruction: Value) -> bool {
    matches!(instruction.kind(), ValueKind::Instruction(LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg))
        || Intrinsic::of(instruction).is_some_and(|it| it.effect() == Effect::Accesses)
}

/// Whether two work-items of a group can get different results from equal operands.
fn varies(instruction: Value) -> bool {
    let reads_constant = instruction.is(LLVMLoad) && instruction.operand(0).ty().space() == Some(Space::Constant);
    (reads_memory(instruction) && !reads_constant) || Intrinsic::of(instruction).is_some_and(Intrinsic::varies_in_group)
}

impl<'m> Flow<'m> {
    pub fn new(kernel: Value<'m>) -> Self {
        let (blocks, successors) = (kernel.blocks(), kernel.successor_lists());
        let nodes = blocks.iter().copied().zip(0..).collect();
        Self { kernel, blocks, nodes, joins: post_dominators(&successors), successors }
    }

    /// Under a time limit every loop polls. Under checks alone, only those do that a suppressed access could make
    /// endless.
    pub fn loops_to_poll(&self, guards: Guards) -> Vec<Loop<'m>> {
        let graph = Graph::new(&self.successors).expect("fix-irreducible has run");
        let mut costs = vec![0; self.blocks.len()];
        for (block, header) in self.blocks.iter().zip(&graph.innermost).filter_map(|(a, b)| Some((a, (*b)?))) {
            costs[header] += block.instructions().map(cost::time).sum::<u32>();
        }
        let governed = (!guards.time_limit).then(|| self.governed_by(reads_memory));
        let headers = graph.order.iter().copied().filter(|&node| graph.is_header(node));
        let polled = headers.filter(|&header| governed.as_ref().is_none_or(|governed| governed[header]));
        polled.map(|header| Loop { header, start: self.blocks[header].after_phis(), cost: costs[header] }).collect()
    }

    /// Whether a work-item that stops in one of these loops may leave others waiting at a barrier.
    pub fn barrier_follows(&self, loops: &[Loop]) -> bool {
        self.reach(loops.iter().map(|it| it.header).collect(), None).into_iter().any(|node| self.has_barrier(node))
    }

    pub fn barrier_may_diverge(&self) -> bool {
        let governed = self.governed_by(varies);
        (0..self.blocks.len()).any(|node| governed[node] && self.has_barrier(node))
    }

    fn has_barrier(&self, node: Node) -> bool {
        self.blocks[node].instructions().any(|it| Intrinsic::Barrier.is_called_by(it))
    }

    /// For each node, whether the results of the source instructions can decide if it runs, or how often.
    fn governed_by(&self, is_source: impl Fn(Value) -> bool) -> Vec<bool> {
        let mut governed = vec![false; self.blocks.len()];
        let (mut pending, mut tainted): (Vec<_>, HashSet<_>) =
            (self.kernel.instructions().filter(|&it| is_source(it)).collect(), HashSet::new());
        while let Some(value) = pending.pop() {
            if !tainted.insert(value) {
                continue;
            }
            pending.extend(value.users());
            if value.is(LLVMBr) {
                let branch = self.nodes[&value.block()];
                for node in self.reach(self.successors[branch].clone(), self.joins[branch]) {
                    // A phi's value shows which way the branch went, or how often, so it depends on the sources too.
                    if !std::mem::replace(&mut governed[node], true) {
                        pending.extend(self.blocks[node].phis());
                    }
                }
                pending.extend(self.joins[branch].into_iter().flat_map(|join| self.blocks[join].phis()));
            }
        }
        governed
    }

    /// These nodes and all that they lead to, short of `stop`.
    fn reach(&self, mut pending: Vec<Node>, stop: Option<Node>) -> HashSet<Node> {
        let mut reached = HashSet::new();
        while let Some(node) = pending.pop() {
            if Some(node) != stop && reached.insert(node) {
                pending.extend(&self.successors[node]);
            }
        }
        reached
    }
}
