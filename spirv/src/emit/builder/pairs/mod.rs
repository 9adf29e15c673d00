//! 64-bit integers as pairs of words, for devices without `shaderInt64`.
//!
//! The rest of the compiler goes on asking the [`Builder`] for 64-bit operations. Here such a value is an id that no
//! instruction defines, and that stands for its two words. A word that is known to be zero costs nothing.

mod division;
mod floats;

use super::{Builder, Prim, Val};
use rspirv::dr::Operand;
use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};
use std::collections::HashMap;

/// The low word, then the high one.
type Pair = [Val; 2];

#[derive(Default)]
pub struct Pairs {
    words: HashMap<Word, Pair>,
    /// Equal pairs get one id, as equal constants must.
    ids: HashMap<[Word; 2], Word>,
}

impl Builder {
    pub fn is_paired(&self, prim: Prim) -> bool {
        prim == Prim::U64 && self.pairs.is_some()
    }

    pub(super) fn pair(&mut self, words: Pair) -> Val {
        let fresh = self.id();
        let pairs = self.pairs.as_mut().expect("64-bit integers are pairs");
        let id = *pairs.ids.entry(words.map(|word| word.id)).or_insert(fresh);
        pairs.words.insert(id, words);
        if let [Some(low), Some(high)] = words.map(|word| self.known(word)) {
            self.constants.insert(id, high << 32 | low);
        }
        Val { id, prim: Prim::U64 }
    }

    pub(super) fn words_of(&self, id: Word) -> Option<Pair> {
        self.pairs.as_ref()?.words.get(&id).copied()
    }

    /// Does what an instruction with a 64-bit result or operand would. `None` leaves the instruction as it is.
    pub(super) fn on_pairs(&mut self, op: Op, prim: Prim, operands: &[Operand]) -> Option<Val> {
        self.pairs.as_ref()?;
        let id = |index: usize| operands.get(index)?.id_ref_any();
        let plain = |index, prim| Some(Val { id: id(index)?, prim });
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| self.words_of(id(index)?));
        if prim != Prim::U64 && [a, b, c, d] == [None; 4] {
            return None;
        }
        let words = match op {
            Op::IAdd | Op::ISub => self.pair_sum(op, a?, b?),
            Op::IMul => self.pair_product(a?, b?),
            Op::UDiv => return Some(self.quotient_and_remainder(plain(0, prim)?, plain(1, prim)?)[0]),
            Op::UMod => return Some(self.quotient_and_remainder(plain(0, prim)?, plain(1, prim)?)[1]),
            Op::SDiv => return Some(self.signed_quotient(a?, b?)),
            Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => {
                let (a, b) = (a?, b?);
                [0, 1].map(|half| self.on_words(op, a[half], b[half]))
            }
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                let count = b.map(|[low, _]| low).or(plain(1, Prim::U32))?;
                let Some(a) = a else { return Some(self.binary(op, plain(0, prim)?, count)) };
                self.pair_shift(op, a, count)
            }
            Op::Select => self.pair_choice(plain(0, Prim::Bool)?, b?, c?),
            Op::UConvert if prim != Prim::U64 => return Some(self.resize(a?[0], prim)),
            Op::UConvert => [plain(0, Prim::U32)?, self.word(0)],
            Op::SConvert => [plain(0, Prim::U32)?, self.sign_of(plain(0, Prim::U32)?)],
            Op::ConvertUToF if prim == Prim::F32 => return Some(self.float_of_unsigned(a?)),
            Op::ConvertSToF if prim == Prim::F32 => return Some(self.float_of_signed(a?)),
            Op::ConvertFToU | Op::ConvertFToS => self.pair_of_float(plain(0, Prim::F32)?),
            Op::ExtInst => match operands[1] {
                Operand::LiteralExtInstInteger(number) => self.pair_function(Glsl::from_u32(number)?, c?, d)?,
                _ => return None,
            },
            _ => return self.pair_comparison(op, a?, b?),
        };
        Some(self.pair(words))
    }

    /// [`Self::binary`], which also folds the operations that have a zero operand.
    fn on_words(&mut self, op: Op, a: Val, b: Val) -> Val {
        match (op, self.known(a), self.known(b)) {
            (Op::IMul | Op::BitwiseAnd, _, Some(0)) | (Op::BitwiseXor, Some(0), _) => b,
            (Op::IMul | Op::BitwiseAnd, Some(0), _) | (Op::BitwiseXor, _, Some(0)) => a,
            (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, Some(0), _) => a,
            _ => self.binary(op, a, b),
        }
    }

    /// All ones for a negative word, and otherwise zero.
    fn sign_of(&mut self, word: Val) -> Val {
        self.with(Op::ShiftRightArithmetic, word, 31u32)
    }

    fn negated_by(&mut self, sign: Val, value: Pair) -> Pair {
        let flipped = value.map(|word| self.on_words(Op::BitwiseXor, word, sign));
        let Some(sign) = self.known(sign) else { return self.pair_sum(Op::ISub, flipped, [sign; 2]) };
        // An addition of whole 64-bit values folds where the value is a constant.
        let flipped = self.pair(flipped);
        let negated = self.with(Op::IAdd, flipped, sign & 1);
        self.split_words(negated)
    }

    /// The magnitude, and the sign as [`Self::sign_of`] gives it.
    fn magnitude_and_sign(&mut self, value: Pair) -> (Pair, Val) {
        let sign = self.sign_of(value[1]);
        (self.negated_by(sign, value), sign)
    }

    fn pair_choice(&mut self, condition: Val, yes: Pair, no: Pair) -> Pair {
        [0, 1].map(|half| self.select(condition, yes[half], no[half]))
    }

    fn pair_sum(&mut self, op: Op, a: Pair, b: Pair) -> Pair {
        let [low, high] = [0, 1].map(|half| self.binary(op, a[half], b[half]));
        if self.known(b[0]) == Some(0) || (op == Op::IAdd && self.known(a[0]) == Some(0)) {
            return [low, high];
        }
        let carries = self.compare(Op::ULessThan, if op == Op::IAdd { low } else { a[0] }, b[0]);
        let carry = self.resize(carries, Prim::U32);
        [low, self.binary(op, high, carry)]
    }

    fn pair_product(&mut self, a: Pair, b: Pair) -> Pair {
        let [low, mut high] = self.word_product(a[0], b[0]);
        for (a, b) in [(a[0], b[1]), (a[1], b[0])] {
            let crossed = self.on_words(Op::IMul, a, b);
            high = self.binary(Op::IAdd, high, crossed);
        }
        [low, high]
    }

    fn word_product(&mut self, a: Val, b: Val) -> Pair {
        let zero = self.word(0);
        match (self.known(a), self.known(b)) {
            (Some(0), _) | (_, Some(0)) => [zero; 2],
            (_, Some(factor)) if factor.is_power_of_two() => {
                let count = self.word(factor.ilog2());
                self.pair_shift(Op::ShiftLeftLogical, [a, zero], count)
            }
            _ => self.extended_product(Op::UMulExtended, a, b),
        }
    }

    /// The count is taken modulo 64.
    fn pair_shift(&mut self, op: Op, [low, high]: Pair, count: Val) -> Pair {
        let is_left = op == Op::ShiftLeftLogical;
        // Bits cross from the trailing word into the leading one.
        let (trailing, leading, toward, away) = match is_left {
            true => (low, high, op, Op::ShiftRightLogical),
            false => (high, low, Op::ShiftRightLogical, Op::ShiftLeftLogical),
        };
        let ordered = |trailing, leading| if is_left { [trailing, leading] } else { [leading, trailing] };
        let (within, is_far) = (self.with(Op::BitwiseAnd, count, 31u32), self.known(count).map(|it| it & 32 != 0));
        let moved = self.on_words(op, trailing, within);
        let far = |this: &mut Self| {
            ordered(if op == Op::ShiftRightArithmetic { this.sign_of(high) } else { this.word(0) }, moved)
        };
        let (crossing, rest) = match self.known(within) {
            _ if is_far == Some(true) => return far(self),
            Some(0) => return [low, high],
            Some(within) => (trailing, self.word(32 - within as u32)),
            // A shift by a whole word is undefined, so it takes two steps.
            None => {
                let one = self.word(1);
                (self.on_words(away, trailing, one), self.with(Op::BitwiseXor, within, 31u32))
            }
        };
        let (staying, crossed) = (self.on_words(toward, leading, within), self.on_words(away, crossing, rest));
        let near = ordered(moved, self.binary(Op::BitwiseOr, staying, crossed));
        if is_far.is_some() {
            return near;
        }
        let whole_word = self.with(Op::BitwiseAnd, count, 32u32);
        let (is_far, far) = (self.compare_with(Op::INotEqual, whole_word, 0u32), far(self));
        self.pair_choice(is_far, far, near)
    }

    fn pair_comparison(&mut self, op: Op, a: Pair, b: Pair) -> Option<Val> {
        let unsigned = match op {
            Op::IEqual | Op::INotEqual => op,
            Op::ULessThan | Op::SLessThan => Op::ULessThan,
            Op::ULessThanEqual | Op::SLessThanEqual => Op::ULessThanEqual,
            Op::UGreaterThan | Op::SGreaterThan => Op::UGreaterThan,
            Op::UGreaterThanEqual | Op::SGreaterThanEqual => Op::UGreaterThanEqual,
            _ => return None,
        };
        let by_low = self.compare(unsigned, a[0], b[0]);
        if a[1] == b[1] {
            return Some(by_low);
        }
        let by_high = self.compare(op, a[1], b[1]);
        Some(match op {
            Op::IEqual => self.compare(Op::LogicalAnd, by_low, by_high),
            Op::INotEqual => self.compare(Op::LogicalOr, by_low, by_high),
            _ => {
                let is_tie = self.compare(Op::IEqual, a[1], b[1]);
                self.select(is_tie, by_low, by_high)
            }
        })
    }

    fn pair_function(&mut self, function: Glsl, a: Pair, b: Option<Pair>) -> Option<Pair> {
        let prefers_first = match function {
            Glsl::SAbs => return Some(self.magnitude_and_sign(a).0),
            Glsl::UMin => Op::ULessThan,
            Glsl::SMin => Op::SLessThan,
            Glsl::UMax => Op::UGreaterThan,
            Glsl::SMax => Op::SGreaterThan,
            _ => return None,
        };
        let is_first = self.pair_comparison(prefers_first, a, b?)?;
        Some(self.pair_choice(is_first, a, b?))
    }
}
