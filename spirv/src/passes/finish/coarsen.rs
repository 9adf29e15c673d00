//! Gives a short kernel a second, *coarsened* body, in which each invocation does several work-items and issues the
//! loads of all first. A launch chooses between the two bodies, and may switch the last of those work-items off.
//!
//! Only a kernel without loops that can't tell how it is grouped gets one. Its work-items can't wait for each other,
//! so they may run in any interleaving. The body branches only around accesses: the blocks are written one after
//! another, each with a predicate that says which of the work-items reach it.

use crate::analysis::control::graph::reverse_postorder;
use crate::analysis::effects::{Effect, effect, is_buffer_load};
use crate::analysis::intrinsics::{Intrinsic, Query};
use crate::analysis::usage::Usage;
use crate::analysis::{cost, signature};
use crate::error::Result;
use crate::llvm::{Block, Module, Opcode, Space, Value};
use crate::passes::Build;
use crate::passes::common::interleave::{Interleaver, Replica};
use std::collections::HashMap;

/// Every work-item pays for every block, whichever way it branches.
const MOST_COST: u64 = 64;
/// A work-item that loads more keeps the memory busy by itself.
const MOST_BYTES: u64 = 32;
/// Two work-items that load no more than this each don't hide the misses of the TLB in buffers of gigabytes.
const FEW_BYTES: u64 = 8;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    module.kernels().for_each(|kernel| coarsen(module, kernel));
    Ok(())
}

fn coarsen<'m>(module: &'m Module<'m>, kernel: Value<'m>) {
    let Some(order) = blocks_in_order(kernel).filter(|_| is_worthwhile(module, kernel)) else { return };
    let (entry, body) = (module.add_entry(kernel), module.add_block(kernel));
    let (word, flag) = (module.integer_type(32), module.integer_type(1));
    let start = module.at_end(entry);
    start.branch(start.call(&Query::IsCoarsened.symbol(), flag, &[]), body, order[0]);

    let mut writer = Interleaver { module, kernel, block: body };
    let ask = |query: Query, ty, item| writer.end().call(&query.symbol(), ty, &[word.integer(item)]);
    let count = if (1..=FEW_BYTES).contains(&loaded_bytes(module, kernel)) { 4 } else { 2 };
    let mut items = Vec::from_iter((0..count).map(|item| {
        let id = ask(Query::CoarsenedId, word, item);
        let values = kernel.instructions().filter(|&it| is_global_id_x(it)).map(|call| (call, id)).collect();
        Replica { values, predicate: Some(ask(Query::CoarsenedIsInRange, flag, item)) }
    }));
    // For each block, the blocks that lead to it, and whether each work-item comes that way.
    let mut ways: HashMap<Block, Vec<(Block, Vec<Value>)>> = HashMap::new();
    for block in order {
        let ways_in = ways.remove(&block).unwrap_or_default();
        for (index, item) in items.iter_mut().enumerate() {
            arrive(&writer, block, ways_in.iter().map(|(from, comes)| (*from, comes[index])), item);
        }
        let is_code = |&it: &Value| !it.is(Opcode::LLVMPHI) && it != block.terminator() && !is_global_id_x(it);
        writer.write(&block.instructions().filter(is_code).collect::<Vec<_>>(), &mut items);
        for (to, wanted) in block.successors().into_iter().zip([true, false]) {
            let goes = items.iter().map(|item| match block.terminator().condition() {
                Some(condition) => writer.and(item.predicate, item.get(condition), wanted),
                None => item.predicate.expect("each work-item has a predicate"),
            });
            ways.entry(to).or_default().push((block, goes.collect()));
        }
    }
    writer.end().leave();
}

/// Sets a work-item's predicate for a block, and its values of the block's phis, from the edge by which it arrives.
fn arrive<'m>(
    writer: &Interleaver<'m>,
    block: Block<'m>,
    ways: impl Iterator<Item = (Block<'m>, Value<'m>)>,
    item: &mut Replica<'m>,
) {
    let end = writer.end();
    for (index, (from, comes)) in ways.enumerate() {
        let unless_first = |value, earlier| if index == 0 { value } else { end.select(comes, value, earlier) };
        item.predicate = item.predicate.map(|earlier| unless_first(comes, earlier));
        for phi in block.phis() {
            let value = unless_first(item.get(phi.value_from(from)), item.get(phi));
            item.values.insert(phi, value);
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

fn loaded_bytes(module: &Module, kernel: Value) -> u64 {
    kernel.instructions().filter(|&it| is_buffer_load(it)).map(|load| module.layout().size(load.ty())).sum()
}

fn is_worthwhile(module: &Module, kernel: Value) -> bool {
    let is_simple = |instruction: Value| match effect(instruction) {
        Some(Effect::None | Effect::Reads(Space::Global | Space::Constant)) => true,
        Some(Effect::Writes(Space::Global)) => instruction.is(Opcode::LLVMStore),
        _ => false,
    };
    let usage = Usage::of(kernel);
    kernel.instructions().all(is_simple)
        && kernel.blocks().into_iter().all(Block::ends_plainly)
        && kernel.instructions().any(is_global_id_x)
        && kernel.instructions().map(cost::size).sum::<u64>() <= MOST_COST
        && loaded_bytes(module, kernel) <= MOST_BYTES
        && !usage.sees_groups
        && usage.local_variables.is_empty()
        && kernel.parameters().iter().all(|parameter| parameter.ty().space() != Some(Space::Local))
        && signature::group_size(kernel, "reqd_work_group_size").is_none()
        && signature::required_subgroup_size(kernel).is_none()
}

/// Whether an instruction gives the invocation's id in the first dimension.
fn is_global_id_x(instruction: Value) -> bool {
    Intrinsic::Launch(Query::GlobalId).is_called_by(instruction) && instruction.operand(0).bits() == Some(0)
}
