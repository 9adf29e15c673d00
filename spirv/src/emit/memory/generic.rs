//! Generic pointers whose space LLVM couldn't infer. A global one is its address. A local or private one has a tag
//! in its high word, which no device address has. In a 32-bit pointer the tag is the top byte.

use super::bound::Bound;
use super::offset::Offset;
use super::{Pointer, private};
use crate::emit::Emitter;
use crate::emit::builder::{Builder, Prim, Val};
use crate::llvm::Space;
use rspirv::spirv::Op;

const LOCAL_TAG: u32 = 0x7F00_0001;
const PRIVATE_TAG: u32 = 0x7F00_0002;

/// The bits of a 32-bit pointer below its tag. Only the low byte of a tag is stored there.
const OFFSET_BITS: u32 = 24;
const _: () = assert!(((PRIVATE_TAG + 1) << OFFSET_BITS) as u64 <= vulcl_interface::BOUND_ADDRESSES.start);

/// Casts a pointer between address spaces, and keeps null as null. `bits` is the width of addresses.
pub fn cast(spirv: &mut Builder, pointer: Val, from: Space, to: Space, bits: u32) -> Val {
    let tag = match (from, to) {
        (_, Space::Local | Space::Private) if bits == 32 => return spirv.low_bits(pointer, OFFSET_BITS),
        (_, Space::Local | Space::Private) => return spirv.resize(pointer, Prim::U32),
        (Space::Local, _) => LOCAL_TAG,
        (Space::Private, _) => PRIVATE_TAG,
        _ => return pointer,
    };
    let (is_null, tag) = (spirv.compare_with(Op::IEqual, pointer, 0u32), spirv.word(tag));
    let high = spirv.select(is_null, pointer, tag);
    if bits == 64 {
        return spirv.join_words(pointer, high);
    }
    let high = spirv.with(Op::ShiftLeftLogical, high, OFFSET_BITS);
    spirv.binary(Op::BitwiseOr, pointer, high)
}

/// A generic pointer's offset, which means something only if it is local or private, and its tag.
fn offset_and_tag(spirv: &mut Builder, pointer: Val) -> [Val; 2] {
    if pointer.prim == Prim::U64 {
        return spirv.split_words(pointer);
    }
    let top = spirv.with(Op::ShiftRightLogical, pointer, OFFSET_BITS);
    [spirv.low_bits(pointer, OFFSET_BITS), spirv.with(Op::BitwiseOr, top, LOCAL_TAG & !0xff)]
}

/// The number of the [`Space`] that a generic pointer is in.
pub fn space_number(spirv: &mut Builder, pointer: Val) -> Val {
    let ([_, tag], global) = (offset_and_tag(spirv, pointer), spirv.word(Space::Global as u32));
    [(LOCAL_TAG, Space::Local), (PRIVATE_TAG, Space::Private)].into_iter().fold(global, |other, (expected, space)| {
        let (matches, number) = (spirv.compare_with(Op::IEqual, tag, expected), spirv.word(space as u32));
        spirv.select(matches, number, other)
    })
}

impl Emitter<'_, '_> {
    /// Emits an access in the space that a pointer is in. A generic pointer gets a branch for each space.
    pub(super) fn in_named_space(
        &mut self,
        pointer: &Pointer,
        mut access: impl FnMut(&mut Self, &Pointer) -> Vec<Val>,
    ) -> Vec<Val> {
        let &Pointer::Generic(address) = pointer else { return self.in_one_buffer(pointer, &mut access) };
        let [low, tag] = offset_and_tag(&mut self.spirv, address);
        let global = self.memory.bound.reach.as_ref().map_or(Pointer::Global(address), |reach| {
            Bound::pointer(reach.any_global(), true, Offset::whole(&self.spirv, address))
        });
        let offset = Offset::whole(&self.spirv, low);
        let cases = [
            (Some(LOCAL_TAG), Pointer::Local(offset.clone())),
            (Some(PRIVATE_TAG), Pointer::Private(private::ESCAPED, offset)),
            (None, global),
        ];
        let mut results = None;
        for (expected, pointer) in cases {
            if let Some(expected) = expected {
                let matches = self.spirv.compare_with(Op::IEqual, tag, expected);
                self.spirv.begin_if(matches);
            }
            let values = self.in_one_buffer(&pointer, &mut access);
            self.keep_results(&mut results, values);
            if expected.is_some() {
                self.spirv.begin_else();
            }
        }
        self.spirv.end();
        self.spirv.end();
        results.into_iter().flatten().map(|variable| self.spirv.get(variable)).collect()
    }
}
