//! Writes several copies of straight code into one another. A copy that is switched off touches no memory.

use crate::llvm::{Block, Inserter, Module, Opcode::*, Ordering, Space, TypeKind, Value, ValueKind};
use crate::symbol;
use std::collections::HashMap;

/// What an instruction does besides giving its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    None,
    Reads(Space),
    /// A store, or an atomic update that orders nothing else.
    Writes(Space),
}

/// `None` for an instruction that may not be repeated or moved.
pub fn effect(instruction: Value) -> Option<Effect> {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let space = |operand| instruction.operand(operand).ty().space().filter(|&space| space != Space::Generic);
    let is_plain = || !instruction.is_volatile() && instruction.ordering() == Ordering::LLVMAtomicOrderingNotAtomic;
    match opcode {
        LLVMLoad if is_plain() => space(0).map(Effect::Reads),
        LLVMStore if is_plain() => space(1).map(Effect::Writes),
        LLVMAtomicRMW if instruction.ordering() == Ordering::LLVMAtomicOrderingMonotonic => {
            space(0).map(Effect::Writes)
        }
        LLVMCall => is_pure(&instruction.callee()?.name()).then_some(Effect::None),
        // A Vulkan driver may take a division as a promise that the divisor isn't zero.
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem if instruction.operand(1).bits().is_none() => None,
        LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMAlloca | LLVMVAArg => None,
        _ => Some(Effect::None),
    }
}

fn is_pure(function: &str) -> bool {
    const OF_LLVM: &[&str] = &[
        "abs",
        "bitreverse",
        "bswap",
        "ceil",
        "copysign",
        "ctlz",
        "ctpop",
        "cttz",
        "fabs",
        "floor",
        "fmuladd",
        "fshl",
        "fshr",
        "rint",
        "roundeven",
        "sadd.sat",
        "smax",
        "smin",
        "ssub.sat",
        "trunc",
        "uadd.sat",
        "umax",
        "umin",
        "usub.sat",
    ];
    const OWN: &[&str] = &["hardware_", "dispatch_", "global_", "group_id_base", "group_count", "dimensions"];
    symbol::llvm_intrinsic(function).is_some_and(|name| OF_LLVM.contains(&name))
        || symbol::intrinsic(function).is_some_and(|name| OWN.iter().any(|start| name.starts_with(start)))
}

pub fn is_far_load(instruction: Value) -> bool {
    matches!(effect(instruction), Some(Effect::Reads(Space::Global | Space::Constant)))
}

/// About the number of a GPU's instructions.
pub fn cost(instruction: Value) -> u64 {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return 0 };
    let lanes = if let TypeKind::Vector(_, lanes) = instruction.ty().kind() { lanes } else { 1 };
    match opcode {
        LLVMPHI | LLVMBitCast | LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFreeze | LLVMShuffleVector => 0,
        LLVMExtractElement | LLVMInsertElement | LLVMExtractValue | LLVMInsertValue => 0,
        LLVMLoad => 1,
        _ => lanes,
    }
}

/// One copy of the code.
#[derive(Clone, Default)]
pub struct Strand<'m> {
    /// What stands for the original's values. Any other value stands for itself.
    pub values: HashMap<Value<'m>, Value<'m>>,
    /// Whether the copy is switched on. `None` means always.
    pub is_on: Option<Value<'m>>,
}

impl<'m> Strand<'m> {
    pub fn get(&self, original: Value<'m>) -> Value<'m> {
        self.values.get(&original).copied().unwrap_or(original)
    }
}

/// The end of the code that is being written.
pub struct Loom<'m> {
    pub module: &'m Module<'m>,
    pub kernel: Value<'m>,
    pub block: Block<'m>,
}

impl<'m> Loom<'m> {
    pub fn end(&self) -> Inserter<'m> {
        self.module.at_end(self.block)
    }

    /// Whether `is_on` holds, and `condition` is `wanted`.
    pub fn narrowed(&self, is_on: Option<Value<'m>>, condition: Value<'m>, wanted: bool) -> Value<'m> {
        let [no, yes] = [0, 1].map(|bit| condition.ty().integer(bit));
        let holds = if wanted { condition } else { self.end().select(condition, no, yes) };
        is_on.map_or(holds, |is_on| self.end().select(is_on, holds, no))
    }

    /// Writes the code once for each strand. No strand may depend on what another writes.
    pub fn weave(&mut self, code: &[Value<'m>], strands: &mut [Strand<'m>]) {
        let is_pure = |instruction: Value| effect(instruction) == Some(Effect::None);
        for run in loads_first(code).chunk_by(|&one, &next| is_pure(one) == is_pure(next)) {
            for strand in strands.iter_mut() {
                match strand.is_on.filter(|_| !is_pure(run[0])) {
                    Some(is_on) => self.copy_if(is_on, run, strand),
                    None => self.copy(run, strand),
                }
            }
        }
    }

    fn copy(&self, code: &[Value<'m>], strand: &mut Strand<'m>) {
        for &instruction in code {
            let copy = self.end().copy(instruction, |operand| strand.get(operand));
            strand.values.insert(instruction, copy);
        }
    }

    fn copy_if(&mut self, condition: Value<'m>, code: &[Value<'m>], strand: &mut Strand<'m>) {
        let (before, [inside, after]) = (self.block, [(); 2].map(|()| self.module.add_block(self.kernel)));
        self.end().branch(condition, inside, after);
        self.block = inside;
        self.copy(code, strand);
        self.end().jump(after);
        self.block = after;
        for &instruction in code.iter().filter(|instruction| instruction.is_used()) {
            let merged = self.end().phi(instruction.ty());
            merged.add_incoming(inside, strand.get(instruction));
            merged.add_incoming(before, instruction.ty().zero());
            strand.values.insert(instruction, merged);
        }
    }
}

/// Orders code in stages: arithmetic, then all the loads that it makes possible, and so on. Nothing passes a write.
fn loads_first<'m>(code: &[Value<'m>]) -> Vec<Value<'m>> {
    // Arithmetic has the even stages, and accesses the odd ones.
    let (mut stages, mut floor, mut latest) = (HashMap::new(), 0, 0);
    for &instruction in code {
        let after = |operand| stages.get(&operand).map(|stage: &u32| stage.next_multiple_of(2));
        let earliest = instruction.operands().filter_map(after).fold(floor, u32::max);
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
