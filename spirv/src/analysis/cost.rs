//! Rough estimates of what an instruction costs, in a GPU's instructions.

use super::intrinsics::{FloatOp, HardwareOp, Intrinsic, Llvm};
use crate::llvm::{Opcode::*, TypeKind, Value, ValueKind};

/// What an instruction of a routine for doubles in software counts against the budget for inlining, in percent. ANV's
/// time grows with the square of a kernel's size, and a few lines of doubles fill the whole budget, which other code
/// seldom does.
pub const ROUTINE_PERCENT: u64 = 150;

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

/// What each of its lanes counts against the budget for inlining, on a device without doubles. Such devices lack
/// instructions for 64-bit integers too, even where their Vulkan driver offers the type. The sizes are Tiger Lake's.
pub fn size_in_software(instruction: Value) -> u64 {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return 1 };
    match opcode {
        LLVMPHI | LLVMBitCast | LLVMTrunc | LLVMZExt | LLVMFreeze => 0,
        _ if involves(instruction, TypeKind::Double) => {
            routine_size(instruction).map_or(1, |size| size * ROUTINE_PERCENT / 100)
        }
        LLVMGetElementPtr | LLVMLoad | LLVMStore => 1,
        _ if !involves(instruction, TypeKind::Integer(64)) => 1,
        LLVMMul => 8,
        LLVMShl | LLVMLShr | LLVMAShr if instruction.operand(1).bits().is_none() => 8,
        _ => 2,
    }
}

/// The size of the routine that does an operation on doubles. `None` for any other instruction.
pub fn routine_size(instruction: Value) -> Option<u64> {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    Some(match opcode {
        _ if !involves(instruction, TypeKind::Double) => return None,
        LLVMFAdd | LLVMFSub => 100,
        LLVMFMul => 160,
        LLVMFDiv => 260,
        LLVMFCmp | LLVMFPExt | LLVMFPTrunc | LLVMSIToFP | LLVMUIToFP | LLVMFPToSI | LLVMFPToUI => 25,
        LLVMCall => match Intrinsic::of(instruction)? {
            Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)) => 260,
            Intrinsic::Llvm(Llvm::Float(FloatOp::Floor | FloatOp::Ceil)) => 25,
            Intrinsic::Hardware(HardwareOp::Min | HardwareOp::Max) => 25,
            Intrinsic::Hardware(HardwareOp::Fma) => 440,
            Intrinsic::Hardware(_) => 200,
            _ => return None,
        },
        _ => return None,
    })
}

/// The code that each of its lanes becomes, where the library's routines keep the subnormals that the device flushes.
pub fn size_with_subnormals(instruction: Value) -> u64 {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return 1 };
    match opcode {
        _ if !involves(instruction, TypeKind::Double) => 1,
        LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv => 100,
        LLVMCall if Intrinsic::Llvm(Llvm::Float(FloatOp::Abs)).is_called_by(instruction) => 1,
        LLVMCall => 200,
        LLVMFCmp | LLVMFPExt | LLVMFPTrunc | LLVMSIToFP | LLVMUIToFP | LLVMFPToSI | LLVMFPToUI => 20,
        _ => 1,
    }
}

fn involves<'m>(instruction: Value<'m>, kind: TypeKind<'m>) -> bool {
    instruction.operands().chain([instruction]).any(|it| it.ty().lane().kind() == kind)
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
