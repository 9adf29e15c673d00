//! The variables in which values go from one segment to another.
//!
//! A slot holds a register throughout the dispatch loop, so values whose lives don't overlap share a slot.
//! Slots are volatile, which keeps LLVM from making each into a phi with an entry for every segment.

use super::segments::Segments;
use crate::llvm::{Block, Inserter, Module, Opcode, Type, TypeKind, Value, ValueKind};
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// A set of slots. No slot is in two pools.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pool {
    /// For arguments, results and phis, which are read as soon as the next segment starts.
    Passing,
    /// For bodies with this many levels of calls below them. A work-item is in at most one of them at a time.
    Height(usize),
}

#[derive(Clone, Copy)]
pub struct Slot<'m> {
    object: Value<'m>,
    /// Present where the object is an array.
    index: Option<Value<'m>>,
}

impl<'m> Slot<'m> {
    pub fn get(self, at: &Inserter<'m>) -> Value<'m> {
        at.load(self.object.allocated_type(), self.pointer(at)).made_volatile()
    }

    pub fn set(self, at: &Inserter<'m>, value: Value<'m>) {
        at.store(value, self.pointer(at)).made_volatile();
    }

    fn pointer(self, at: &Inserter<'m>) -> Value<'m> {
        self.index.map_or(self.object, |index| at.element(self.object.allocated_type(), self.object, index))
    }
}

pub struct Slots<'m> {
    module: &'m Module<'m>,
    /// The last instruction of the kernel's entry block.
    prologue_end: Value<'m>,
    /// Whether a body's slots of one type are an array, so that folded segments can choose among them.
    in_arrays: bool,
    pooled: HashMap<(Pool, Type<'m>, usize), Slot<'m>>,
}

/// A value with uses in other segments than its own.
struct LiveValue<'m> {
    value: Value<'m>,
    made: usize,
    /// The position of each user's segment, the user, and the operand's index, in order of users.
    uses: Vec<(usize, Value<'m>, usize)>,
}

impl<'m> Slots<'m> {
    pub fn new(module: &'m Module, prologue_end: Value<'m>, in_arrays: bool) -> Self {
        Self { module, prologue_end, in_arrays, pooled: HashMap::new() }
    }

    pub fn fresh(&self, ty: Type<'m>) -> Slot<'m> {
        Slot { object: self.module.before(self.prologue_end).allocate(ty), index: None }
    }

    fn pooled(&mut self, pool: Pool, ty: Type<'m>, number: usize) -> Slot<'m> {
        // LLVM packs a vector of truth values, and the emitter doesn't.
        let is_plain = |ty: Type| ty.member_count() == 0 && ty.kind() != TypeKind::Integer(1);
        let is_element = self.in_arrays && pool != Pool::Passing && is_plain(ty.lane());
        let key = (pool, ty, if is_element { 0 } else { number });
        let slot = self.pooled.get(&key).copied().unwrap_or_else(|| self.fresh(ty));
        self.pooled.insert(key, slot);
        if !is_element {
            return slot;
        }
        let (length, index) = (slot.object.operand(0), number as u64);
        if length.bits() <= Some(index) {
            slot.object.set_operand(0, length.ty().integer(index + 1));
        }
        Slot { index: Some(length.ty().integer(index)), ..slot }
    }

    /// A slot for each of some values that go to the next segment together.
    pub fn passing(&mut self, types: impl IntoIterator<Item = Type<'m>>) -> Vec<Slot<'m>> {
        let mut counts = HashMap::new();
        let slot = |ty| self.pooled(Pool::Passing, ty, *counts.entry(ty).and_modify(|it| *it += 1).or_insert(0));
        types.into_iter().map(slot).collect()
    }

    /// Stores each value that other segments use where it is made, and loads it where those start. `exits` has the
    /// blocks that were added on the ways out of a block.
    pub fn carry(&mut self, body: &Segments<'m>, exits: &HashMap<Block<'m>, Vec<Block<'m>>>, height: usize) {
        self.repeat_offsets(body, exits);
        // For each type: its slots so far, with the position up to which each is taken.
        let mut taken: HashMap<Type, BinaryHeap<Reverse<(usize, usize)>>> = HashMap::new();
        for LiveValue { value, made, uses } in live_values(body, exits) {
            let until = uses.iter().map(|&(entry, ..)| body.kept_until(made, entry)).max().unwrap_or(made);
            let taken = taken.entry(value.ty()).or_default();
            let is_free = taken.peek().is_some_and(|&Reverse((until, _))| until < made);
            let number = is_free.then(|| taken.pop()).flatten().map_or(taken.len(), |Reverse((_, number))| number);
            taken.push(Reverse((until, number)));

            let (module, slot) = (self.module, self.pooled(Pool::Height(height), value.ty(), number));
            let after = if value.is(Opcode::LLVMPHI) { value.block().after_phis() } else { value.next() };
            slot.set(&module.before(after), value);
            let mut loads = HashMap::new();
            for (entry, user, index) in uses {
                let load = || slot.get(&module.before(body.blocks[entry].after_phis()));
                user.set_operand(index, *loads.entry(entry).or_insert_with(load));
            }
        }
    }

    /// Gives each segment its own copy of the pointers that it uses at constant offsets from others, so that a single
    /// slot serves all the elements of an array.
    fn repeat_offsets(&self, body: &Segments<'m>, exits: &HashMap<Block<'m>, Vec<Block<'m>>>) {
        let is_offset = |it: Value| {
            it.is(Opcode::LLVMGetElementPtr) && it.operands().skip(1).all(|index| index.kind() == ValueKind::Number)
        };
        for LiveValue { value, uses, .. } in live_values(body, exits).into_iter().filter(|it| is_offset(it.value)) {
            let mut copies = HashMap::new();
            for (entry, user, index) in uses {
                let copy = || self.module.before(body.blocks[entry].after_phis()).copy(value, |operand| operand);
                user.set_operand(index, *copies.entry(entry).or_insert_with(copy));
            }
        }
    }
}

/// The values that are used outside their segments, in the order in which they are made. Those of the kernel's entry
/// block don't count, since they are in scope everywhere.
fn live_values<'m>(body: &Segments<'m>, exits: &HashMap<Block<'m>, Vec<Block<'m>>>) -> Vec<LiveValue<'m>> {
    let positions: HashMap<_, _> = body.blocks.iter().copied().zip(0..).collect();
    let (mut live_values, mut numbers) = (Vec::new(), HashMap::new());
    for (block, &entry) in body.blocks.iter().zip(&body.entries) {
        for user in [block].into_iter().chain(exits.get(block).into_iter().flatten()).flat_map(|it| it.instructions()) {
            let operands = user.operands().enumerate().filter(|(_, it)| matches!(it.kind(), ValueKind::Instruction(_)));
            for (index, value) in operands {
                let Some(&made) = positions.get(&value.block()).filter(|&&it| body.entries[it] != entry) else {
                    continue;
                };
                let number = *numbers.entry(value).or_insert_with(|| {
                    live_values.push(LiveValue { value, made, uses: Vec::new() });
                    live_values.len() - 1
                });
                live_values[number].uses.push((entry, user, index));
            }
        }
    }
    live_values.sort_by_key(|survivor| survivor.made);
    live_values
}
