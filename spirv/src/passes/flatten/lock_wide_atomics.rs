//! Replaces the 64-bit atomics that the device lacks with those of `kernels/builtins/atomic/locked.cl`.
//!
//! The locks for global memory are in the program's data segment. Those for local memory are a variable of the kernel,
//! which it clears as it starts. This follows `resolve_generic`, so that only a kernel that needs them pays for that.

use super::inline;
use crate::analysis::{calls, effects::atomic_access};
use crate::error::Result;
use crate::llvm::{AtomicOp::*, IntPredicate, Module, Opcode::*, Space, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::library;
use std::collections::HashSet;

const LOCAL_LOCKS: u32 = 64;
const GLOBAL_LOCKS: u32 = 4096;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let lacking_space = |instruction: Value| {
        let (pointer, ty, _) = atomic_access(instruction)?;
        let is_lacking = match pointer.ty().space()? {
            Space::Global => !build.target.global_int64_atomics,
            space => space == Space::Local && !build.target.local_int64_atomics,
        };
        pointer.ty().space().filter(|_| is_lacking && ty.kind() == TypeKind::Integer(64))
    };
    let (mut with_local_locks, mut has_any) = (HashSet::new(), false);
    for function in module.functions() {
        let atomics: Vec<_> = function.instructions().filter_map(|it| Some((it, lacking_space(it)?))).collect();
        for (atomic, space) in atomics.into_iter().filter(|&(it, space)| replace(module, it, space).is_some()) {
            module.discard(function, [atomic]);
            with_local_locks.extend((space == Space::Local).then_some(function));
            has_any = true;
        }
    }
    if !has_any {
        return Ok(());
    }
    for name in calls::kernels_that_reach(module, &with_local_locks) {
        let start = module.function(&name).and_then(|kernel| kernel.instructions().find(|it| !it.is(LLVMAlloca)));
        let code = module.before(start.expect("a kernel has a body"));
        code.call("__vulcl_clear_locks", module.void_type(), &locks(module, Space::Local));
    }
    module.remove_unreachable_blocks();
    library::link(module, build.target, |_| {})?;
    inline::within_budget(module, "dce", build.target)
}

/// The table, and its length.
fn locks<'m>(module: &'m Module, space: Space) -> [Value<'m>; 2] {
    let (name, count) =
        if space == Space::Local { (c"vulcl.local_locks", LOCAL_LOCKS) } else { (c"vulcl.locks", GLOBAL_LOCKS) };
    [module.variable(name, module.integer_type(32).array(count as usize), space), module.word(count)]
}

/// `None` for an operation that OpenCL C doesn't have.
fn replace<'m>(module: &'m Module, atomic: Value<'m>, space: Space) -> Option<()> {
    let (code, operand, zero) = (module.before(atomic), |index| atomic.operand(index), module.integer_type(64).zero());
    let (name, arguments) = match atomic.kind() {
        ValueKind::Instruction(LLVMLoad) => ("load", [operand(0), zero, zero]),
        ValueKind::Instruction(LLVMStore) => ("exchange", [operand(1), operand(0), zero]),
        ValueKind::Instruction(LLVMAtomicCmpXchg) => ("compare_exchange", [0, 1, 2].map(operand)),
        _ => {
            let name = match atomic.atomic_op() {
                LLVMAtomicRMWBinOpXchg => "exchange",
                LLVMAtomicRMWBinOpAdd => "add",
                LLVMAtomicRMWBinOpSub => "sub",
                LLVMAtomicRMWBinOpAnd => "and",
                LLVMAtomicRMWBinOpOr => "or",
                LLVMAtomicRMWBinOpXor => "xor",
                LLVMAtomicRMWBinOpMin => "min",
                LLVMAtomicRMWBinOpMax => "max",
                LLVMAtomicRMWBinOpUMin => "umin",
                LLVMAtomicRMWBinOpUMax => "umax",
                _ => return None,
            };
            (name, [operand(0), operand(1), zero])
        }
    };
    let routine = format!("__vulcl_locked_{name}_{}", if space == Space::Local { "local" } else { "global" });
    let old = code.call(&routine, zero.ty(), &[&arguments[..], &locks(module, space)].concat());
    if atomic.is(LLVMAtomicCmpXchg) {
        let results = [old, code.compare(IntPredicate::LLVMIntEQ, old, operand(1))];
        atomic.users().into_iter().for_each(|member| member.replace_uses(results[member.member_path()[0] as usize]));
    } else if !atomic.is(LLVMStore) {
        atomic.replace_uses(old);
    }
    Some(())
}
