//! Finds the reads of private memory that nothing has written.
//!
//! Each variable gets a *mirror*, whose bytes are set where its own have been written. Each load then gets a mark with
//! the mirror's byte, and LLVM makes most of those constant. A variable whose address goes into memory or into a choice
//! isn't watched.

use crate::analysis::intrinsics::{Intrinsic, Llvm};
use crate::analysis::pointers::steps;
use crate::llvm::{Inserter, Module, Opcode::*, TypeKind, Value, ValueKind};
use crate::passes::common::origin::source_name;
use vulcl_interface::guard::Referent;

/// Stands before a load. It takes the number of the variable, and a word that is 0 where that is unwritten.
pub const READ_MARK: &str = "vulcl.private_read";

/// Watches the variables that are only loaded and stored whole, before LLVM turns them into values.
pub fn watch_scalars(module: &Module, variables: &mut Vec<Referent>) {
    let byte = module.integer_type(8);
    for variable in objects(module).into_iter().filter(|&it| is_scalar(it)) {
        let (number, start) = (add(module, variable, variables), module.before(variable));
        let mirror = start.allocate(byte);
        start.store(byte.zero(), mirror);
        for user in variable.users() {
            match user.kind() {
                ValueKind::Instruction(LLVMLoad) => mark_read(module, user, number, mirror),
                ValueKind::Instruction(LLVMStore) => _ = module.before(user).store(byte.integer(1), mirror),
                // Its life starts or ends.
                _ => _ = module.before(user).store(byte.zero(), mirror),
            }
        }
    }
}

/// Watches those that are left once all calls are inlined.
pub fn watch_objects(module: &Module, variables: &mut Vec<Referent>) {
    let (byte, long) = (module.integer_type(8), module.integer_type(64));
    for variable in objects(module).into_iter().filter(|&it| can_follow(it)) {
        let (number, ty) = (add(module, variable, variables), variable.allocated_type());
        let fill = |at: Inserter, mirror, value, bytes| {
            let arguments = [mirror, byte.integer(value), at.resize(bytes, long, false), module.integer_type(1).zero()];
            at.call("llvm.memset.p0.i64", module.void_type(), &arguments);
        };
        let (whole, size) = (module.before(variable).allocate(ty), long.integer(module.layout().size(ty)));
        fill(module.before(variable), whole, 0, size);
        let mut pending = vec![(variable, whole)];
        while let Some((pointer, mirror)) = pending.pop() {
            for user in pointer.users() {
                let at = module.before(user);
                match (user.kind(), Intrinsic::of(user)) {
                    (ValueKind::Instruction(LLVMAddrSpaceCast), _) => pending.push((user, mirror)),
                    (ValueKind::Instruction(LLVMGetElementPtr), _) => {
                        pending.push((user, step(module, user, mirror)));
                    }
                    (ValueKind::Instruction(LLVMLoad), _) => mark_read(module, user, number, mirror),
                    (ValueKind::Instruction(LLVMStore), _) => {
                        fill(at, mirror, 1, long.integer(module.layout().stored_size(user.operand(0).ty())));
                    }
                    (_, Some(Intrinsic::Llvm(Llvm::Fill | Llvm::Copy { .. }))) if user.operand(0) == pointer => {
                        fill(at, mirror, 1, user.operand(2));
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Moves a pointer into a mirror as a `getelementptr` moves its own.
fn step<'m>(module: &'m Module, element_pointer: Value<'m>, mirror: Value<'m>) -> Value<'m> {
    let (at, word) = (module.before(element_pointer), module.integer_type(32));
    let steps = steps(element_pointer, module.layout());
    let add = |sum, (index, stride)| at.add(sum, at.multiply(at.resize(index, word, true), word.integer(stride)));
    let offset = steps.scaled.into_iter().fold(module.word(steps.constant as u32), add);
    at.element(module.integer_type(8), mirror, offset)
}

fn objects<'m>(module: &'m Module) -> Vec<Value<'m>> {
    let is_object = |it: &Value| it.is(LLVMAlloca) && it.operand(0).bits() == Some(1);
    module.functions().flat_map(Value::instructions).filter(is_object).collect()
}

fn add<'m>(module: &'m Module, variable: Value<'m>, variables: &mut Vec<Referent>) -> Value<'m> {
    let bytes = module.layout().size(variable.allocated_type());
    variables.push(Referent::Variable { space: "private".into(), name: source_name(variable), bytes });
    module.word(variables.len() as u32 - 1)
}

fn is_scalar(variable: Value) -> bool {
    variable.users().into_iter().all(|user| match user.kind() {
        ValueKind::Instruction(LLVMLoad) => user.ty() == variable.allocated_type(),
        ValueKind::Instruction(LLVMStore) => {
            user.operand(0) != variable && user.operand(0).ty() == variable.allocated_type()
        }
        _ => Intrinsic::Llvm(Llvm::Hint).is_called_by(user),
    })
}

fn can_follow(pointer: Value) -> bool {
    pointer.users().into_iter().all(|user| match (user.kind(), Intrinsic::of(user)) {
        (ValueKind::Instruction(LLVMGetElementPtr | LLVMAddrSpaceCast), _) => can_follow(user),
        (ValueKind::Instruction(LLVMLoad), _) => true,
        (ValueKind::Instruction(LLVMStore), _) => user.operand(0) != pointer,
        (_, Some(Intrinsic::Llvm(Llvm::Fill | Llvm::Copy { .. } | Llvm::Hint) | Intrinsic::SpaceOf)) => true,
        _ => false,
    })
}

fn mark_read<'m>(module: &'m Module, load: Value<'m>, number: Value<'m>, mirror: Value<'m>) {
    // clang loads a vector to assign to some of its lanes, and a word to assign to a bit-field.
    let is_stored_back = |user: Value| user.is(LLVMStore) && user.operand(1) == load.operand(0);
    let changes_part = |user: Value| match user.kind() {
        ValueKind::Instruction(LLVMInsertElement | LLVMShuffleVector) => user.users().into_iter().any(is_stored_back),
        ValueKind::Instruction(LLVMAnd) if user.operand(1).bits().is_some() => {
            user.users().into_iter().flat_map(Value::users).any(is_stored_back)
        }
        _ => false,
    };
    let is_aggregate = matches!(load.ty().kind(), TypeKind::Struct(_) | TypeKind::Array(..));
    if !is_aggregate && !load.users().into_iter().all(changes_part) {
        let at = module.before(load);
        let is_written = at.resize(at.load(module.integer_type(8), mirror), module.integer_type(32), false);
        at.call(READ_MARK, module.void_type(), &[number, is_written]);
    }
}
