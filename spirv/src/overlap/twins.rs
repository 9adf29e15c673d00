//! A second body for short kernels, in which an invocation does two work-items. A launch chooses between the two.
//!
//! Only a kernel without loops that can't tell how it is grouped gets one. Its work-items can't wait for each other,
//! so they may run in any interleaving. The body has no branches but those around accesses: each block is woven in
//! turn, switched on for the work-items that reach it.

use super::weave::{Effect, Loom, Strand, cost, effect, is_far_load};
use crate::emit::Usage;
use crate::llvm::{Block, Module, Opcode, Space, Value};
use crate::structure::reverse_postorder;
use crate::{signature, symbol};
use std::collections::HashMap;

/// Every work-item pays for every block, whichever way it branches.
const MOST_COST: u64 = 64;
/// A work-item that loads more keeps the memory busy by itself.
const MOST_BYTES: u64 = 32;

pub fn add<'m>(module: &'m Module<'m>, kernel: Value<'m>) {
    let Some(order) = blocks_in_order(kernel).filter(|_| gains(module, kernel)) else { return };
    let (entry, body) = (module.add_entry(kernel), module.add_block(kernel));
    let (word, flag) = (module.integer_type(32), module.integer_type(1));
    let start = module.at_end(entry);
    start.branch(start.call("__vulcl_has_twins", flag, &[]), body, order[0]);

    let mut loom = Loom { module, kernel, block: body };
    let ask = |name, ty, twin| loom.end().call(name, ty, &[word.integer(twin)]);
    let mut twins = [0, 1].map(|twin| {
        let id = ask("__vulcl_twin_id", word, twin);
        let values = kernel.instructions().filter(|&it| is_first_id(it)).map(|call| (call, id)).collect();
        Strand { values, is_on: Some(ask("__vulcl_twin_is_in_range", flag, twin)) }
    });
    // For each block, the blocks that lead to it, and whether each twin comes that way.
    let mut ways: HashMap<Block, Vec<(Block, [Value; 2])>> = HashMap::new();
    for block in order {
        let ways_in = ways.remove(&block).unwrap_or_default();
        for (index, twin) in twins.iter_mut().enumerate() {
            arrive(&loom, block, ways_in.iter().map(|&(from, comes)| (from, comes[index])), twin);
        }
        let is_code = |&it: &Value| !it.is(Opcode::LLVMPHI) && it != block.terminator() && !is_first_id(it);
        loom.weave(&block.instructions().filter(is_code).collect::<Vec<_>>(), &mut twins);
        for (to, wanted) in block.successors().into_iter().zip([true, false]) {
            let goes = twins.each_ref().map(|twin| match block.terminator().condition() {
                Some(condition) => loom.narrowed(twin.is_on, twin.get(condition), wanted),
                None => twin.is_on.expect("a twin may be off"),
            });
            ways.entry(to).or_default().push((block, goes));
        }
    }
    loom.end().leave();
}

/// Switches a twin on where it comes by any of the ways, and gives it that way's values of the block's phis.
fn arrive<'m>(
    loom: &Loom<'m>,
    block: Block<'m>,
    ways: impl Iterator<Item = (Block<'m>, Value<'m>)>,
    twin: &mut Strand<'m>,
) {
    let end = loom.end();
    for (index, (from, comes)) in ways.enumerate() {
        let unless_first = |value, earlier| if index == 0 { value } else { end.select(comes, value, earlier) };
        twin.is_on = twin.is_on.map(|earlier| unless_first(comes, earlier));
        for phi in block.phis() {
            let value = unless_first(twin.get(phi.value_from(from)), twin.get(phi));
            twin.values.insert(phi, value);
        }
    }
}

/// Each block after those that lead to it. `None` where there is a loop.
fn blocks_in_order(kernel: Value) -> Option<Vec<Block>> {
    let (blocks, successors) = (kernel.blocks(), kernel.successor_lists());
    let order = reverse_postorder(&successors);
    let ranks: HashMap<_, _> = order.iter().zip(0..).collect();
    let goes_forward = |node: &usize| successors[*node].iter().all(|next| ranks[next] > ranks[node]);
    order.iter().all(goes_forward).then(|| order.iter().map(|&node| blocks[node]).collect())
}

fn gains(module: &Module, kernel: Value) -> bool {
    let is_simple = |instruction: Value| match effect(instruction) {
        Some(Effect::None | Effect::Reads(Space::Global | Space::Constant)) => true,
        Some(Effect::Writes(Space::Global)) => instruction.is(Opcode::LLVMStore),
        _ => false,
    };
    let bytes = || kernel.instructions().filter(|&it| is_far_load(it)).map(|load| module.layout().size(load.ty()));
    kernel.instructions().all(is_simple)
        && kernel.blocks().into_iter().all(Block::ends_plainly)
        && kernel.instructions().any(is_first_id)
        && kernel.instructions().map(cost).sum::<u64>() <= MOST_COST
        && bytes().sum::<u64>() <= MOST_BYTES
        && !Usage::of(kernel).sees_groups
        && kernel.parameters().iter().all(|parameter| parameter.ty().space() != Some(Space::Local))
        && signature::group_size(kernel, "reqd_work_group_size").is_none()
        && signature::required_subgroup_size(kernel).is_none()
}

/// Whether an instruction gives the invocation's id in the first dimension.
fn is_first_id(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| symbol::intrinsic(&callee.name()) == Some("dispatch_global_id"))
        && instruction.operand(0).bits() == Some(0)
}
