//! What the passes that add instruments share: the accesses to shared memory, as the source asks for them.
//!
//! They run before any pass that merges, hoists or speculates loads.

use super::{library, llvm_passes, origin};
use crate::analysis::accesses::{Access, accesses};
use crate::analysis::intrinsics::{Intrinsic, SPACE_OF};
use crate::analysis::pointers::{parents, space_of};
use crate::error::Result;
use crate::llvm::{IntPredicate, Module, Opcode::*, Space, TypeKind, Value, ValueKind};
use vulcl_interface::{Binding, Target, guard::Action};

/// Stands beside arithmetic. It takes the count of all its operations, of those on doubles, and of functions.
pub const OPERATION_MARK: &str = "vulcl.operations";
/// Stands before a branch, and takes its condition.
pub const BRANCH_MARK: &str = "vulcl.branch";

/// The names of the variables that the built-in library keeps for itself start with this.
const LIBRARY_PREFIX: &str = "vulcl.";

/// An access that may be to global or local memory.
pub struct SharedAccess<'m> {
    pub access: Access<'m>,
    /// The bytes of the lanes that a load of a vector doesn't use, before the first that it does.
    pub skipped: u64,
    /// A 64-bit value.
    pub bytes: Value<'m>,
    pub alignment: u64,
}

/// Shows where pointers lead, in kernels that have all calls inlined. It drops only loads that nothing uses.
pub fn expose_pointers(module: &mut Module) -> Result<()> {
    Ok(module.run_passes("function(sroa,instsimplify,dce,infer-address-spaces)")?)
}

/// Links and inlines the instruments' functions.
pub fn finish(module: &mut Module, target: &Target) -> Result<()> {
    module.remove_unreachable_blocks();
    module.verify().map_err(|why| format!("the instruments are malformed: {why}"))?;
    library::link(module, target, |_| {})?;
    llvm_passes::inline(module, "mem2reg")
}

/// Deletes the calls of a function that only marked places.
pub fn drop_marks(module: &Module, name: &str) {
    for call in module.function(name).map(Value::users).unwrap_or_default() {
        module.discard(call.block().function(), [call]);
    }
}

pub fn is_call_of(instruction: Value, name: &str) -> bool {
    instruction.callee().is_some_and(|callee| callee.name() == name)
}

/// What a pointer is made from, short of a choice.
fn root(mut pointer: Value) -> Value {
    while let Some(&[only]) = parents(pointer).as_deref().filter(|_| !pointer.is(LLVMPHI)) {
        pointer = only;
    }
    pointer
}

pub fn leads_into_record(pointer: Value) -> bool {
    Intrinsic::Record(Binding::Instruments).is_called_by(root(pointer))
}

pub fn shared_accesses<'m>(module: &'m Module, kernel: Value<'m>) -> Vec<SharedAccess<'m>> {
    let is_shared = |access: &Access| {
        let root = root(access.pointer);
        let is_librarys = root.kind() == ValueKind::Variable && root.name().starts_with(LIBRARY_PREFIX);
        !is_librarys && [Space::Global, Space::Local].into_iter().any(|space| may_be_in(access.pointer, space))
    };
    let describe = |access: Access<'m>| {
        let instruction = access.instruction;
        let alignment = match access.action {
            Action::Atomic => module.layout().size(instruction.operand(1).ty()) as u32,
            action if instruction.is(LLVMCall) => {
                instruction.argument_alignment((action == Action::Read).into()).unwrap_or(1)
            }
            _ => instruction.alignment(),
        };
        let (skipped, bytes) = match used_bytes(module, instruction) {
            Some((start, end)) => (start, module.integer_type(64).integer(end - start)),
            None => (0, origin::length(module, &access)),
        };
        SharedAccess { access, skipped, bytes, alignment: 1 << (u64::from(alignment) | skipped).trailing_zeros() }
    };
    accesses(kernel, module.layout()).into_iter().filter(is_shared).map(describe).collect()
}

/// clang loads a whole vector for `v.y`. Gives the start of the first lane that is used, and the end of the last.
fn used_bytes<'m>(module: &'m Module, load: Value<'m>) -> Option<(u64, u64)> {
    let TypeKind::Vector(lane, count) = load.is(LLVMLoad).then(|| load.ty().kind())? else { return None };
    let mut used = Vec::new();
    for user in load.users() {
        match user.kind() {
            ValueKind::Instruction(LLVMExtractElement) => used.push(user.operand(1).bits()?),
            ValueKind::Instruction(LLVMShuffleVector) if user.operand(1) != load => {
                used.extend(user.shuffle_mask().into_iter().flatten().map(|it| it as u64));
            }
            _ => return None,
        }
    }
    used.retain(|&it| it < count);
    let size = module.layout().size(lane);
    Some((used.iter().min()? * size, (used.iter().max()? + 1) * size))
}

fn may_be_in(pointer: Value, space: Space) -> bool {
    space_of(pointer).map_or(pointer.ty().space() == Some(Space::Generic), |known| known == space)
}

impl<'m> SharedAccess<'m> {
    pub fn may_be_in(&self, space: Space) -> bool {
        may_be_in(self.access.pointer, space)
    }

    /// Its address in a space, and its bytes there: none if a generic pointer turns out to lead elsewhere.
    pub fn within(&self, module: &'m Module, space: Space) -> Option<[Value<'m>; 2]> {
        let Access { instruction, pointer, .. } = self.may_be_in(space).then_some(self.access)?;
        let (at, long) = (module.before(instruction), module.integer_type(64));
        let address = at.cast_pointer(at.cast_pointer(pointer, module.pointer_type(space)), long);
        let address = at.add(address, long.integer(self.skipped));
        if space_of(pointer).is_some() {
            return Some([address, self.bytes]);
        }
        let number = at.pure_call(SPACE_OF, module.integer_type(32), &[pointer]);
        let is_there = at.compare(IntPredicate::LLVMIntEQ, number, module.word(space as u32));
        Some([address, at.select(is_there, self.bytes, long.zero())])
    }
}
