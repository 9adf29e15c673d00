//! Generic pointers whose space LLVM couldn't infer. A global one is its address. A local or private one has a tag
//! in its high word, which no device address has.

use super::offset::Offset;
use super::{Pointer, private};
use crate::emit::Emitter;
use crate::emit::builder::{Builder, Prim, Val};
use crate::llvm::Space;
use rspirv::spirv::Op;

const LOCAL_TAG: u32 = 0x7F00_0001;
const PRIVATE_TAG: u32 = 0x7F00_0002;

/// Null stays null.
pub fn cast(spirv: &mut Builder, pointer: Val, from: Space, to: Space) -> Val {
    let tag = match (from, to) {
        (_, Space::Local | Space::Private) => return spirv.resize(pointer, Prim::U32),
        (Space::Local, _) => LOCAL_TAG,
        (Space::Private, _) => PRIVATE_TAG,
        _ => return pointer,
    };
    let (is_null, tag) = (spirv.compare_with(Op::IEqual, pointer, 0u32), spirv.word(tag));
    let high = spirv.select(is_null, pointer, tag);
    spirv.join_words(pointer, high)
}

impl Emitter<'_, '_> {
    /// Runs an access in the space that a pointer is in: for a generic one, in a branch for each space.
    pub(super) fn in_named_space(
        &mut self,
        pointer: &Pointer,
        mut access: impl FnMut(&mut Self, &Pointer) -> Vec<Val>,
    ) -> Vec<Val> {
        let &Pointer::Generic(address) = pointer else { return access(self, pointer) };
        let [low, tag] = self.spirv.split_words(address);
        let offset = Offset::whole(&self.spirv, low);
        let cases = [
            (Some(LOCAL_TAG), Pointer::Local(offset.clone())),
            (Some(PRIVATE_TAG), Pointer::Private(private::ESCAPED, offset)),
            (None, Pointer::Global(address)),
        ];
        let mut results = None;
        for (expected, pointer) in cases {
            if let Some(expected) = expected {
                let matches = self.spirv.compare_with(Op::IEqual, tag, expected);
                self.spirv.begin_if(matches);
            }
            let values = access(self, &pointer);
            let variables: &Vec<_> =
                results.get_or_insert_with(|| values.iter().map(|it| self.spirv.variable(it.prim)).collect());
            variables.iter().zip(values).for_each(|(&variable, value)| self.spirv.set(variable, value));
            if expected.is_some() {
                self.spirv.begin_else();
            }
        }
        self.spirv.end();
        self.spirv.end();
        results.into_iter().flatten().map(|variable| self.spirv.get(variable)).collect()
    }
}
