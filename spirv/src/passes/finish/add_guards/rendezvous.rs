//! Turns all of a kernel's barriers, and its end, into one rendezvous that every work-item is sure to reach.
//!
//! ```text
//! loop { run from `place` to the next barrier or the end, and set `place` to it; if (rendezvous(place)) break; }
//! ```
//!
//! The dispatch on `place` is the loop's only head and the rendezvous its only latch, so a group goes round in step
//! whatever its work-items do in between. A value that is live across a barrier becomes a variable.

use super::frame::Frame;
use crate::analysis::effects::joint_flags;
use crate::analysis::intrinsics::Intrinsic;
use crate::llvm::{Block, Opcode, Value};
use crate::passes::common::legend::Numbering;
use std::collections::{HashMap, HashSet};
use vulcl_interface::guard::Guards;

/// The place of a work-item that has yet to start.
const START: u32 = u32::MAX;

/// A value that is live across some barriers.
struct LiveValue<'m> {
    value: Value<'m>,
    barriers: Vec<usize>,
}

pub fn join_barriers<'m>(frame: &Frame<'m>, guards: Guards, numbering: &mut Numbering) {
    let (module, kernel) = (frame.module, frame.kernel);
    let barriers: Vec<_> = kernel.instructions().filter(|&it| Intrinsic::Barrier.is_called_by(it)).collect();
    // Each barrier gets a block to itself.
    for start in barriers.iter().flat_map(|&barrier| [barrier, barrier.next()]) {
        module.at_end(module.split_before(start)).jump(start.block());
    }
    let crossings = carry(frame, &live_values(kernel, &barriers), barriers.len());

    let word = module.integer_type(32);
    let place = frame.prologue().allocate(word);
    frame.prologue().store(module.word(START), place);
    frame.call(&frame.prologue(), "begin_rendezvous", &[]);
    let [dispatch, rendezvous, ended] = [(); 3].map(|()| module.add_block(kernel));
    let body = frame.prologue_end.block().successors()[0];
    body.divert(dispatch);
    let arrive = |from: Block<'m>, number: u32| {
        module.at_end(from).store(module.word(number), place);
        module.at_end(from).jump(rendezvous);
    };

    let end = numbering.place(None);
    frame.finish.divert(ended);
    arrive(ended, end);
    let mut cases = vec![(end, ended)];
    for (&barrier, crossing) in barriers.iter().zip(crossings) {
        let (number, resumption) = (numbering.place(Some(barrier)), barrier.block().terminator());
        let departure = module.split_before(barrier);
        // The call itself is left in a block that nothing leads to.
        module.at_end(module.split_before(resumption)).leave();
        let (before, after) = (module.at_end(departure), module.before(resumption));
        for [variable, slot] in crossing {
            before.store(before.load(variable.allocated_type(), variable), slot);
            after.store(after.load(variable.allocated_type(), slot), variable);
        }
        arrive(departure, number);
        cases.push((number, resumption.block()));
    }
    let at = module.at_end(dispatch);
    at.switch(at.load(word, place), body, &cases);

    let (at, has_checks) = (module.at_end(rendezvous), module.integer_type(1).integer(guards.checks.into()));
    let arguments =
        [frame.item, at.load(word, place), module.word(end), module.word(joint_flags(&barriers)), has_checks];
    at.branch(frame.test(&at, "rendezvous", &arguments), frame.exit, dispatch);
}

/// Each use of a value: the user, the operand's index, and the instruction before which the value is needed.
fn uses(value: Value) -> Vec<(Value, usize, Value)> {
    let (mut seen, mut uses) = (HashSet::new(), Vec::new());
    for user in value.users().into_iter().filter(|&user| seen.insert(user)) {
        for (index, _) in user.operands().enumerate().filter(|&(_, operand)| operand == value) {
            let needed_at = if user.is(Opcode::LLVMPHI) { user.incoming()[index].0.terminator() } else { user };
            uses.push((user, index, needed_at));
        }
    }
    uses
}

/// Walks back from each value's uses to its definition. The prologue's values are in scope everywhere, so they don't
/// count.
fn live_values<'m>(kernel: Value<'m>, barriers: &[Value<'m>]) -> Vec<LiveValue<'m>> {
    let blocks = kernel.blocks();
    let nodes: HashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (node, successors) in kernel.successor_lists().into_iter().enumerate() {
        successors.into_iter().for_each(|next| predecessors[next].push(node));
    }
    let mut barrier_in = vec![None; blocks.len()];
    barriers.iter().enumerate().for_each(|(index, barrier)| barrier_in[nodes[&barrier.block()]] = Some(index));

    let (mut live_values, mut last_seen) = (Vec::new(), vec![None; blocks.len()]);
    for value in blocks[1..].iter().flat_map(|block| block.instructions()) {
        last_seen[nodes[&value.block()]] = Some(value);
        let mut pending: Vec<usize> = uses(value).into_iter().map(|(.., at)| nodes[&at.block()]).collect();
        let mut barriers = Vec::new();
        while let Some(node) = pending.pop() {
            if last_seen[node].replace(value) != Some(value) {
                barriers.extend(barrier_in[node]);
                pending.extend(&predecessors[node]);
            }
        }
        if !barriers.is_empty() {
            live_values.push(LiveValue { value, barriers });
        }
    }
    live_values
}

/// Moves each live value to a variable. Gives for each barrier the variables that cross it, each with its slot.
///
/// A slot holds a register throughout the loop, so values of different barriers share slots.
fn carry<'m>(frame: &Frame<'m>, live_values: &[LiveValue<'m>], barrier_count: usize) -> Vec<Vec<[Value<'m>; 2]>> {
    let (module, mut crossings) = (frame.module, vec![Vec::new(); barrier_count]);
    let mut slots: Vec<(Value, HashSet<usize>)> = Vec::new();
    for &LiveValue { value, ref barriers } in live_values {
        let variable = frame.prologue().allocate(value.ty());
        // A phi that names one block twice must have one value for it.
        let mut loads = HashMap::new();
        for (user, index, needed_at) in uses(value) {
            let load = loads.entry(needed_at).or_insert_with(|| module.before(needed_at).load(value.ty(), variable));
            user.set_operand(index, *load);
        }
        let defined_at = if value.is(Opcode::LLVMPHI) { value.block().after_phis() } else { value.next() };
        module.before(defined_at).store(value, variable);

        let is_free = |(slot, taken): &(Value<'m>, HashSet<usize>)| {
            slot.allocated_type() == value.ty() && !barriers.iter().any(|barrier| taken.contains(barrier))
        };
        let index = slots.iter().position(is_free).unwrap_or_else(|| {
            slots.push((frame.prologue().allocate(value.ty()), HashSet::new()));
            slots.len() - 1
        });
        let (slot, taken) = &mut slots[index];
        taken.extend(barriers);
        barriers.iter().for_each(|&barrier| crossings[barrier].push([variable, *slot]));
    }
    crossings
}
