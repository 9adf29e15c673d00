//! Where a pointer comes from: the pointers that it is made of, the offset that it adds, and its address space.

use crate::llvm::{Layout, Opcode::*, Space, TypeKind, Value, ValueKind};
use std::collections::HashSet;

/// Whether a variable of the program is in its data segment, and so not in local memory.
pub fn is_in_segment(variable: Value) -> bool {
    matches!(variable.ty().space(), Some(Space::Global | Space::Constant))
}

/// The metadata in which a variable has its place in the data segment.
pub const SEGMENT_OFFSET: &str = "vulcl.offset";

/// The metadata in which a variable has the name by which the host reads and writes it.
pub const HOST_NAME: &str = "vulcl.host_name";

/// Where a variable is in the data segment, which must have been laid out.
pub fn segment_offset(variable: Value) -> u64 {
    variable.metadata(SEGMENT_OFFSET).and_then(|it| it.first()?.bits()).expect("no later pass adds to the segment")
}

/// The pointers that a pointer is made from: none for the start of an object, and `None` if they are unknown.
pub fn parents(pointer: Value) -> Option<Vec<Value>> {
    use ValueKind::{Expression, Instruction};
    match pointer.kind() {
        ValueKind::Parameter | ValueKind::Variable | ValueKind::Zero | Instruction(LLVMAlloca) => Some(Vec::new()),
        Instruction(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMFreeze)
        | Expression(LLVMGetElementPtr | LLVMAddrSpaceCast) => Some(vec![pointer.operand(0)]),
        Instruction(LLVMSelect) => Some(pointer.operands().skip(1).collect()),
        Instruction(LLVMPHI) => Some(pointer.operands().collect()),
        _ => None,
    }
}

/// The address space that a generic pointer is in, if all the pointers that it may be made from agree, null aside.
pub fn space_of(pointer: Value) -> Option<Space> {
    let (mut pending, mut seen, mut found) = (vec![pointer], HashSet::from([pointer]), None);
    while let Some(pointer) = pending.pop() {
        match pointer.ty().space()? {
            _ if pointer.kind() == ValueKind::Zero => {}
            Space::Generic => {
                let parents = parents(pointer).filter(|parents| !parents.is_empty())?;
                pending.extend(parents.into_iter().filter(|&parent| seen.insert(parent)));
            }
            space if space == Space::Constant || *found.get_or_insert(space) != space => return None,
            _ => {}
        }
    }
    found
}

/// What a `getelementptr` adds to its base, in bytes that wrap around.
pub struct Steps<'m> {
    pub constant: u64,
    /// Signed indices, with their strides.
    pub scaled: Vec<(Value<'m>, u64)>,
}

pub fn steps<'m>(element_pointer: Value<'m>, layout: Layout<'m>) -> Steps<'m> {
    let mut steps = Steps { constant: 0, scaled: Vec::new() };
    let mut ty = element_pointer.indexed_type();
    for (position, index) in element_pointer.operands().skip(1).enumerate() {
        let known = index.signed_bits().map(i64::cast_unsigned);
        let (count, stride) = match (position, ty.kind(), known) {
            (0, ..) => (known, layout.size(ty)),
            (_, TypeKind::Struct(_), Some(field)) => {
                let offset;
                (offset, ty) = layout.member(ty, field);
                (Some(1), offset)
            }
            _ => {
                let stride;
                (stride, ty) = layout.member(ty, 1);
                (known, stride)
            }
        };
        match count {
            Some(count) => steps.constant = steps.constant.wrapping_add(count.wrapping_mul(stride)),
            None => steps.scaled.push((index, stride)),
        }
    }
    steps
}
