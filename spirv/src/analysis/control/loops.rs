//! Finds the short loops whose loads can be issued for several iterations at once.
//!
//! Such a loop is one block, and has *counters*: phis that decide whether another iteration follows, and that depend on
//! nothing which the loop loads.

use crate::analysis::cost;
use crate::analysis::effects::{Effect, effect, is_buffer_load};
use crate::llvm::{Block, Module, Opcode, Value};
use std::collections::HashSet;
use vulcl_interface::Tuning;

/// A longer iteration hides the latency of its own loads, and its copies would need too many registers.
const MOST_COST: u64 = 48;
/// The most that one unrolled iteration loads: enough to keep the memory busy, and little enough for the registers.
const MOST_BYTES: u64 = 96;
const LONG_TRIP_COUNT: u64 = 256;
/// A loop without loads that is this short runs the device's most iterations at a time, and a longer one fewer. Counting
/// and jumping then cost little.
const SHORT_COST: u64 = 24;

pub struct Loop<'m> {
    pub block: Block<'m>,
    pub exit: Block<'m>,
    pub condition: Value<'m>,
    /// The value of the condition for which the loop goes on.
    pub continues: bool,
    /// The phis that the `counting` advances, and the other phis.
    pub counters: Vec<Value<'m>>,
    pub carried: Vec<Value<'m>>,
    /// The block's code in three parts: what advances the counters and tests them; what needs only the counters, and
    /// reads nothing that the loop may write; and the rest.
    pub counting: Vec<Value<'m>>,
    pub early: Vec<Value<'m>>,
    pub late: Vec<Value<'m>>,
}

impl<'m> Loop<'m> {
    pub fn of(block: Block<'m>) -> Option<Self> {
        let (continues, exit) = match block.successors()[..] {
            [again, exit] if again == block && exit != block => (true, exit),
            [exit, again] if again == block && exit != block => (false, exit),
            _ => return None,
        };
        let condition = block.terminator().condition()?;
        let code: Vec<_> =
            block.instructions().filter(|&it| !it.is(Opcode::LLVMPHI) && it != block.terminator()).collect();
        let effects: Vec<_> = code.iter().map(|&it| effect(it)).collect::<Option<_>>()?;
        let own: HashSet<_> = block.instructions().collect();

        // The loop's instructions that a value depends on, in any iteration. `None` if one of them touches memory.
        let inputs = |value: Value<'m>| {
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
        let mut known = inputs(condition)?;
        known.extend(block.phis().filter_map(inputs).flatten());
        let (counters, carried) = block.phis().partition(|phi| known.contains(phi));
        let (mut counting, mut early, mut late) = (Vec::new(), Vec::new(), Vec::new());
        for (&instruction, &effect) in code.iter().zip(&effects) {
            let may_lead = match effect {
                Effect::None => true,
                Effect::Reads(space) => instruction.is_invariant() || !effects.contains(&Effect::Writes(space)),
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
        Some(Self { block, exit, condition, continues, counters, carried, counting, early, late })
    }

    /// How many iterations to run at once. `None` if one is best, or if the program has its own `#pragma unroll`.
    pub fn unroll_factor(&self, module: &Module, tuning: Tuning) -> Option<usize> {
        let loads = self.early.iter().filter(|&&it| is_buffer_load(it));
        let bytes: u64 = loads.map(|load| module.layout().size(load.ty())).sum();
        let cost: u64 = self.block.instructions().map(cost::size).sum();
        let wanted = MOST_BYTES.checked_div(bytes).or_else(|| self.is_regular().then(|| by_cost(cost, tuning)))?;
        let iterations = 1 << wanted.min(tuning.most_iterations.into()).checked_ilog2()?;
        // The remainder of a loop that is known to be long matters little.
        let is_long = bytes > 0 && self.trip_count().is_some_and(|count| count >= LONG_TRIP_COUNT);
        let iterations = if is_long && wanted > iterations as u64 { 2 * iterations } else { iterations };
        (iterations > 1 && cost <= MOST_COST && !self.block.has_loop_hint("llvm.loop.unroll")).then_some(iterations)
    }

    /// Roughly how many iterations it takes, if it counts from one constant to another.
    pub fn trip_count(&self) -> Option<u64> {
        let test = Some(self.condition).filter(|test| test.is(Opcode::LLVMICmp))?;
        let (tested, limit) = (test.operand(0), test.operand(1).signed_bits()?);
        let is_tested = |&phi: &Value<'m>| tested == phi || tested == phi.value_from(self.block);
        let counter = self.counters.iter().copied().find(is_tested)?;
        let next =
            Some(counter.value_from(self.block)).filter(|it| it.is(Opcode::LLVMAdd) && it.operand(0) == counter)?;
        let [(_, one), (_, other)] = counter.incoming()[..] else { return None };
        let distance = limit.checked_sub(one.signed_bits().or(other.signed_bits())?)?;
        Some(u64::try_from(distance.checked_div(next.operand(1).signed_bits()?)?).ok()? + 1)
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

    /// Whether the trip count depends on a load, as with a row of a sparse matrix.
    fn has_loaded_bound(&self) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![self.condition]);
        while let Some(value) = pending.pop() {
            if is_buffer_load(value) {
                return true;
            }
            if effect(value).is_some() && seen.insert(value) {
                pending.extend(value.operands());
            }
        }
        false
    }
}

fn by_cost(cost: u64, tuning: Tuning) -> u64 {
    SHORT_COST * u64::from(tuning.most_iterations) / cost
}

/// How many iterations to run at once of a short loop that has a second way out, as a search does, and that ends in
/// `latch`. Each iteration keeps that way out, but they share the counting.
pub fn unroll_factor_of_search(latch: Block, tuning: Tuning) -> Option<usize> {
    let is_header =
        |header: &Block| *header != latch && matches!(header.successors()[..], [a, b] if a == latch || b == latch);
    let header = latch.successors().into_iter().find(is_header)?;
    let code = || [header, latch].into_iter().flat_map(Block::instructions);
    let only_reads = |it: Value| it.is(Opcode::LLVMBr) || matches!(effect(it), Some(Effect::None | Effect::Reads(_)));
    let cost: u64 = code().map(cost::size).sum();
    let iterations = 1 << by_cost(cost, tuning).min(tuning.most_iterations.into()).checked_ilog2()?;
    let is_free = latch.successors().len() == 2 && !latch.has_loop_hint("llvm.loop.unroll");
    (iterations > 1 && cost <= MOST_COST && is_free && code().all(only_reads)).then_some(iterations)
}
