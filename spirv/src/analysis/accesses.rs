//! Lists a kernel's accesses to memory, each with its pointer and its length.

use super::intrinsics::{Intrinsic, Llvm};
use crate::llvm::{Layout, Opcode::*, Space, TypeKind, Value, ValueKind};
use vulcl_interface::guard::Action;

/// One instruction's use of one pointer. A `memcpy` has two: a read and a write.
#[derive(Clone, Copy)]
pub struct Access<'m> {
    pub instruction: Value<'m>,
    pub action: Action,
    pub pointer: Value<'m>,
    pub length: Length<'m>,
}

#[derive(Clone, Copy)]
pub enum Length<'m> {
    Bytes(u64),
    Operand(Value<'m>),
}

impl Access<'_> {
    /// Whether LLVM may delete it for being out of bounds, as it does in private arrays and constant tables.
    pub fn may_be_folded(&self) -> bool {
        !matches!(self.pointer.ty().space(), Some(Space::Global | Space::Local))
    }
}

pub fn accesses<'m>(kernel: Value<'m>, layout: Layout<'m>) -> Vec<Access<'m>> {
    let mut accesses = Vec::new();
    for instruction in kernel.instructions() {
        let mut add = |action, pointer: usize, length| {
            let pointer = instruction.operand(pointer);
            accesses.extend(pointer.ty().space().map(|_| Access { instruction, action, pointer, length }));
        };
        let size_of = |operand: usize| Length::Bytes(layout.stored_size(instruction.operand(operand).ty()));
        match (instruction.kind(), Intrinsic::of(instruction)) {
            (ValueKind::Instruction(LLVMLoad), _) => {
                add(Action::Read, 0, Length::Bytes(bytes_read(instruction, layout)))
            }
            (ValueKind::Instruction(LLVMStore), _) => add(Action::Write, 1, size_of(0)),
            (ValueKind::Instruction(LLVMAtomicRMW | LLVMAtomicCmpXchg), _) => add(Action::Atomic, 0, size_of(1)),
            (_, Some(Intrinsic::Llvm(Llvm::Fill))) => add(Action::Write, 0, Length::Operand(instruction.operand(2))),
            (_, Some(Intrinsic::Llvm(Llvm::Copy { .. }))) => {
                add(Action::Read, 1, Length::Operand(instruction.operand(2)));
                add(Action::Write, 0, Length::Operand(instruction.operand(2)));
            }
            _ => {}
        }
    }
    accesses
}

/// clang loads a whole vector for `v.x`, and four lanes for a vector of three. Lanes past the last that is used don't
/// count, if the vector is aligned to its size: then they are on the same page as the first.
fn bytes_read<'m>(load: Value<'m>, layout: Layout<'m>) -> u64 {
    let whole = layout.stored_size(load.ty());
    let TypeKind::Vector(lane, lanes) = load.ty().kind() else { return whole };
    let last_lane = |user: Value| match user.kind() {
        ValueKind::Instruction(LLVMExtractElement) => user.operand(1).bits(),
        ValueKind::Instruction(LLVMShuffleVector) if user.operand(1) != load => {
            user.shuffle_mask().into_iter().flatten().map(|lane| lane as u64).filter(|&lane| lane < lanes).max()
        }
        _ => None,
    };
    let last = load.users().into_iter().try_fold(0, |last, user| Some(last_lane(user)?.max(last)));
    let is_aligned = u64::from(load.alignment()) >= whole;
    last.filter(|&last| is_aligned && last < lanes).map_or(whole, |last| (last + 1) * layout.size(lane))
}
