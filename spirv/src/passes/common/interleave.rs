//! Writes several copies of straight code, interleaved so that the loads of all of them come first.
//!
//! A kernel that loads a word, waits for it and then loads the next leaves most of a GPU's bandwidth unused. Each copy
//! has a predicate. Where that is false the copy touches no memory, but still computes, on zeros. So no pass that
//! relies on LLVM's rules of undefined behaviour may run afterwards.

use crate::analysis::effects::{Effect, effect};
use crate::llvm::{Block, Inserter, Module, Value};
use std::collections::HashMap;

/// One copy of the code.
#[derive(Clone, Default)]
pub struct Replica<'m> {
    /// This copy's value for each of the original's. A value that isn't listed is shared with the original.
    pub values: HashMap<Value<'m>, Value<'m>>,
    /// Whether the copy is switched on. `None` means always.
    pub predicate: Option<Value<'m>>,
}

impl<'m> Replica<'m> {
    pub fn get(&self, original: Value<'m>) -> Value<'m> {
        self.values.get(&original).copied().unwrap_or(original)
    }
}

/// Appends copies to a kernel. `block` is the one that is being written.
pub struct Interleaver<'m> {
    pub module: &'m Module<'m>,
    pub kernel: Value<'m>,
    pub block: Block<'m>,
}

impl<'m> Interleaver<'m> {
    pub fn end(&self) -> Inserter<'m> {
        self.module.at_end(self.block)
    }

    /// A value that is true where `predicate` holds and `condition` equals `wanted`.
    pub fn and(&self, predicate: Option<Value<'m>>, condition: Value<'m>, wanted: bool) -> Value<'m> {
        let [no, yes] = [0, 1].map(|bit| condition.ty().integer(bit));
        let holds = if wanted { condition } else { self.end().select(condition, no, yes) };
        predicate.map_or(holds, |predicate| self.end().select(predicate, holds, no))
    }

    /// Writes the code once for each replica. No replica may depend on what another writes.
    pub fn write(&mut self, code: &[Value<'m>], replicas: &mut [Replica<'m>]) {
        let is_pure = |instruction: Value| effect(instruction) == Some(Effect::None);
        for run in loads_first(code).chunk_by(|&one, &next| is_pure(one) == is_pure(next)) {
            for replica in replicas.iter_mut() {
                match replica.predicate.filter(|_| !is_pure(run[0])) {
                    Some(predicate) => self.copy_if(predicate, run, replica),
                    None => self.copy(run, replica),
                }
            }
        }
    }

    fn copy(&self, code: &[Value<'m>], replica: &mut Replica<'m>) {
        for &instruction in code {
            let copy = self.end().copy(instruction, |operand| replica.get(operand));
            replica.values.insert(instruction, copy);
        }
    }

    fn copy_if(&mut self, condition: Value<'m>, code: &[Value<'m>], replica: &mut Replica<'m>) {
        let (before, [inside, after]) = (self.block, [(); 2].map(|()| self.module.add_block(self.kernel)));
        self.end().branch(condition, inside, after);
        self.block = inside;
        self.copy(code, replica);
        self.end().jump(after);
        self.block = after;
        for &instruction in code.iter().filter(|instruction| instruction.is_used()) {
            let merged = self.end().phi(instruction.ty());
            merged.add_incoming(inside, replica.get(instruction));
            merged.add_incoming(before, instruction.ty().zero());
            replica.values.insert(instruction, merged);
        }
    }
}

/// Orders code in stages: arithmetic, then all the loads that it makes possible, and so on. Nothing moves across a
/// write, but a load of what never changes.
fn loads_first<'m>(code: &[Value<'m>]) -> Vec<Value<'m>> {
    // Arithmetic has the even stages, and accesses the odd ones.
    let (mut stages, mut floor, mut latest) = (HashMap::new(), 0, 0);
    for &instruction in code {
        let after = |operand| stages.get(&operand).map(|stage: &u32| stage.next_multiple_of(2));
        let earliest =
            instruction.operands().filter_map(after).fold(if instruction.is_invariant() { 0 } else { floor }, u32::max);
        let stage = match effect(instruction) {
            Some(Effect::None) => earliest,
            Some(Effect::Reads(_)) => earliest + 1,
            _ => {
                floor = (earliest.max(latest) | 1) + 1;
                floor - 1
            }
        };
        latest = latest.max(stage);
        stages.insert(instruction, stage);
    }
    let mut ordered = code.to_vec();
    ordered.sort_by_key(|instruction| stages[instruction]);
    ordered
}
