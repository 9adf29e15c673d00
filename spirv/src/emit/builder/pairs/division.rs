//! The parts of division that are particular to pairs. Division by zero gives any value, but always terminates.

use super::Pair;
use crate::emit::builder::{Builder, Prim, Val};
use rspirv::spirv::{LoopControl, Op};

impl Builder {
    pub(super) fn signed_quotient(&mut self, dividend: Pair, divisor: Pair) -> Val {
        let [(dividend, above), (divisor, below)] = [dividend, divisor].map(|it| self.magnitude_and_sign(it));
        let [dividend, divisor] = [dividend, divisor].map(|words| self.pair(words));
        let [magnitude, _] = self.quotient_and_remainder(dividend, divisor);
        let (sign, magnitude) = (self.on_words(Op::BitwiseXor, above, below), self.split_words(magnitude));
        let quotient = self.negated_by(sign, magnitude);
        self.pair(quotient)
    }

    /// Shifts and subtracts, with one iteration for each bit that the quotient may have.
    pub fn long_division(&mut self, dividend: Val, divisor: Val) -> [Val; 2] {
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

    /// The high half of a 128-bit product. A product of two words has room for two more words.
    pub fn high_product_of_pairs(&mut self, a: Val, b: Val) -> Val {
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
