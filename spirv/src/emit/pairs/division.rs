//! Division of pairs. Division by zero gives any value, and ends.

use super::Pair;
use crate::emit::builder::{Builder, Prim, Val};
use rspirv::spirv::{LoopControl, Op};

impl Builder {
    pub(super) fn signed_quotient(&mut self, dividend: Pair, divisor: Pair) -> Val {
        let [(dividend, above), (divisor, below)] = [dividend, divisor].map(|it| self.magnitude_and_sign(it));
        let [magnitude, _] = self.quotient_and_remainder(dividend, divisor);
        let (sign, magnitude) = (self.on_words(Op::BitwiseXor, above, below), self.split_words(magnitude));
        let quotient = self.negated_by(sign, magnitude);
        self.pair(quotient)
    }

    pub(super) fn quotient_and_remainder(&mut self, dividend: Pair, divisor: Pair) -> [Val; 2] {
        let in_words = |this: &mut Self| {
            [Op::UDiv, Op::UMod].map(|op| {
                let result = this.binary(op, dividend[0], divisor[0]);
                this.resize(result, Prim::U64)
            })
        };
        let high_bits = self.binary(Op::BitwiseOr, dividend[1], divisor[1]);
        if self.known(high_bits) == Some(0) {
            return in_words(self);
        }
        let [dividend, divisor] = [dividend, divisor].map(|words| self.pair(words));
        if let Some(divisor @ 1..) = self.known(divisor) {
            return self.divide_by_constant(dividend, divisor);
        }
        let results = [(); 2].map(|()| self.variable(Prim::U64));
        let are_words = self.compare_with(Op::IEqual, high_bits, 0u32);
        self.begin_if(are_words);
        results.into_iter().zip(in_words(self)).for_each(|(result, value)| self.set(result, value));
        self.begin_else();
        results.into_iter().zip(self.long_division(dividend, divisor)).for_each(|(result, it)| self.set(result, it));
        self.end();
        results.map(|result| self.get(result))
    }

    /// One lap for each bit that the quotient may have.
    fn long_division(&mut self, dividend: Val, divisor: Val) -> [Val; 2] {
        let [above, below] = [dividend, divisor].map(|value| {
            let zeros = self.leading_zeros(value, 64);
            self.resize(zeros, Prim::U32)
        });
        let top_bit = self.binary(Op::ISub, below, above);
        let (aligned, zero) = (self.binary(Op::ShiftLeftLogical, divisor, top_bit), self.constant(Prim::U64, 0));
        let state = [zero, dividend, aligned, top_bit].map(|first| {
            let variable = self.variable(first.prim);
            self.set(variable, first);
            variable
        });

        self.begin_loop(LoopControl::DONT_UNROLL);
        let [quotient, remainder, step, bit] = state.map(|variable| self.get(variable));
        let is_done = self.compare_with(Op::SLessThan, bit, 0u32);
        self.break_if(is_done);
        let doubled = self.with(Op::ShiftLeftLogical, quotient, 1u32);
        let [quotient, remainder] = self.take_once_more(Op::BitwiseOr, [doubled, remainder], step);
        let next = [quotient, remainder, self.with(Op::ShiftRightLogical, step, 1u32), self.with(Op::ISub, bit, 1u32)];
        state.into_iter().zip(next).for_each(|(variable, value)| self.set(variable, value));
        self.end();
        [state[0], state[1]].map(|variable| self.get(variable))
    }

    /// The reciprocal falls short of 2^64 / divisor by at most one, so the estimate falls short by at most one too.
    fn divide_by_constant(&mut self, dividend: Val, divisor: u64) -> [Val; 2] {
        if divisor.is_power_of_two() {
            let quotient = self.with(Op::ShiftRightLogical, dividend, divisor.ilog2());
            return [quotient, self.with(Op::BitwiseAnd, dividend, divisor - 1)];
        }
        let [reciprocal, divisor] = [u64::MAX / divisor, divisor].map(|bits| self.constant(Prim::U64, bits));
        let estimate = self.high_product(dividend, reciprocal);
        let taken = self.binary(Op::IMul, estimate, divisor);
        let left = self.binary(Op::ISub, dividend, taken);
        self.take_once_more(Op::IAdd, [estimate, left], divisor)
    }

    /// Takes `step` from the remainder if it fits, and then counts that in the quotient by means of `count`.
    fn take_once_more(&mut self, count: Op, [quotient, remainder]: [Val; 2], step: Val) -> [Val; 2] {
        let fits = self.compare(Op::UGreaterThanEqual, remainder, step);
        let (more, less) = (self.resize(fits, Prim::U64), self.binary(Op::ISub, remainder, step));
        [self.binary(count, quotient, more), self.select(fits, less, remainder)]
    }

    /// The high half of a 128-bit product. A product of two words has room for two more words.
    fn high_product(&mut self, a: Val, b: Val) -> Val {
        let ([a0, a1], [b0, b1], zero) = (self.split_words(a), self.split_words(b), self.word(0));
        let mut plus = |a, b, words: &[Val]| {
            let product = self.word_product(a, b);
            words.iter().fold(product, |sum, &word| self.pair_sum(Op::IAdd, sum, [word, zero]))
        };
        let [_, lowest] = plus(a0, b0, &[]);
        let [middle, first_carry] = plus(a1, b0, &[lowest]);
        let [_, second_carry] = plus(a0, b1, &[middle]);
        let high = plus(a1, b1, &[first_carry, second_carry]);
        self.pair(high)
    }
}
