//! Tells LLVM which accesses can't touch the same memory, and which loads read memory that the kernel never changes.
//!
//! Only plain accesses get scopes. Barriers, fences, atomics and volatile accesses have none, and so stay in the way of
//! every access to memory that may change.

use crate::analysis::accesses::accesses;
use crate::analysis::aliases::Classes;
use crate::analysis::effects::{atomic_access, fences_global, is_relaxed};
use crate::analysis::intrinsics::{ImageOp, Intrinsic};
use crate::error::Result;
use crate::llvm::{Module, Opcode::*, Space, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::HashMap;
use vulcl_interface::guard::Action;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    for kernel in optimiser::kernels(module) {
        let mut aliases = optimiser::aliases(kernel, build.assumptions.facts);
        let (mut touched, mut changed) = (HashMap::<Value, Classes>::new(), 0);
        for access in accesses(kernel, module.layout()) {
            let classes = aliases.classes(access.pointer);
            *touched.entry(access.instruction).or_default() |= classes;
            changed |= if access.action == Action::Read && is_plain(access.instruction) { 0 } else { classes };
        }
        let unchanged = if kernel.instructions().any(may_see_outside_writes) { 0 } else { aliases.buffers & !changed };
        let mut alike = HashMap::<Classes, Vec<Value>>::new();
        for (instruction, classes) in touched.into_iter().filter(|&(instruction, _)| is_plain(instruction)) {
            alike.entry(classes).or_default().push(instruction);
            if instruction.is(LLVMLoad) && classes & !unchanged == 0 {
                instruction.set_invariant();
            }
        }
        let listed =
            |classes: Classes| Vec::from_iter((0..Classes::BITS as usize).filter(|bit| classes >> bit & 1 == 1));
        for (classes, instructions) in alike {
            module.set_alias_scopes(&instructions, &listed(classes), &listed(aliases.all() & !classes));
        }
    }
    Ok(())
}

fn is_plain(access: Value) -> bool {
    match access.kind() {
        ValueKind::Instruction(LLVMLoad | LLVMStore) => !access.is_volatile() && atomic_access(access).is_none(),
        ValueKind::Instruction(LLVMCall) => access.operand(3).bits() == Some(0),
        _ => false,
    }
}

/// Whether a buffer that the kernel doesn't write may read differently afterwards. The host or another kernel may hand
/// over data in it, and an image may share its memory.
fn may_see_outside_writes(instruction: Value) -> bool {
    let is_in_buffer = |pointer: Value| matches!(pointer.ty().space(), Some(Space::Global | Space::Generic));
    match (atomic_access(instruction), Intrinsic::of(instruction)) {
        (Some((pointer, _, ordering)), _) => is_in_buffer(pointer) && !is_relaxed(ordering),
        (_, Some(Intrinsic::Fence)) => fences_global(instruction.operand(0)),
        (_, Some(Intrinsic::Image { op: ImageOp::Write, .. })) => true,
        _ if instruction.is(LLVMLoad) => instruction.is_volatile() && is_in_buffer(instruction.operand(0)),
        _ => instruction.is(LLVMFence),
    }
}
