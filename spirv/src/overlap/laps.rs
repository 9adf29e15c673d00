//! Several laps of a short loop at a time, with the loads of all of them first.
//!
//! It takes loops of one block whose *counters* tell whether another lap follows without looking at what the laps
//! load. Laps past the last are switched off, so the loop needs no trip count and leaves no remainder. That suits what
//! Vulkan drivers unroll badly or not at all: strides that are known only at run time, and trip counts that differ
//! from one work-item to the next.

use super::weave::{Effect, Loom, Strand, cost, effect, is_far_load};
use crate::llvm::{Block, Module, Opcode, Value};
use std::collections::HashSet;

/// A longer lap hides its own waits, and its copies would crowd the registers.
const MOST_COST: u64 = 48;
/// What the laps that go together may load: enough to keep the memory busy, and few enough for the registers.
const MOST_BYTES: u64 = 96;
const MOST_LAPS: u64 = 8;

pub struct Loop<'m> {
    pub block: Block<'m>,
    exit: Block<'m>,
    condition: Value<'m>,
    /// The condition's value for another lap.
    goes_on: bool,
    /// The phis that the `counting` advances, and the other phis.
    counters: Vec<Value<'m>>,
    carried: Vec<Value<'m>>,
    /// The block's code in three parts: what advances the counters and tests them; what needs only the counters, and
    /// reads nothing that the loop may write; and the rest.
    counting: Vec<Value<'m>>,
    early: Vec<Value<'m>>,
    late: Vec<Value<'m>>,
}

pub fn may_gain(kernel: Value) -> bool {
    kernel.blocks().into_iter().filter_map(Loop::of).any(|found| found.early.into_iter().any(is_far_load))
}

/// The kernel must be in LLVM's loop-closed form.
pub fn overlap<'m>(module: &'m Module<'m>, kernel: Value<'m>) {
    for found in kernel.blocks().into_iter().filter_map(Loop::of).filter(|found| !found.is_regular()) {
        if let Some(laps) = found.laps_at_once(module) {
            found.rewrite(module, kernel, laps);
        }
    }
}

impl<'m> Loop<'m> {
    pub fn of(block: Block<'m>) -> Option<Self> {
        let (goes_on, exit) = match block.successors()[..] {
            [again, exit] if again == block && exit != block => (true, exit),
            [exit, again] if again == block && exit != block => (false, exit),
            _ => return None,
        };
        let condition = block.terminator().condition()?;
        let code: Vec<_> =
            block.instructions().filter(|&it| !it.is(Opcode::LLVMPHI) && it != block.terminator()).collect();
        let effects: Vec<_> = code.iter().map(|&it| effect(it)).collect::<Option<_>>()?;
        let own: HashSet<_> = block.instructions().collect();

        // All that a value is made of in this lap and earlier ones, unless memory has a part in it.
        let makings = |value: Value<'m>| {
            let (mut found, mut pending) = (HashSet::new(), vec![value]);
            while let Some(value) = pending.pop() {
                if !own.contains(&value) || !found.insert(value) {
                    continue;
                }
                match effect(value)? {
                    Effect::None if value.is(Opcode::LLVMPHI) => pending.push(value.value_from(block)),
                    Effect::None => pending.extend(value.operands()),
                    _ => return None,
                }
            }
            Some(found)
        };
        let mut known = makings(condition)?;
        known.extend(block.phis().filter_map(makings).flatten());
        let (counters, carried) = block.phis().partition(|phi| known.contains(phi));
        let (mut counting, mut early, mut late) = (Vec::new(), Vec::new(), Vec::new());
        for (&instruction, &effect) in code.iter().zip(&effects) {
            let may_lead = match effect {
                Effect::None => true,
                Effect::Reads(space) => !effects.contains(&Effect::Writes(space)),
                Effect::Writes(_) => false,
            };
            if known.contains(&instruction) {
                counting.push(instruction);
            } else if may_lead && instruction.operands().all(|it| !own.contains(&it) || known.contains(&it)) {
                known.insert(instruction);
                early.push(instruction);
            } else {
                late.push(instruction);
            }
        }
        Some(Self { block, exit, condition, goes_on, counters, carried, counting, early, late })
    }

    /// `None` where one at a time is best, or the program says how to unroll the loop.
    pub fn laps_at_once(&self, module: &Module) -> Option<usize> {
        let far_loads = self.early.iter().filter(|&&it| is_far_load(it));
        let bytes: u64 = far_loads.map(|load| module.layout().size(load.ty())).sum();
        let laps = 1 << MOST_BYTES.checked_div(bytes)?.min(MOST_LAPS).checked_ilog2()?;
        let is_short = self.block.instructions().map(cost).sum::<u64>() <= MOST_COST;
        (laps > 1 && is_short && !self.block.has_loop_hint("llvm.loop.unroll")).then_some(laps)
    }

    /// Whether its trip count is cheap to work out, and likely the same for neighbouring work-items.
    pub fn is_regular(&self) -> bool {
        !self.has_run_time_stride() && !self.has_loaded_bound()
    }

    fn has_run_time_stride(&self) -> bool {
        let mut varying = self.counters.clone();
        for &instruction in &self.counting {
            if instruction.operands().any(|operand| varying.contains(&operand)) {
                varying.push(instruction);
            }
        }
        let is_stride = |operand: Value<'m>| operand.bits().is_none() && !varying.contains(&operand);
        varying.iter().any(|it| it.is(Opcode::LLVMAdd) && it.operands().any(is_stride))
    }

    /// Whether a load has a part in the trip count, as with a row of a sparse matrix.
    fn has_loaded_bound(&self) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![self.condition]);
        while let Some(value) = pending.pop() {
            if is_far_load(value) {
                return true;
            }
            if effect(value).is_some() && seen.insert(value) {
                pending.extend(value.operands());
            }
        }
        false
    }

    fn rewrite(&self, module: &'m Module<'m>, kernel: Value<'m>, laps: usize) {
        let Self { block, exit, .. } = *self;
        let head = module.add_block(kernel);
        let mut loom = Loom { module, kernel, block: head };
        let phis: Vec<_> = block.phis().map(|phi| (phi, loom.end().phi(phi.ty()))).collect();
        let handed_on = |lap: &Strand<'m>, phi: Value<'m>| (phi, lap.get(phi.value_from(block)));

        let (mut strands, mut next) = (Vec::new(), Strand { values: phis.iter().copied().collect(), is_on: None });
        for _ in 0..laps {
            loom.weave(&self.counting, std::slice::from_mut(&mut next));
            let is_on = Some(loom.narrowed(next.is_on, next.get(self.condition), self.goes_on));
            let values = self.counters.iter().map(|&phi| handed_on(&next, phi)).collect();
            strands.push(std::mem::replace(&mut next, Strand { values, is_on }));
        }
        loom.weave(&self.early, &mut strands);
        for lap in 0..laps {
            if let ([.., last], [this, ..]) = strands.split_at_mut(lap) {
                this.values.extend(self.carried.iter().map(|&phi| handed_on(last, phi)));
            }
            loom.weave(&self.late, &mut strands[lap..=lap]);
        }

        // What follows the loop sees its values only through these phis, and must get those of the last lap that ran.
        for phi in exit.phis() {
            let value = phi.value_from(block);
            let latest = |earlier, lap: &Strand<'m>| match lap.is_on {
                Some(is_on) if lap.get(value) != earlier => loom.end().select(is_on, lap.get(value), earlier),
                _ => earlier,
            };
            phi.add_incoming(loom.block, strands.iter().fold(strands[0].get(value), latest));
        }
        for &(phi, new) in &phis {
            let entries = phi.incoming().into_iter().filter(|&(from, _)| from != block);
            entries.for_each(|(from, value)| new.add_incoming(from, value));
            new.add_incoming(loom.block, handed_on(&strands[laps - 1], phi).1);
        }
        loom.end().branch(next.is_on.expect("a later lap may be off"), head, exit);
        // The old block's jump to itself is diverted too, and goes when the block does.
        block.divert(head);
        phis.iter().for_each(|&(phi, new)| new.add_incoming(block, phi));
    }
}
