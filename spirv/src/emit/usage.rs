//! What a kernel uses, as far as that must be known before its first instruction is lowered.

use super::launch::hidden_argument;
use crate::llvm::{Opcode, Ordering, Space, Type, TypeKind, Value, ValueKind};
use crate::{data, symbol};
use std::collections::{BTreeSet, HashSet};
use vulcl_interface::Hidden;

/// `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE`.
const GLOBAL_FENCE: u64 = 2 | 4;

#[derive(Default)]
pub struct Usage<'m> {
    pub hidden: BTreeSet<Hidden>,
    /// In the order of their first use.
    pub local_variables: Vec<Value<'m>>,
    /// Those in the data segment.
    pub data_variables: Vec<Value<'m>>,
    pub wide_local_atomics: bool,
    /// Work-items may hand each other data through global memory.
    pub orders_global_memory: bool,
    /// It asks about its group, or waits for it.
    pub sees_groups: bool,
    pub sees_subgroups: bool,
    /// See [`vulcl_interface::Kernel::finds_pointers`].
    pub finds_pointers: bool,
    seen: HashSet<Value<'m>>,
}

/// Whether a barrier or fence with these flags orders global memory.
pub fn fences_global(flags: Value) -> bool {
    flags.bits().is_none_or(|flags| flags & GLOBAL_FENCE != 0)
}

/// For an atomic instruction: its pointer, the type that it works on, and its ordering.
pub fn atomic_access(instruction: Value) -> Option<(Value, Type, Ordering)> {
    let operand = |index| instruction.operand(index);
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let access = match opcode {
        Opcode::LLVMLoad => (operand(0), instruction.ty(), instruction.ordering()),
        Opcode::LLVMStore => (operand(1), operand(0).ty(), instruction.ordering()),
        Opcode::LLVMAtomicRMW => (operand(0), instruction.ty(), instruction.ordering()),
        Opcode::LLVMAtomicCmpXchg => (operand(0), operand(1).ty(), instruction.success_ordering()),
        _ => return None,
    };
    (access.2 != Ordering::LLVMAtomicOrderingNotAtomic).then_some(access)
}

pub fn is_relaxed(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::LLVMAtomicOrderingUnordered | Ordering::LLVMAtomicOrderingMonotonic)
}

/// Whether the value is a pointer out of the kernel's own memory, and isn't computed from another.
fn is_found_pointer(value: Value) -> bool {
    use Opcode::*;
    let (ValueKind::Instruction(opcode) | ValueKind::Expression(opcode)) = value.kind() else { return false };
    matches!(value.ty().lane().space(), Some(Space::Global | Space::Constant | Space::Generic))
        && match opcode {
            LLVMLoad | LLVMIntToPtr | LLVMExtractValue | LLVMAtomicRMW => true,
            LLVMGetElementPtr => matches!(value.operand(0).kind(), ValueKind::Zero),
            _ => false,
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
            let Some(name) = instruction.callee().map(Value::name) else { continue };
            let about_groups = |name: &str| name.contains("group") || ["dispatch_local_id", "barrier"].contains(&name);
            usage.sees_groups |= symbol::intrinsic(&name).is_some_and(about_groups);
            usage.sees_subgroups |= symbol::intrinsic(&name).is_some_and(|name| name.starts_with("subgroup_"));
            match symbol::intrinsic(&name) {
                Some("barrier" | "subgroup_barrier" | "fence" | "near_fence") => {
                    usage.orders_global_memory |= fences_global(instruction.operand(0))
                }
                Some(intrinsic) => usage.hidden.extend(hidden_argument(intrinsic, instruction)),
                None => usage.hidden.extend((name == "printf").then_some(Hidden::Printf)),
            }
        }
        usage
    }

    fn note_constant(&mut self, value: Value<'m>) {
        match value.kind() {
            ValueKind::Variable | ValueKind::Expression(_) | ValueKind::Aggregate if !self.seen.insert(value) => {}
            ValueKind::Variable if data::is_in_segment(value) => {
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
