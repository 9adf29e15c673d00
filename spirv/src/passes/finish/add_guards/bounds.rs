//! Puts each access to memory behind a test of its bounds. One that fails is skipped, gives zero, and is noted.
//!
//! A pointer of known origin is tested against its own object. Any other is looked up in a table of all the objects
//! of its space, at the access and no earlier: until then it may rightly point outside its object.

use super::frame::Frame;
use crate::analysis::accesses::Access;
use crate::analysis::pointers::is_in_segment;
use crate::analysis::ranges::UpperBounds;
use crate::analysis::usage::Usage;
use crate::llvm::{Opcode::*, Space, Value};
use crate::passes::common::legend::Numbering;
use crate::passes::common::origin::{self, Origins};
use std::collections::HashMap;

/// The size of `Extent` in `guard.cl`.
const EXTENT_WORDS: usize = 3;

pub fn check<'m>(frame: &Frame<'m>, accesses: &[Access<'m>], numbering: &mut Numbering) {
    let module = frame.module;
    let (objects, mut tables) = (objects(frame), HashMap::new());
    let mut origins = Origins::new(module, frame.kernel, frame.prologue_end, numbering);
    // All tests are built before any access is guarded, since guarding a load replaces its value.
    let (mut tests, mut bounds) = (Vec::new(), UpperBounds::new(frame.kernel));
    for access in accesses {
        let (at, bytes) = (module.before(access.instruction), origin::length(module, access));
        let origin = origins.of(access.pointer);
        if origin.and_then(|origin| origin.holds_at(bounds.of(origin.offset)?, bytes)) == Some(true) {
            continue;
        }
        let site = module.word(origins.numbering.access(access.action, access.instruction));
        let (is_allowed, note) = if let Some(origin) = origin {
            let fits = frame.test(&at, "fits", &[origin.offset, bytes, origin.size]);
            (fits, Some([frame.item, site, origin.referent, origin.offset]))
        } else {
            let space = access.pointer.ty().space().expect("an access has a pointer") as u8;
            let (extents, count) =
                *tables.entry(space).or_insert_with(|| table(frame, &mut origins, &objects, access.pointer));
            let address = at.cast_pointer(access.pointer, module.integer_type(64));
            (frame.test(&at, "search", &[frame.item, site, extents, count, address, bytes]), None)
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
        frame.call(&module.at_end(refused), "note", &arguments);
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
    let constants = frame.module.variables().filter(|&it| is_in_segment(it) && it.is_used());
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
        // Global and constant pointers are both device addresses.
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
    (extents, frame.module.word(listed.len() as u32))
}
