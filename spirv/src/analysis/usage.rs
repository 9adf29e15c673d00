//! What a kernel uses, as far as that must be known before its first instruction is lowered.

use super::effects::{atomic_access, fences_global, is_relaxed};
use super::intrinsics::Intrinsic::{self, Barrier, Fence, GroupFence, Subgroup};
use super::intrinsics::SubgroupOp;
use super::pointers;
use crate::llvm::{Opcode, Space, TypeKind, Value, ValueKind};
use std::collections::{BTreeSet, HashSet};
use vulcl_interface::Hidden;

#[derive(Default)]
pub struct Usage<'m> {
    pub hidden: BTreeSet<Hidden>,
    /// The variables in local memory, in the order of their first use.
    pub local_variables: Vec<Value<'m>>,
    /// The variables in the data segment.
    pub data_variables: Vec<Value<'m>>,
    pub wide_local_atomics: bool,
    /// Work-items may hand each other data through global memory.
    pub orders_global_memory: bool,
    /// The kernel asks about its group, or has a barrier.
    pub sees_groups: bool,
    pub sees_subgroups: bool,
    /// See [`vulcl_interface::Kernel::finds_pointers`].
    pub finds_pointers: bool,
    seen: HashSet<Value<'m>>,
}

/// Whether an instruction makes an object that is only ever loaded and stored whole, and that LLVM left because it is
/// volatile. Nobody else can see private memory, so a variable of the function serves.
pub fn is_variable(object: Value) -> bool {
    let moves_whole = |user: Value| {
        let moved = match user.kind() {
            ValueKind::Instruction(Opcode::LLVMLoad) => user,
            ValueKind::Instruction(Opcode::LLVMStore) if user.operand(0) != object => user.operand(0),
            _ => return false,
        };
        moved.ty() == object.allocated_type() && atomic_access(user).is_none()
    };
    object.is(Opcode::LLVMAlloca) && object.is_used() && object.users().into_iter().all(moves_whole)
}

/// Whether the value may point into a buffer, and comes from memory or an integer instead of from another pointer.
pub fn is_found_pointer(value: Value) -> bool {
    use Opcode::*;
    let (ValueKind::Instruction(opcode) | ValueKind::Expression(opcode)) = value.kind() else { return false };
    matches!(value.ty().lane().space(), Some(Space::Global | Space::Constant | Space::Generic))
        && match opcode {
            LLVMLoad => !is_variable(value.operand(0)),
            LLVMIntToPtr | LLVMExtractValue | LLVMAtomicRMW => true,
            LLVMGetElementPtr => is_null(value.operand(0)),
            _ => false,
        }
}

/// clang writes a space's null pointer as a cast of the generic one.
fn is_null(pointer: Value) -> bool {
    match pointer.kind() {
        ValueKind::Expression(Opcode::LLVMAddrSpaceCast) => is_null(pointer.operand(0)),
        kind => kind == ValueKind::Zero,
    }
}

impl<'m> Usage<'m> {
    pub fn of(kernel: Value<'m>) -> Self {
        let mut usage = Self::default();
        for instruction in kernel.instructions() {
            instruction.operands().for_each(|operand| usage.note_constant(operand));
            usage.finds_pointers |= is_found_pointer(instruction);
            usage.orders_global_memory |= instruction.is(Opcode::LLVMFence);
            if let Some((pointer, ty, ordering)) = atomic_access(instruction) {
                let is_wide = !matches!(ty.kind(), TypeKind::Integer(32) | TypeKind::Float);
                usage.wide_local_atomics |=
                    is_wide && matches!(pointer.ty().space(), Some(Space::Local | Space::Generic));
                usage.orders_global_memory |= !is_relaxed(ordering);
            }
            let Some(intrinsic) = Intrinsic::of(instruction) else { continue };
            usage.sees_groups |= intrinsic.sees_groups();
            usage.sees_subgroups |= intrinsic.sees_subgroups();
            usage.hidden.extend(intrinsic.hidden_argument(instruction));
            if let Barrier | Fence | GroupFence | Subgroup(SubgroupOp::Barrier) = intrinsic {
                usage.orders_global_memory |= fences_global(instruction.operand(0));
            }
        }
        usage
    }

    fn note_constant(&mut self, value: Value<'m>) {
        match value.kind() {
            ValueKind::Variable | ValueKind::Expression(_) | ValueKind::Aggregate if !self.seen.insert(value) => {}
            ValueKind::Variable if pointers::is_in_segment(value) => {
                self.hidden.insert(Hidden::Data);
                self.data_variables.push(value);
            }
            ValueKind::Variable => self.local_variables.push(value),
            ValueKind::Expression(_) => {
                self.finds_pointers |= is_found_pointer(value);
                value.operands().for_each(|operand| self.note_constant(operand));
            }
            ValueKind::Aggregate => {
                (0..value.ty().member_count()).for_each(|index| self.note_constant(value.member(index)))
            }
            _ => {}
        }
    }
}
