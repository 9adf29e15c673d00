//! Runs of bytes that may not be aligned, in memory that is reached only by words.
//!
//! Byte by byte, `vstore4` of `uchar` would be eight atomics. Here a run moves as whole words, shifted into place, and
//! only the two words that it shares with its neighbours need atomics. One that turns out to be aligned needs none.

use super::cell::{Cell, Unit};
use super::{Access, Atomic, Pointer};
use crate::emit::Emitter;
use crate::emit::builder::scalars::Piece;
use crate::emit::builder::{Builder, Prim, Val};
use crate::llvm::{AtomicOp, Opcode};
use rspirv::spirv::Op;

impl Emitter<'_, '_> {
    /// The position of a run's first byte in its word. `None` if the run isn't worth moving as shifted words.
    pub(super) fn place_in_word(&mut self, pointer: &Pointer, bytes: u32, access: Access) -> Option<Val> {
        if bytes < 4 || access.alignment >= 4 || access.is_volatile {
            return None;
        }
        let offset = match pointer {
            Pointer::Bound(candidates, address) if !self.memory.has_narrow_access => {
                self.memory.bound.offset(candidates, address)
            }
            Pointer::Local(offset) if self.only_unit(pointer) == Some(Unit::scalar(Prim::U32)) => offset.clone(),
            _ => return None,
        };
        Some(offset.locate(&mut self.spirv, 4).1)
    }

    pub(super) fn load_words(&mut self, pointer: &Pointer, place: Val, bytes: u32, access: Access) -> Vec<Piece> {
        let (whole, aligned) = (bytes / 4 * 4, Access { alignment: 4, ..access });
        let first = self.moved_back(pointer, place);
        let mut pieces = self.load_bytes(&first, whole, aligned);
        if self.spirv.known(place) != Some(0) {
            // The word with the last byte, which exists even where the next one doesn't.
            let before = self.spirv.with(Op::IAdd, place, 3u32);
            let (before, end) = (self.spirv.low_bits(before, 2), pointer.plus(&mut self.spirv, (whole - 1).into()));
            let last = self.moved_back(&end, before);
            pieces.extend(self.load_bytes(&last, 4, aligned));
            let shift = self.spirv.with(Op::IMul, place, 8u32);
            let lowered = |[low, high]: &[Piece; 2]| Piece {
                value: self.spirv.funnel_shift(Opcode::LLVMLShr, 32, [high.value, low.value, shift]),
                bits: 32,
            };
            pieces = pieces.windows(2).flat_map(<&[Piece; 2]>::try_from).map(lowered).collect();
        }
        let rest = pointer.plus(&mut self.spirv, whole.into());
        pieces.extend(self.load_bytes(&rest, bytes - whole, access));
        pieces
    }

    pub(super) fn store_words(&mut self, pointer: &Pointer, place: Val, pieces: &[Piece], access: Access) {
        let bits: u32 = pieces.iter().map(|piece| piece.bits).sum();
        let mut words = self.spirv.recut(pieces, (0..bits).step_by(32).map(|start| (bits - start).min(32)));
        let (rest, aligned) = (words.split_off(bits as usize / 32), Access { alignment: 4, ..access });
        match self.spirv.known(place) {
            Some(0) => self.store_bytes(pointer, &words, aligned),
            Some(_) => self.store_straddling(pointer, place, &words, aligned),
            None => {
                let is_aligned = self.spirv.compare_with(Op::IEqual, place, 0u32);
                self.spirv.begin_if(is_aligned);
                self.store_bytes(pointer, &words, aligned);
                self.spirv.begin_else();
                self.store_straddling(pointer, place, &words, aligned);
                self.spirv.end();
            }
        }
        let end = pointer.plus(&mut self.spirv, 4 * words.len() as u64);
        self.store_bytes(&end, &rest, access);
    }

    /// Stores words that aren't aligned, so `place` must not be 0.
    fn store_straddling(&mut self, pointer: &Pointer, place: Val, words: &[Piece], aligned: Access) {
        let (first, shift) = (self.moved_back(pointer, place), self.spirv.with(Op::IMul, place, 8u32));
        let [zeros, ones] = [0, u32::MAX].map(|bits| self.spirv.word(bits));
        let mut raised = |high, low| self.spirv.funnel_shift(Opcode::LLVMShl, 32, [high, low, shift]);
        let (head_keeps, tail_keeps) = (raised(zeros, ones), raised(ones, zeros));
        let (head, tail) = (raised(words[0].value, zeros), raised(zeros, words[words.len() - 1].value));
        let inner: Vec<_> =
            words.windows(2).map(|pair| Piece { value: raised(pair[1].value, pair[0].value), bits: 32 }).collect();

        let second = first.plus(&mut self.spirv, 4);
        self.store_bytes(&second, &inner, aligned);
        for (offset, others, placed) in [(0, head_keeps, head), (4 * words.len() as u64, tail_keeps, tail)] {
            let word = first.plus(&mut self.spirv, offset);
            let cell = self.cell(&word, Unit::scalar(Prim::U32));
            self.store_in_shared_word(&cell, others, placed, aligned);
        }
    }

    /// Stores part of a word whose `others` bits other work-items may be storing to.
    ///
    /// Neighbours would make a compare-and-swap fail and repeat, so a plain store is an AND and an OR. Only the bits
    /// that must go are cleared, so a flag that many work-items set is never seen as cleared in between. If the OR
    /// finds that another store to the same part has left bits there, a compare-and-swap follows. So whichever atomic
    /// comes last leaves one of the stored values. A volatile store may be read at any moment, and so is only the
    /// compare-and-swap.
    pub(super) fn store_in_shared_word(&mut self, cell: &Cell, others: Val, placed: Val, access: Access) {
        let seen = if access.is_volatile {
            self.atomic_on_cell(cell, Atomic::Load)
        } else {
            let kept = self.spirv.binary(Op::BitwiseOr, others, placed);
            self.atomic_on_cell(cell, Atomic::Update(AtomicOp::LLVMAtomicRMWBinOpAnd, kept));
            let before = self.atomic_on_cell(cell, Atomic::Update(AtomicOp::LLVMAtomicRMWBinOpOr, placed));
            self.spirv.binary(Op::BitwiseOr, before, placed)
        };
        let with_part = |spirv: &mut Builder, word| {
            let kept = spirv.binary(Op::BitwiseAnd, word, others);
            spirv.binary(Op::BitwiseOr, kept, placed)
        };
        let wanted = with_part(&mut self.spirv, seen);
        let differs = self.spirv.compare(Op::INotEqual, seen, wanted);
        self.spirv.begin_if(differs);
        self.swap_until_done(cell, seen, with_part);
        self.spirv.end();
    }

    fn moved_back(&mut self, pointer: &Pointer, bytes: Val) -> Pointer {
        let zero = self.spirv.word(0);
        let back = self.spirv.binary(Op::ISub, zero, bytes);
        pointer.advanced(&mut self.spirv, back)
    }
}
