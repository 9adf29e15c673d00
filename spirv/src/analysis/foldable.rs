//! Finds the floats that a Vulkan driver's optimiser may turn into constants.
//!
//! It knows more than LLVM did: it has the group size, and it unrolls loops and forwards stores by rules of its own.
//! So the answers are conservative. A value is safe only if exact arithmetic leads to it from an argument, or from a
//! load that no store of the kernel can be forwarded to.

use super::accesses::accesses;
use super::intrinsics::{FloatOp, HardwareOp, Intrinsic, Llvm};
use crate::llvm::{Layout, Opcode::*, Space, TypeKind, Value, ValueKind};
use std::collections::HashSet;
use vulcl_interface::guard::Action;

pub struct Foldable<'m>(HashSet<Value<'m>>);

impl<'m> Foldable<'m> {
    pub fn of(kernel: Value<'m>, layout: Layout<'m>) -> Self {
        let [after_global, after_local] = [Space::Global, Space::Local].map(|it| after_stores(kernel, layout, it));
        let mut foldable = Self(HashSet::new());
        let mut pending: Vec<_> = kernel.instructions().filter(|&it| is_float(it)).collect();
        while let Some(value) = pending.pop() {
            let may_fold = match value.is(LLVMLoad).then(|| value.operand(0).ty().space()).flatten() {
                Some(Space::Constant) => false,
                Some(Space::Global) => after_global.contains(&value),
                Some(Space::Local) => after_local.contains(&value),
                _ => foldable.follows_from_operands(value),
            };
            if may_fold && foldable.0.insert(value) {
                pending.extend(value.users().into_iter().filter(|&user| is_float(user)));
            }
        }
        foldable
    }

    /// For a vector, whether any lane may become a constant.
    pub fn contains(&self, float: Value<'m>) -> bool {
        match float.kind() {
            ValueKind::Instruction(_) => self.0.contains(&float),
            ValueKind::Parameter => false,
            _ => !float.is_undefined(),
        }
    }

    fn follows_from_operands(&self, instruction: Value<'m>) -> bool {
        let mut operands = instruction.operands().filter(|&it| is_float(it)).map(|it| self.contains(it));
        let ValueKind::Instruction(opcode) = instruction.kind() else { return true };
        match (opcode, Intrinsic::of(instruction)) {
            (LLVMPHI | LLVMSelect | LLVMFreeze | LLVMFNeg | LLVMFPExt | LLVMFPTrunc, _)
            | (LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector, _)
            | (_, Some(Intrinsic::Llvm(Llvm::Float(FloatOp::Abs)))) => operands.any(|it| it),
            (LLVMFAdd | LLVMFSub | LLVMFMul, _)
            | (
                _,
                Some(
                    Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd))
                    | Intrinsic::Hardware(HardwareOp::Fma | HardwareOp::MulAdd),
                ),
            ) => instruction.is_relaxed() || operands.all(|it| it),
            (_, intrinsic) => intrinsic != Some(Intrinsic::Opaque),
        }
    }
}

fn is_float(value: Value) -> bool {
    matches!(value.ty().lane().kind(), TypeKind::Half | TypeKind::Float | TypeKind::Double)
}

/// The instructions that a store to this space can be forwarded to. In local memory none gets past a barrier.
fn after_stores<'m>(kernel: Value<'m>, layout: Layout<'m>, space: Space) -> HashSet<Value<'m>> {
    let may_be_there = |pointer: Value| [Some(space), Some(Space::Generic)].contains(&pointer.ty().space());
    let stores =
        accesses(kernel, layout).into_iter().filter(|it| it.action != Action::Read && may_be_there(it.pointer));
    let (mut pending, mut reached): (Vec<_>, _) = (stores.map(|it| it.instruction).collect(), HashSet::new());
    while let Some(instruction) = pending.pop() {
        if (space == Space::Local && Intrinsic::Barrier.is_called_by(instruction)) || !reached.insert(instruction) {
            continue;
        }
        match instruction.block() {
            block if block.terminator() == instruction => {
                pending.extend(block.successors().into_iter().map(|next| next.after_phis()));
            }
            _ => pending.push(instruction.next()),
        }
    }
    reached
}
