//! `memcpy`, `memmove` and `memset`, which clang makes of struct assignments and initialisers.

use super::{Access, Pointer};
use crate::analysis::intrinsics::Llvm;
use crate::emit::Emitter;
use crate::emit::builder::scalars::Piece;
use crate::emit::builder::{Prim, Val};
use crate::error::Result;
use crate::llvm::Value;
use rspirv::spirv::{LoopControl, Op};

/// Up to this many units are moved by straight-line code, whose constant indices keep a private array in registers.
const MAX_STRAIGHT_UNITS: u64 = 128;

enum Source {
    Memory(Pointer, Access),
    /// The byte to fill with, four times.
    Word(Val),
}

impl<'m> Emitter<'_, 'm> {
    pub(in crate::emit) fn copy_or_fill(&mut self, intrinsic: Llvm, call: Value<'m>) -> Result<()> {
        let is_volatile = call.operand(3).bits() == Some(1);
        let access = |index| Access { is_volatile, ..Access::aligned(call.argument_alignment(index).unwrap_or(1)) };
        let (to, to_access, length) = (self.pointer(call.operand(0))?, access(0), self.single(call.operand(2))?);
        let (source, alignment) = if intrinsic == Llvm::Fill {
            let byte = self.single(call.operand(1))?;
            (Source::Word(self.spirv.with(Op::IMul, byte, 0x0101_0101u32)), to_access.alignment)
        } else {
            (Source::Memory(self.pointer(call.operand(1))?, access(1)), to_access.alignment.min(access(1).alignment))
        };
        let step = match self.spirv.known(length) {
            // Every load comes before the first store, so the source and the destination may overlap.
            Some(bytes) if bytes <= MAX_STRAIGHT_UNITS * u64::from(alignment.min(4)) => {
                let pieces = self.fetch(&source, None, bytes as u32);
                self.store_bytes(&to, &pieces, to_access);
                return Ok(());
            }
            Some(bytes) => 1 << (bytes | u64::from(alignment) | 16).trailing_zeros(),
            None => 1,
        };

        let may_overlap =
            intrinsic == (Llvm::Copy { may_overlap: true }) && call.operand(0).ty() == call.operand(1).ty();
        let backwards = if may_overlap {
            let (to, from) = (self.single(call.operand(0))?, self.single(call.operand(1))?);
            Some(self.spirv.compare(Op::UGreaterThan, to, from))
        } else {
            None
        };
        let (progress, zero) = (self.spirv.variable(length.prim), self.spirv.constant(length.prim, 0));
        self.spirv.set(progress, zero);
        self.spirv.begin_loop(LoopControl::NONE);
        let done = self.spirv.get(progress);
        let is_finished = self.spirv.compare(Op::IEqual, done, length);
        self.spirv.break_if(is_finished);
        let next = self.spirv.with(Op::IAdd, done, step);
        self.spirv.set(progress, next);
        let start = backwards.map_or(done, |backwards| {
            let from_end = self.spirv.binary(Op::ISub, length, next);
            self.spirv.select(backwards, from_end, done)
        });
        let pieces = self.fetch(&source, Some(start), step);
        let to = to.advanced(&mut self.spirv, start);
        self.store_bytes(&to, &pieces, to_access.after(step.into()));
        self.spirv.end();
        Ok(())
    }

    /// `start` is a multiple of `bytes`.
    fn fetch(&mut self, source: &Source, start: Option<Val>, bytes: u32) -> Vec<Piece> {
        match (source, start) {
            (Source::Memory(pointer, access), None) => self.load_bytes(pointer, bytes, *access),
            (Source::Memory(pointer, access), Some(start)) => {
                let pointer = pointer.advanced(&mut self.spirv, start);
                self.load_bytes(&pointer, bytes, access.after(bytes.into()))
            }
            (&Source::Word(word), _) => {
                let widths = (0..bytes).step_by(4).map(|start| (8 * (bytes - start)).min(Prim::U32.bits()));
                widths.map(|bits| Piece { value: self.spirv.low_bits(word, bits), bits }).collect()
            }
        }
    }
}
