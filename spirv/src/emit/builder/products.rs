//! Products of integers that give more than their low bits.

use super::{Builder, Prim, Val};
use rspirv::spirv::{Capability, Op, PackedVectorFormat};

impl Builder {
    /// The high half of the product of two unsigned integers.
    pub fn high_product(&mut self, a: Val, b: Val) -> Val {
        if self.is_paired(a.prim) {
            return self.high_product_of_pairs(a, b);
        }
        self.extended_product(Op::UMulExtended, a, b)[1]
    }

    /// The wrapped product of two `bits`-wide integers, and whether it overflowed.
    pub fn product_with_overflow(&mut self, is_signed: bool, bits: u32, factors: [Val; 2]) -> (Val, Val) {
        let widen = |this: &mut Self, value| match is_signed {
            true => this.sign_extend(value, bits, Prim::U64),
            false => this.resize(value, Prim::U64),
        };
        let [a, b] = factors.map(|factor| widen(self, factor));
        let low = self.binary(Op::IMul, a, b);
        let wrapped = self.low_bits(low, bits);
        let wrapped = self.resize(wrapped, factors[0].prim);
        let widened = widen(self, wrapped);
        let mut lost = self.binary(Op::BitwiseXor, low, widened);
        if bits > 32 {
            let mut high = self.high_product(a, b);
            // Without an overflow, the signed high half repeats the sign of the low one.
            let minus_one = self.constant(Prim::U64, u64::MAX);
            for (signed, other) in [(a, b), (b, a), (low, minus_one)].into_iter().filter(|_| is_signed) {
                let sign = self.with(Op::ShiftRightArithmetic, signed, 63u32);
                let excess = self.binary(Op::BitwiseAnd, sign, other);
                high = self.binary(Op::ISub, high, excess);
            }
            lost = self.binary(Op::BitwiseOr, lost, high);
        }
        (wrapped, self.compare_with(Op::INotEqual, lost, 0u32))
    }

    /// The sum of the products of the bytes of two words.
    pub fn dot_product(&mut self, are_signed: [bool; 2], [a, b]: [Val; 2]) -> Val {
        self.require(Capability::DotProduct);
        self.require(Capability::DotProductInput4x8BitPacked);
        let (op, a, b) = match are_signed {
            [true, true] => (Op::SDot, a, b),
            [false, false] => (Op::UDot, a, b),
            [true, false] => (Op::SUDot, a, b),
            [false, true] => (Op::SUDot, b, a),
        };
        self.scalar(op, Prim::U32, vec![a.into(), b.into(), PackedVectorFormat::PackedVectorFormat4x8Bit.into()])
    }
}
