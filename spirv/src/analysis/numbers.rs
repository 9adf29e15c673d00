//! Finds a kernel's [`Number`]s: the integers that it gets from its launch.

use super::accesses::accesses;
use super::control::nest::Nest;
use super::intrinsics::{Intrinsic, Llvm, Query, dimension};
use super::pointers::steps;
use crate::llvm::{Layout, Opcode::*, Space, TypeKind, Value, ValueKind};
use std::collections::{BTreeSet, HashMap, HashSet};
use vulcl_interface::Number;

/// Each launch compares this many at most with those of the launches before it.
const MOST_WORTH_KNOWING: usize = 16;

/// Each value that is a number: a parameter, a load from a struct that is one, or a question about the range.
pub fn all<'m>(kernel: Value<'m>, layout: Layout<'m>) -> HashMap<Value<'m>, Number> {
    let mut numbers = HashMap::new();
    for (index, parameter) in (0..=u16::MAX).zip(kernel.parameters()) {
        let (size, values) = match kernel.by_value_type(index.into()) {
            Some(ty) => (layout.size(ty), members(parameter, layout).unwrap_or_default()),
            None => (u64::MAX, vec![(parameter, 0)]),
        };
        numbers.extend(values.into_iter().filter_map(|(value, offset)| {
            let TypeKind::Integer(bits @ (8 | 16 | 32 | 64)) = value.ty().kind() else { return None };
            let (offset, bytes) = (u16::try_from(offset).ok()?, bits as u8 / 8);
            (u64::from(offset) + u64::from(bytes) <= size).then_some((value, Number::Argument { index, offset, bytes }))
        }));
    }
    numbers.extend(kernel.instructions().filter_map(|call| {
        let number = match Intrinsic::of(call)? {
            Intrinsic::Launch(Query::GlobalSize) => Number::GlobalSize,
            Intrinsic::Launch(Query::GroupCount) => Number::GroupCount,
            Intrinsic::Launch(Query::GroupSize) => Number::GroupSize,
            _ => return None,
        };
        Some((call, number(dimension(call)?)))
    }));
    numbers
}

/// The loads from a struct argument at constant offsets. `None` where the kernel may change its copy of the struct.
fn members<'m>(parameter: Value<'m>, layout: Layout<'m>) -> Option<Vec<(Value<'m>, u64)>> {
    let (mut loads, mut pending) = (Vec::new(), vec![(parameter, Some(0u64))]);
    while let Some((pointer, offset)) = pending.pop() {
        for user in pointer.users() {
            match (user.kind(), Intrinsic::of(user)) {
                (ValueKind::Instruction(LLVMLoad), _) => loads.extend(offset.map(|offset| (user, offset))),
                (ValueKind::Instruction(LLVMGetElementPtr), _) => {
                    let steps = steps(user, layout);
                    let known = offset.filter(|_| steps.scaled.is_empty());
                    pending.push((user, known.map(|offset| offset.wrapping_add(steps.constant))));
                }
                (_, Some(Intrinsic::Llvm(Llvm::Copy { .. }))) if user.operand(0) != pointer => {}
                _ => return None,
            }
        }
    }
    Some(loads)
}

/// The numbers that decide a divisor, an index into a private array, or a branch or an address in a loop.
pub fn worth_knowing<'m>(kernel: Value<'m>, layout: Layout<'m>) -> Vec<Number> {
    let (nest, numbers) = (Nest::of(kernel), all(kernel, layout));
    let is_in_loop = |instruction: Value<'m>| nest.innermost(instruction.block()).is_some();
    let is_private = |pointer: Value| pointer.ty().space() == Some(Space::Private);
    let accesses =
        accesses(kernel, layout).into_iter().filter(|it| is_in_loop(it.instruction) || is_private(it.pointer));
    let mut pending: Vec<_> = accesses.map(|access| access.pointer).collect();
    pending.extend(kernel.instructions().filter_map(|instruction| match instruction.kind() {
        ValueKind::Instruction(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem) => Some(instruction.operand(1)),
        ValueKind::Instruction(LLVMBr) if is_in_loop(instruction) => instruction.condition(),
        _ => None,
    }));
    let (mut seen, mut found) = (HashSet::new(), BTreeSet::new());
    while let Some(value) = pending.pop() {
        match numbers.get(&value) {
            Some(&number) => _ = found.insert(number),
            None if value.is(LLVMLoad) || value.ty().lane().is_floating() || !seen.insert(value) => {}
            None => pending.extend(value.operands()),
        }
    }
    found.into_iter().take(MOST_WORTH_KNOWING).collect()
}
