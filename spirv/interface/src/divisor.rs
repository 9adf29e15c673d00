//! Divisors that are the same for a whole launch. The driver works out the reciprocal of each, and the kernel
//! multiplies by that.
//!
//! The method is that of Granlund and Montgomery, "Division by Invariant Integers using Multiplication", section 4.

use crate::Number;
use serde::{Deserialize, Serialize};

/// How a divisor follows from the launch's numbers. Each step names earlier ones by their index, and the last one gives
/// the divisor, which is unsigned and has 32 or 64 bits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Divisor(pub Vec<Step>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub operation: Operation,
    /// The result is cut to this width.
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    Number(Number),
    Constant(u64),
    /// Truncates, or extends with zeros.
    Resize(usize),
    SignExtend(usize),
    Magnitude(usize),
    Add([usize; 2]),
    Subtract([usize; 2]),
    Multiply([usize; 2]),
    ShiftLeft([usize; 2]),
    ShiftRight([usize; 2]),
    IsEqual([usize; 2]),
    /// Unsigned.
    IsAtMost([usize; 2]),
    /// The condition, and the values for true and for false.
    Select([usize; 3]),
}

/// With `t` the high half of `multiplier` times the dividend `n`, the quotient is `(t + n) >> shift`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reciprocal {
    pub multiplier: u64,
    pub shift: u32,
}

impl Divisor {
    pub fn reciprocal(&self, value_of: impl Fn(Number) -> u64) -> Reciprocal {
        let mut values = Vec::with_capacity(self.0.len());
        for &Step { operation, bits } in &self.0 {
            let unsigned = |step: usize| -> u64 { values[step] };
            let signed = |step: usize| (unsigned(step) << (64 - self.0[step].bits)) as i64 >> (64 - self.0[step].bits);
            let value = match operation {
                Operation::Number(number) => value_of(number),
                Operation::Constant(value) => value,
                Operation::Resize(a) => unsigned(a),
                Operation::SignExtend(a) => signed(a) as u64,
                Operation::Magnitude(a) => signed(a).unsigned_abs(),
                Operation::Add([a, b]) => unsigned(a).wrapping_add(unsigned(b)),
                Operation::Subtract([a, b]) => unsigned(a).wrapping_sub(unsigned(b)),
                Operation::Multiply([a, b]) => unsigned(a).wrapping_mul(unsigned(b)),
                Operation::ShiftLeft([a, b]) => unsigned(a).wrapping_shl(unsigned(b) as u32),
                Operation::ShiftRight([a, b]) => unsigned(a).wrapping_shr(unsigned(b) as u32),
                Operation::IsEqual([a, b]) => (unsigned(a) == unsigned(b)).into(),
                Operation::IsAtMost([a, b]) => (unsigned(a) <= unsigned(b)).into(),
                Operation::Select([condition, yes, no]) => unsigned(if unsigned(condition) != 0 { yes } else { no }),
            };
            values.push(value & u64::MAX >> (64 - bits));
        }
        let last = self.0.len() - 1;
        Reciprocal::of(values[last], self.0[last].bits)
    }
}

impl Reciprocal {
    /// The kernel doesn't use that of 0.
    fn of(divisor: u64, bits: u32) -> Self {
        let divisor = u128::from(divisor.max(1));
        let shift = divisor.next_power_of_two().ilog2();
        Self { multiplier: ((((1 << shift) - divisor) << bits) / divisor + 1) as u64, shift }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reciprocal_gives_the_quotient_at_the_edges() {
        for bits in [32, 64] {
            let most = u64::MAX >> (64 - bits);
            let near_powers = || (0..bits).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
            for divisor in near_powers().chain([7, 100, 641, most]).filter(|&divisor| divisor > 0) {
                let Reciprocal { multiplier, shift } = Reciprocal::of(divisor, bits);
                let last_multiple = most / divisor * divisor;
                for dividend in near_powers().chain([divisor - 1, divisor, last_multiple - 1, last_multiple, most]) {
                    let high = (u128::from(multiplier) * u128::from(dividend)) >> bits;
                    assert_eq!((high + u128::from(dividend)) >> shift, (dividend / divisor).into());
                }
            }
        }
    }

    #[test]
    fn steps_wrap_and_keep_signs_at_their_widths() {
        use Operation::*;
        let steps = [(Number(crate::Number::GlobalSize(0)), 8), (SignExtend(0), 32), (Magnitude(1), 32)];
        let divisor = Divisor(steps.map(|(operation, bits)| Step { operation, bits }).into());
        assert_eq!(divisor.reciprocal(|_| 0x1f9), Reciprocal::of(7, 32));
    }
}
