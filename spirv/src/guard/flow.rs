//! Finds which guards a kernel's control flow needs. Every doubt is settled in favour of a guard.

use crate::llvm::{Block, Opcode::*, Space, Value, ValueKind};
use crate::structure::{Graph, Node, reverse_postorder};
use crate::symbol;
use std::collections::{HashMap, HashSet};
use vulcl_interface::guard::Guards;

pub struct Flow<'m> {
    kernel: Value<'m>,
    blocks: Vec<Block<'m>>,
    nodes: HashMap<Block<'m>, Node>,
    successors: Vec<Vec<Node>>,
    /// For each node, the first one that all its ways to the kernel's end share.
    joins: Vec<Option<Node>>,
}

pub struct Loop<'m> {
    header: Node,
    /// The header's first instruction after its phis.
    pub start: Value<'m>,
    /// Roughly the instructions of a lap, without those of inner loops.
    pub cost: u32,
}

fn calls(instruction: Value, is_wanted: impl Fn(&str) -> bool) -> bool {
    instruction.callee().is_some_and(|callee| is_wanted(symbol::intrinsic(&callee.name()).unwrap_or(&callee.name())))
}

pub fn is_barrier(instruction: Value) -> bool {
    calls(instruction, |name| name == "barrier")
}

fn reads_memory(instruction: Value) -> bool {
    matches!(instruction.kind(), ValueKind::Instruction(LLVMLoad | LLVMAtomicRMW | LLVMAtomicCmpXchg))
        || calls(instruction, |name| name == "printf" || (name.starts_with("image_") && name != "image_words"))
}

/// Whether two work-items of a group can get different results from equal operands.
fn varies(instruction: Value) -> bool {
    let reads_constant = instruction.is(LLVMLoad) && instruction.operand(0).ty().space() == Some(Space::Constant);
    (reads_memory(instruction) && !reads_constant)
        || calls(instruction, |name| matches!(name, "dispatch_global_id" | "dispatch_local_id"))
        || calls(instruction, |name| name.starts_with("subgroup_") && name != "subgroup_size")
}

fn cost(instruction: Value) -> u32 {
    match instruction.kind() {
        ValueKind::Instruction(LLVMAtomicRMW | LLVMAtomicCmpXchg) => 128,
        ValueKind::Instruction(LLVMLoad | LLVMStore) => 8,
        _ if is_barrier(instruction) => 32,
        _ => 1,
    }
}

impl<'m> Flow<'m> {
    pub fn new(kernel: Value<'m>) -> Self {
        let (blocks, successors) = (kernel.blocks(), kernel.successor_lists());
        let nodes = blocks.iter().copied().zip(0..).collect();
        Self { kernel, blocks, nodes, joins: post_dominators(&successors), successors }
    }

    /// Under a time limit, all. Under checks, those that a suppressed access could make endless.
    pub fn loops_to_poll(&self, guards: Guards) -> Vec<Loop<'m>> {
        let graph = Graph::new(&self.successors).expect("fix-irreducible has run");
        let mut costs = vec![0; self.blocks.len()];
        for (block, header) in self.blocks.iter().zip(&graph.innermost).filter_map(|(a, b)| Some((a, (*b)?))) {
            costs[header] += block.instructions().map(cost).sum::<u32>();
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
        self.blocks[node].instructions().any(is_barrier)
    }

    /// For each node, whether the results of the sources can decide if it runs, or how often.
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
                    // A phi tells which way was taken, or for how many laps.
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

/// By iteration, as Cooper, Harvey and Kennedy do: the reverse of a reducible graph needn't be reducible.
fn post_dominators(successors: &[Vec<Node>]) -> Vec<Option<Node>> {
    // In the reversed graph the kernel's end is node 0, and every other node's number is one higher.
    let sources = |node: Node| {
        let next = &successors[node - 1];
        next.iter().map(|next| next + 1).chain(next.is_empty().then_some(0))
    };
    let mut reversed = vec![Vec::new(); successors.len() + 1];
    (1..reversed.len()).for_each(|node| sources(node).for_each(|source| reversed[source].push(node)));
    let order = reverse_postorder(&reversed);
    let rank: HashMap<_, _> = order.iter().copied().zip(0..).collect();

    let mut dominators = vec![None; reversed.len()];
    dominators[0] = Some(0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &node in &order[1..] {
            let common = sources(node).filter(|&source| dominators[source].is_some()).reduce(|mut a, mut b| {
                while a != b {
                    let later = if rank[&a] > rank[&b] { &mut a } else { &mut b };
                    *later = dominators[*later].expect("a dominator has one itself");
                }
                a
            });
            has_changed |= std::mem::replace(&mut dominators[node], common) != common;
        }
    }
    dominators[1..].iter().map(|&dominator| dominator?.checked_sub(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::post_dominators;

    #[test]
    fn ways_join_after_branches_and_loops_with_several_exits() {
        // 1 and 2 make a loop, which each can leave. 6 never ends.
        let successors = [vec![1, 6], vec![2, 3], vec![1, 4], vec![5], vec![5], vec![], vec![6]];
        assert_eq!(post_dominators(&successors), [Some(1), Some(5), Some(5), Some(5), Some(5), None, None]);
    }
}
