//! Conversions between pairs and `float`. A device without 64-bit integers has its doubles in software.

use super::Pair;
use crate::emit::builder::{Builder, Prim, Val};
use rspirv::spirv::{GlslStd450Op as Glsl, Op};

const FRACTION_BITS: u32 = 23;
const EXPONENT_BIAS: u32 = 127;

impl Builder {
    /// Rounds once: the top 32 bits are converted, and the last of them tells whether any below were set.
    pub(super) fn float_of_unsigned(&mut self, value: Pair) -> Val {
        let top_bit = self.glsl(Glsl::FindUMsb, &[value[1]]);
        let dropped = self.with(Op::IAdd, top_bit, 1u32);
        let ([kept, _], zero) = (self.pair_shift(Op::ShiftRightLogical, value, dropped), self.word(0));
        let [restored, _] = self.pair_shift(Op::ShiftLeftLogical, [kept, zero], dropped);
        let is_inexact = self.compare(Op::INotEqual, restored, value[0]);
        let sticky = self.resize(is_inexact, Prim::U32);
        let digits = self.binary(Op::BitwiseOr, kept, sticky);
        let rounded = self.unary(Op::ConvertUToF, Prim::F32, digits);
        let (bits, scale) = (self.reinterpret(rounded, Prim::U32), self.with(Op::IMul, dropped, 1u32 << FRACTION_BITS));
        let scaled = self.binary(Op::IAdd, bits, scale);
        self.reinterpret(scaled, Prim::F32)
    }

    pub(super) fn float_of_signed(&mut self, value: Pair) -> Val {
        let (magnitude, sign) = self.magnitude_and_sign(value);
        let magnitude = self.float_of_unsigned(magnitude);
        let (bits, sign) = (self.reinterpret(magnitude, Prim::U32), self.with(Op::BitwiseAnd, sign, 1u32 << 31));
        let signed = self.binary(Op::BitwiseOr, bits, sign);
        self.reinterpret(signed, Prim::F32)
    }

    /// Rounds toward zero. A value that fits neither `long` nor `ulong` gives any bits.
    pub fn pair_of_float(&mut self, value: Val) -> Pair {
        let (bits, zero) = (self.reinterpret(value, Prim::U32), self.word(0));
        let exponent = self.with(Op::ShiftRightLogical, bits, FRACTION_BITS);
        let exponent = self.low_bits(exponent, 8);
        // With the hidden bit on top, a pair holds the value times 2^(63 - its exponent).
        let digits = self.with(Op::ShiftLeftLogical, bits, 31 - FRACTION_BITS);
        let (digits, highest) = (self.with(Op::BitwiseOr, digits, 1u32 << 31), self.word(EXPONENT_BIAS + 63));
        let excess = self.binary(Op::ISub, highest, exponent);
        let whole = self.pair_shift(Op::ShiftRightLogical, [zero, digits], excess);
        let is_below_one = self.compare_with(Op::ULessThan, exponent, EXPONENT_BIAS);
        let (magnitude, sign) = (self.pair_choice(is_below_one, [zero; 2], whole), self.sign_of(bits));
        self.negated_by(sign, magnitude)
    }
}
