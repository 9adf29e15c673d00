//! What an instruction does to memory, and whether it may be moved or repeated.

use super::intrinsics::{FloatOp, Intrinsic, Llvm, Query};
use crate::llvm::{Opcode::*, Ordering, Space, Type, Value, ValueKind};

/// `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE`.
const GLOBAL_FENCE: u64 = 2 | 4;

/// What an instruction does besides giving its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    None,
    Reads(Space),
    /// A store, or an atomic update that orders nothing else.
    Writes(Space),
}

/// The result is absent for an instruction that may not be repeated or moved.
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
        LLVMCall => is_repeatable(Intrinsic::of(instruction)?).then_some(Effect::None),
        // A Vulkan driver may take a division as a promise that the divisor isn't zero.
        LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem if instruction.operand(1).bits().is_none() => None,
        LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence | LLVMAlloca | LLVMVAArg => None,
        _ => Some(Effect::None),
    }
}

/// The pure intrinsics that the passes repeat: arithmetic, and questions about the launch.
fn is_repeatable(intrinsic: Intrinsic) -> bool {
    match intrinsic {
        Intrinsic::Llvm(Llvm::Float(op)) => op != FloatOp::NearbyInt,
        Intrinsic::Llvm(Llvm::Integer(_) | Llvm::Saturating(_) | Llvm::IsFloatClass | Llvm::Order { .. }) => true,
        Intrinsic::Launch(query) => query != Query::EnqueuedGroupSize,
        _ => matches!(intrinsic, Intrinsic::Hardware(_) | Intrinsic::MulHigh { .. } | Intrinsic::DotProduct { .. }),
    }
}

pub fn is_buffer_load(instruction: Value) -> bool {
    matches!(effect(instruction), Some(Effect::Reads(Space::Global | Space::Constant)))
}

/// Whether a barrier or fence with these flags orders global memory.
pub fn fences_global(flags: Value) -> bool {
    flags.bits().is_none_or(|flags| flags & GLOBAL_FENCE != 0)
}

/// Flags that order all that any of these barriers does. Flags that aren't constant order all memory.
pub fn joint_flags(barriers: &[Value]) -> u32 {
    barriers.iter().fold(0, |all, barrier| all | barrier.operand(0).bits().map_or(u32::MAX, |bits| bits as u32))
}

/// For an atomic instruction: its pointer, the type that it works on, and its ordering.
pub fn atomic_access(instruction: Value) -> Option<(Value, Type, Ordering)> {
    let operand = |index| instruction.operand(index);
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let access = match opcode {
        LLVMLoad => (operand(0), instruction.ty(), instruction.ordering()),
        LLVMStore => (operand(1), operand(0).ty(), instruction.ordering()),
        LLVMAtomicRMW => (operand(0), instruction.ty(), instruction.ordering()),
        LLVMAtomicCmpXchg => (operand(0), operand(1).ty(), instruction.success_ordering()),
        _ => return None,
    };
    (access.2 != Ordering::LLVMAtomicOrderingNotAtomic).then_some(access)
}

pub fn is_relaxed(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::LLVMAtomicOrderingUnordered | Ordering::LLVMAtomicOrderingMonotonic)
}
