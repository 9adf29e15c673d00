//! Gives a kernel that walks along the rows of a matrix a second body, for rows whose length is a multiple of four.
//!
//! In that body the rows are known to be aligned, so `merge_accesses` can load several elements at once. Where each
//! work-item has a row of its own, the device then looks up a quarter as many cache lines. A tuned variant knows the
//! length, but many kernels run only once.

use crate::analysis::control::loops::Loop;
use crate::analysis::control::nest::Nest;
use crate::analysis::cost;
use crate::analysis::effects::is_buffer_load;
use crate::analysis::intrinsics::Intrinsic;
use crate::error::Result;
use crate::llvm::{Block, IntPredicate, Module, Opcode::*, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::{HashMap, HashSet};
use vulcl_interface::SMALL_BUFFER_ALIGNMENT;

const MULTIPLE: u64 = 4;
/// The second body doubles the Vulkan driver's work.
const MOST_COST: u64 = 600;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let is_plain = |it: Value| !it.is(LLVMAlloca) && !Intrinsic::Barrier.is_called_by(it);
    for kernel in optimiser::kernels(module).filter(|_| build.assumptions.facts.has_small_buffers) {
        if kernel.instructions().map(cost::size).sum::<u64>() > MOST_COST || !kernel.instructions().all(is_plain) {
            continue;
        }
        let found: HashSet<_> =
            kernel.blocks().into_iter().filter_map(Loop::of).flat_map(|it| row_lengths(module, &it)).collect();
        let lengths: Vec<_> = kernel.parameters().into_iter().filter(|it| found.contains(it)).collect();
        if !lengths.is_empty() {
            add_body(module, kernel, &lengths);
        }
    }
    Ok(())
}

/// The arguments that are multiplied into the addresses of a loop's loads, where the loop itself only adds to them.
fn row_lengths<'m>(module: &Module, found: &Loop<'m>) -> Vec<Value<'m>> {
    let is_narrow = |load: Value| is_buffer_load(load) && module.layout().size(load.ty()) < SMALL_BUFFER_ALIGNMENT;
    let loads: Vec<_> = found.early.iter().copied().filter(|&it| is_narrow(it)).collect();
    if loads.len() < MULTIPLE as usize || !found.is_regular() {
        return Vec::new();
    }
    let of_load = |load: Value<'m>| {
        let (mut lengths, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![(load.operand(0), false)]);
        while let Some((value, is_factor)) = pending.pop() {
            match value.kind() {
                ValueKind::Parameter if is_factor && matches!(value.ty().kind(), TypeKind::Integer(32 | 64)) => {
                    lengths.push(value)
                }
                _ if !seen.insert((value, is_factor)) => {}
                ValueKind::Instruction(LLVMMul) if value.block() == found.block => return None,
                ValueKind::Instruction(LLVMMul) => pending.extend(value.operands().map(|it| (it, true))),
                ValueKind::Instruction(LLVMSExt | LLVMZExt | LLVMTrunc) => pending.push((value.operand(0), is_factor)),
                ValueKind::Instruction(LLVMGetElementPtr | LLVMAdd | LLVMOr) => {
                    pending.extend(value.operands().map(|it| (it, false)));
                }
                _ => {}
            }
        }
        Some(lengths)
    };
    loads.into_iter().filter_map(of_load).flatten().collect()
}

fn add_body<'m>(module: &'m Module<'m>, kernel: Value<'m>, lengths: &[Value<'m>]) {
    let order: Vec<_> = Nest::of(kernel).blocks().collect();
    let blocks: HashMap<Block, Block> = order.iter().map(|&block| (block, module.add_block(kernel))).collect();
    let (start, flag) = (module.at_end(module.add_entry(kernel)), module.integer_type(1));
    let (mut copies, mut are_multiples) = (HashMap::new(), flag.integer(1));
    for &length in lengths {
        let multiple = start.integer_operation(LLVMAnd, length, length.ty().integer(!(MULTIPLE - 1)));
        let is_multiple = start.compare(IntPredicate::LLVMIntEQ, multiple, length);
        are_multiples = start.integer_operation(LLVMAnd, is_multiple, are_multiples);
        copies.insert(length, multiple);
    }
    start.branch(are_multiples, blocks[&order[0]], order[0]);

    for &block in &order {
        let code = module.at_end(blocks[&block]);
        for instruction in block.instructions() {
            let copy = match instruction.is(LLVMPHI) {
                true => code.phi(instruction.ty()),
                false => code.copy(instruction, |operand| copies.get(&operand).copied().unwrap_or(operand)),
            };
            copies.insert(instruction, copy);
        }
        let jump = blocks[&block].terminator();
        block.successors().iter().enumerate().for_each(|(index, to)| jump.set_successor(index, blocks[to]));
    }
    for phi in order.into_iter().flat_map(Block::phis) {
        for (from, value) in phi.incoming().into_iter().filter(|(from, _)| blocks.contains_key(from)) {
            copies[&phi].add_incoming(blocks[&from], copies.get(&value).copied().unwrap_or(value));
        }
    }
}
