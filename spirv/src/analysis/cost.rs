//! Rough estimates of what an instruction costs, in a GPU's instructions.

use super::intrinsics::{FloatOp, Intrinsic, Llvm};
use crate::llvm::{Opcode::*, TypeKind, Value, ValueKind};

/// The code that it becomes.
pub fn size(instruction: Value) -> u64 {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return 0 };
    let lanes = if let TypeKind::Vector(_, lanes) = instruction.ty().kind() { lanes } else { 1 };
    match opcode {
        LLVMPHI | LLVMBitCast | LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFreeze | LLVMShuffleVector => 0,
        LLVMExtractElement | LLVMInsertElement | LLVMExtractValue | LLVMInsertValue => 0,
        LLVMLoad => 1,
        _ => lanes,
    }
}

/// The code that each of its lanes becomes, where the library's routines do the arithmetic on doubles.
pub fn size_in_software(instruction: Value) -> u64 {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return 1 };
    match opcode {
        _ if !instruction.operands().chain([instruction]).any(|it| it.ty().lane().kind() == TypeKind::Double) => 1,
        LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv => 100,
        LLVMCall if Intrinsic::Llvm(Llvm::Float(FloatOp::Abs)).is_called_by(instruction) => 1,
        LLVMCall => 200,
        LLVMFCmp | LLVMFPExt | LLVMFPTrunc | LLVMSIToFP | LLVMUIToFP | LLVMFPToSI | LLVMFPToUI => 20,
        _ => 1,
    }
}

/// The time that it takes.
pub fn time(instruction: Value) -> u32 {
    match instruction.kind() {
        ValueKind::Instruction(LLVMAtomicRMW | LLVMAtomicCmpXchg) => 128,
        ValueKind::Instruction(LLVMLoad | LLVMStore) => 8,
        _ if Intrinsic::Barrier.is_called_by(instruction) => 32,
        _ => 1,
    }
}
