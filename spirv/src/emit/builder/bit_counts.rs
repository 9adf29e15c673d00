//! Counting and moving the bits of an integer of any width, with Vulkan's 32-bit instructions.

use super::scalars::Piece;
use super::{Builder, Prim, Val};
use crate::llvm::Opcode;
use rspirv::spirv::{GlslStd450Op, Op};

impl Builder {
    /// The words of an integer's register, low one first.
    fn words(&mut self, value: Val) -> Vec<Val> {
        if value.prim == Prim::U64 { self.split_words(value).into() } else { vec![self.resize(value, Prim::U32)] }
    }

    pub fn count_ones(&mut self, value: Val) -> Val {
        let zero = self.word(0);
        let count = self.words(value).into_iter().fold(zero, |sum, word| {
            let word = self.hidden_from(|it| it.narrowed_integers, word);
            let ones = self.unary(Op::BitCount, Prim::U32, word);
            self.binary(Op::IAdd, sum, ones)
        });
        self.resize(count, value.prim)
    }

    pub fn leading_zeros(&mut self, value: Val, bits: u32) -> Val {
        // The search gives -1 for a word of zeros, and OR leaves that as it is.
        let highest = self.search_words(value, GlslStd450Op::FindUMsb, GlslStd450Op::SMax);
        let top = self.word(bits - 1);
        let count = self.binary(Op::ISub, top, highest);
        self.resize(count, value.prim)
    }

    pub fn trailing_zeros(&mut self, value: Val, bits: u32) -> Val {
        let (lowest, all) = (self.search_words(value, GlslStd450Op::FindILsb, GlslStd450Op::UMin), self.word(bits));
        let count = self.glsl(GlslStd450Op::UMin, &[lowest, all]);
        self.resize(count, value.prim)
    }

    /// The position of the bit that `search` finds in a word and `best` picks among words, or -1.
    fn search_words(&mut self, value: Val, search: GlslStd450Op, best: GlslStd450Op) -> Val {
        let found: Vec<_> = self.words(value).into_iter().map(|word| self.glsl(search, &[word])).collect();
        let [low, high] = found[..] else { return found[0] };
        let high = self.with(Op::BitwiseOr, high, 32u32);
        self.glsl(best, &[low, high])
    }

    pub fn reverse_bits(&mut self, value: Val, bits: u32) -> Val {
        let reversed: Vec<_> =
            self.words(value).into_iter().map(|it| self.unary(Op::BitReverse, Prim::U32, it)).collect();
        let all = if let [low, high] = reversed[..] { self.join_words(high, low) } else { reversed[0] };
        let kept = self.with(Op::ShiftRightLogical, all, all.prim.bits() - bits);
        self.resize(kept, value.prim)
    }

    pub fn reverse_bytes(&mut self, value: Val, bits: u32) -> Val {
        let mut bytes = self.recut(&[Piece { value, bits }], (0..bits / 8).map(|_| 8));
        bytes.reverse();
        self.recut(&bytes, [bits])[0].value
    }

    /// Shifts the pair `high:low` and keeps the half that the bits move toward.
    pub fn funnel_shift(&mut self, direction: Opcode, bits: u32, [high, low, count]: [Val; 3]) -> Val {
        let count = if bits.is_power_of_two() {
            self.with(Op::BitwiseAnd, count, bits - 1)
        } else {
            self.with(Op::UMod, count, bits)
        };
        let (kept, other, toward, away) = match direction {
            Opcode::LLVMShl => (high, low, Op::ShiftLeftLogical, Op::ShiftRightLogical),
            _ => (low, high, Op::ShiftRightLogical, Op::ShiftLeftLogical),
        };
        let width = self.constant(count.prim, bits.into());
        let rest = self.binary(Op::ISub, width, count);
        let incoming = match self.known(count) {
            Some(0) => return kept,
            Some(_) => self.binary(away, other, rest),
            // Drivers know this form of a rotation.
            None if high == low && bits.is_power_of_two() => {
                let rest = self.with(Op::BitwiseAnd, rest, bits - 1);
                self.binary(away, other, rest)
            }
            // A shift by the whole width is undefined, so it takes two steps.
            None => {
                let (first, rest) = (self.with(away, other, 1u32), self.with(Op::ISub, rest, 1u32));
                self.binary(away, first, rest)
            }
        };
        let staying = self.binary(toward, kept, count);
        let result = self.binary(Op::BitwiseOr, staying, incoming);
        self.low_bits(result, bits)
    }
}
