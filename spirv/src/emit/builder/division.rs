//! Integer division. That of 64 bits is done here where the device lacks it, or its driver gets it wrong.

use super::{Builder, Prim, Val};
use rspirv::spirv::{GlslStd450Op, Op};

/// Vulkan's float arithmetic loses under 6 parts in 2^23 on the way to an estimate of a quotient. With this factor the
/// estimate is never too high, and is less than one part in 2^19 too low.
const FROM_BELOW: f32 = 1.0 - 1.0 / (1 << 20) as f32;

impl Builder {
    /// `op` is `UDiv`, `UMod` or `SDiv`.
    pub fn divide(&mut self, op: Op, dividend: Val, divisor: Val) -> Val {
        if dividend.prim == Prim::U64 && self.has_fault(|it| it.wide_division) && !self.is_paired(Prim::U64) {
            return match op {
                Op::SDiv => self.quotient_of_magnitudes(dividend, divisor),
                _ => self.quotient_and_remainder(dividend, divisor)[usize::from(op == Op::UMod)],
            };
        }
        if let Some(divisor) = self.known(divisor).filter(|it| op != Op::SDiv && it.is_power_of_two()) {
            return self.divide_by_constant(dividend, divisor)[usize::from(op == Op::UMod)];
        }
        // A 64-bit division is `wide_division`'s to mend.
        let dividend = self.hidden_from(|it| it.narrowed_integers && dividend.prim != Prim::U64, dividend);
        self.binary(op, dividend, divisor)
    }

    fn quotient_of_magnitudes(&mut self, dividend: Val, divisor: Val) -> Val {
        let [above, below] = [dividend, divisor].map(|value| match self.known(value) {
            Some(bits) => self.constant(Prim::U64, (bits as i64).unsigned_abs()),
            None => self.glsl(GlslStd450Op::SAbs, &[value]),
        });
        let [magnitude, _] = self.quotient_and_remainder(above, below);
        // The driver may know the signs and drop these steps. It would then see a shift, and a lowest bit in the
        // remainder.
        let is_shift = self.known(below).is_some_and(u64::is_power_of_two);
        let magnitude = self.hidden_from(|it| it.lowest_bits && is_shift, magnitude);
        let signs = self.binary(Op::BitwiseXor, dividend, divisor);
        let sign = self.with(Op::ShiftRightArithmetic, signs, 63u32);
        let flipped = self.binary(Op::BitwiseXor, magnitude, sign);
        self.binary(Op::ISub, flipped, sign)
    }

    /// Divides unsigned 64-bit integers. Division by zero gives any value, but always terminates.
    pub fn quotient_and_remainder(&mut self, dividend: Val, divisor: Val) -> [Val; 2] {
        let [above, below] = [dividend, divisor].map(|value| self.split_words(value));
        let in_words = |this: &mut Self| {
            [Op::UDiv, Op::UMod].map(|op| {
                let result = this.divide(op, above[0], below[0]);
                this.resize(result, Prim::U64)
            })
        };
        let high_bits = self.binary(Op::BitwiseOr, above[1], below[1]);
        if self.known(high_bits) == Some(0) {
            return in_words(self);
        }
        if let Some(divisor @ 1..) = self.known(divisor) {
            return self.divide_by_constant(dividend, divisor);
        }
        let results = [(); 2].map(|()| self.variable(Prim::U64));
        let are_words = self.compare_with(Op::IEqual, high_bits, 0u32);
        self.begin_if(are_words);
        results.into_iter().zip(in_words(self)).for_each(|(result, value)| self.set(result, value));
        self.begin_else();
        let in_full = if self.is_paired(Prim::U64) { Self::long_division } else { Self::divide_by_estimates };
        results.into_iter().zip(in_full(self, dividend, divisor)).for_each(|(result, it)| self.set(result, it));
        self.end();
        results.map(|result| self.get(result))
    }

    /// Each estimate gives 19 more bits of the quotient, so after four it falls short by at most one.
    fn divide_by_estimates(&mut self, dividend: Val, divisor: Val) -> [Val; 2] {
        let nearly_one = self.constant(Prim::F32, FROM_BELOW.to_bits().into());
        let below = self.unary(Op::ConvertUToF, Prim::F32, divisor);
        let inverse = self.binary(Op::FDiv, nearly_one, below);
        let estimated = (0..4).fold([self.constant(Prim::U64, 0), dividend], |[quotient, remainder], _| {
            let above = self.unary(Op::ConvertUToF, Prim::F32, remainder);
            let estimate = self.binary(Op::FMul, above, inverse);
            let more = self.unary(Op::ConvertFToU, Prim::U64, estimate);
            let taken = self.binary(Op::IMul, more, divisor);
            [self.binary(Op::IAdd, quotient, more), self.binary(Op::ISub, remainder, taken)]
        });
        self.take_once_more(Op::IAdd, estimated, divisor)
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

    /// Subtracts `step` from the remainder if it fits, and then adds one to the quotient with the operation `count`.
    pub fn take_once_more(&mut self, count: Op, [quotient, remainder]: [Val; 2], step: Val) -> [Val; 2] {
        let fits = self.compare(Op::UGreaterThanEqual, remainder, step);
        let (more, less) = (self.resize(fits, Prim::U64), self.binary(Op::ISub, remainder, step));
        [self.binary(count, quotient, more), self.select(fits, less, remainder)]
    }
}
