//! Puts each access to memory behind a test of its bounds. One that fails is skipped, gives zero, and is noted.
//!
//! A pointer of known origin is tested against its own object. Any other is looked up in a table of all the objects
//! of its space, at the access and no earlier: until then it may rightly point outside its object.

use super::ceiling::Ceilings;
use super::frame::Frame;
use super::legend::Numbering;
use super::origin::Origins;
use crate::emit::Usage;
use crate::llvm::{Layout, Module, Opcode::*, Space, TypeKind, Value, ValueKind};
use crate::{data, symbol};
use std::collections::HashMap;
use vulcl_interface::guard::Action;

/// The size of `Extent` in `guard.cl`.
const EXTENT_WORDS: usize = 3;

/// One instruction's use of one pointer. A copy makes two.
#[derive(Clone, Copy)]
pub struct Access<'m> {
    pub instruction: Value<'m>,
    pub action: Action,
    pub pointer: Value<'m>,
    length: Length<'m>,
}

#[derive(Clone, Copy)]
enum Length<'m> {
    Bytes(u64),
    Operand(Value<'m>),
}

impl<'m> Access<'m> {
    /// As a 64-bit value.
    pub fn bytes(&self, module: &'m Module) -> Value<'m> {
        let long = module.integer_type(64);
        match self.length {
            Length::Bytes(bytes) => long.integer(bytes),
            Length::Operand(length) => module.before(self.instruction).resize(length, long, false),
        }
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
        let callee = instruction.callee().map(Value::name).unwrap_or_default();
        match (instruction.kind(), symbol::llvm_intrinsic(&callee)) {
            (ValueKind::Instruction(LLVMLoad), _) => {
                add(Action::Read, 0, Length::Bytes(bytes_read(instruction, layout)))
            }
            (ValueKind::Instruction(LLVMStore), _) => add(Action::Write, 1, size_of(0)),
            (ValueKind::Instruction(LLVMAtomicRMW | LLVMAtomicCmpXchg), _) => add(Action::Atomic, 0, size_of(1)),
            (_, Some("memset" | "memset.inline")) => add(Action::Write, 0, Length::Operand(instruction.operand(2))),
            (_, Some("memcpy" | "memcpy.inline" | "memmove")) => {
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

pub fn check<'m>(frame: &Frame<'m>, accesses: &[Access<'m>], numbering: &mut Numbering) {
    let module = frame.module;
    let (objects, mut tables) = (objects(frame), HashMap::new());
    let mut origins = Origins::new(module, frame.kernel, frame.prologue_end, numbering);
    // All tests are made first, since a guard replaces the value that its access gives.
    let (mut tests, mut ceilings) = (Vec::new(), Ceilings::new(frame.kernel));
    for access in accesses {
        let (at, bytes) = (module.before(access.instruction), access.bytes(module));
        let origin = origins.of(access.pointer);
        if origin.and_then(|origin| origin.holds_at(ceilings.of(origin.offset)?, bytes)) == Some(true) {
            continue;
        }
        let site = frame.word(origins.numbering.access(access.action, access.instruction));
        let (is_allowed, note) = if let Some(origin) = origin {
            let fits = frame.ask(&at, "fits", &[origin.offset, bytes, origin.size]);
            (fits, Some([frame.item, site, origin.referent, origin.offset]))
        } else {
            let space = access.pointer.ty().space().expect("an access has a pointer") as u8;
            let (extents, count) =
                *tables.entry(space).or_insert_with(|| table(frame, &mut origins, &objects, access.pointer));
            let address = at.cast_pointer(access.pointer, module.integer_type(64));
            (frame.ask(&at, "search", &[frame.item, site, extents, count, address, bytes]), None)
        };
        tests.push((access.instruction, is_allowed, note));
    }
    for (instruction, is_allowed, note) in tests {
        guard(frame, instruction, is_allowed, note);
    }
}

fn guard<'m>(frame: &Frame<'m>, access: Value<'m>, is_allowed: Value<'m>, note: Option<[Value<'m>; 4]>) {
    let (module, next) = (frame.module, access.next());
    let (test, refused) = (module.split_before(access), module.add_block(frame.kernel));
    let allowed = module.split_before(next);
    module.at_end(test).branch(is_allowed, allowed, refused);
    if let Some(arguments) = note {
        frame.tell(&module.at_end(refused), "note", &arguments);
    }
    for arm in [allowed, refused] {
        module.at_end(arm).jump(next.block());
    }
    if access.is_used() {
        let result = module.before(next).phi(access.ty());
        access.replace_uses(result);
        result.add_incoming(allowed, access);
        result.add_incoming(refused, access.ty().zero());
    }
}

/// All that the kernel can have a pointer to.
fn objects<'m>(frame: &Frame<'m>) -> Vec<Value<'m>> {
    let arguments = frame.kernel.parameters().into_iter().filter(|it| it.ty().space().is_some() && it.is_used());
    let private = frame.prologue_end.block().instructions().filter(|&it| it.is(LLVMAlloca) && it != frame.item);
    let constants = frame.module.variables().filter(|&it| data::is_in_segment(it) && it.is_used());
    arguments.chain(private).chain(Usage::of(frame.kernel).local_variables).chain(constants).collect()
}

/// Lists null and the objects that a pointer like this one can point into. Gives the list and its length.
fn table<'m>(
    frame: &Frame<'m>,
    origins: &mut Origins<'_, 'm>,
    objects: &[Value<'m>],
    pointer: Value<'m>,
) -> (Value<'m>, Value<'m>) {
    let suits = |object: &Value| match (pointer.ty().space(), object.ty().space()) {
        // Both are device addresses.
        (Some(Space::Global | Space::Constant), Some(Space::Global | Space::Constant)) => true,
        (Some(Space::Generic), _) => true,
        (wanted, own) => wanted == own,
    };
    let listed: Vec<_> = [pointer.ty().zero()].into_iter().chain(objects.iter().copied().filter(suits)).collect();
    let (at, long) = (frame.prologue(), frame.module.integer_type(64));
    let extents = at.allocate(long.array(EXTENT_WORDS * listed.len()));
    for (row, &object) in listed.iter().enumerate() {
        let origin = origins.of(object).expect("an object is its own origin");
        let is_generic = pointer.ty().space() == Some(Space::Generic);
        let start = at.cast_pointer(if is_generic { at.cast_pointer(object, pointer.ty()) } else { object }, long);
        for (column, word) in [start, origin.size, at.resize(origin.referent, long, false)].into_iter().enumerate() {
            at.store(word, at.element(long, extents, long.integer((EXTENT_WORDS * row + column) as u64)));
        }
    }
    (extents, frame.word(listed.len() as u32))
}
