//! Hashes what a write puts in memory, since work-items that write the same value don't race. Zeros of any size give 0.

use crate::analysis::intrinsics::{Intrinsic, Llvm};
use crate::llvm::{Inserter, Module, Opcode::LLVMStore, Value};
use crate::passes::common::instruments::SharedAccess;

/// A longer copy isn't worth reading twice.
const MOST_LOADS: u64 = 32;

pub fn hash<'m>(module: &'m Module, write: &SharedAccess<'m>) -> Option<Value<'m>> {
    let (instruction, word) = (write.access.instruction, module.integer_type(32));
    let at = module.before(instruction);
    let parts = match Intrinsic::of(instruction) {
        Some(Intrinsic::Llvm(Llvm::Fill)) => vec![instruction.operand(1)],
        Some(_) => {
            let size = 1 << (4 | write.bytes.bits()? | u64::from(instruction.argument_alignment(1)?)).trailing_zeros();
            let (ty, count) = (module.integer_type(8 * size), write.bytes.bits()? / u64::from(size));
            let load = |index| at.load(ty, at.element(ty, instruction.operand(1), word.integer(index)));
            (count <= MOST_LOADS).then(|| (0..count).map(load).collect())?
        }
        None => parts(module, &at, instruction.is(LLVMStore).then(|| instruction.operand(0))?)?,
    };
    let mix = |hash, part| at.add(at.multiply(hash, module.word(0x9e37_79b1)), at.resize(part, word, false));
    Some(parts.into_iter().fold(module.word(0), mix))
}

/// A value as integers of at most 32 bits.
fn parts<'m>(module: &'m Module, at: &Inserter<'m>, mut value: Value<'m>) -> Option<Vec<Value<'m>>> {
    if value.ty().space().is_some() {
        value = at.cast_pointer(value, module.integer_type(64));
    }
    let lanes = if value.ty() == value.ty().lane() { 1 } else { value.ty().member_count() as u32 };
    let bits = value.ty().lane().number_bits()? * lanes;
    let width = 1 << (bits | 32).trailing_zeros();
    let all = at.reinterpret(value, module.integer_type(width).vector(bits / width));
    Some((0..bits / width).map(|index| at.lane(all, module.word(index))).collect())
}

pub fn unique<'m>(module: &'m Module, before: Value<'m>) -> Value<'m> {
    module.before(before).call("__vulcl_race_unique", module.integer_type(32), &[])
}
