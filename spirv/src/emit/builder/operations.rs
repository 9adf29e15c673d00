//! Scalar operations on the [`Builder`]. They fold constants and identities, so that callers can write the general
//! case and pay only for the one at hand.

use super::{Builder, Prim, Val, id_of, mask};
use rspirv::dr::Operand;
use rspirv::spirv::{Op, Word};

impl Builder {
    pub fn unary(&mut self, op: Op, prim: Prim, operand: Val) -> Val {
        self.scalar(op, prim, vec![operand.into()])
    }

    /// An operation whose result has the type of its first operand.
    pub fn binary(&mut self, op: Op, a: Val, b: Val) -> Val {
        let (all, bits) = (mask(a.prim.bits()), u64::from(a.prim.bits()));
        let folded = match (op, self.known(a), self.known(b)) {
            (Op::IAdd, Some(a), Some(b)) => a.wrapping_add(b),
            (Op::ISub, Some(a), Some(b)) => a.wrapping_sub(b),
            (Op::IMul, Some(a), Some(b)) => a.wrapping_mul(b),
            (Op::BitwiseAnd, Some(a), Some(b)) => a & b,
            (Op::BitwiseOr, Some(a), Some(b)) => a | b,
            (Op::BitwiseXor, Some(a), Some(b)) => a ^ b,
            (Op::ShiftLeftLogical, Some(a), Some(b)) if b < bits => a << b,
            (Op::ShiftRightLogical, Some(a), Some(b)) if b < bits => a >> b,
            (Op::ShiftRightArithmetic, Some(a), Some(b)) if b < bits => {
                ((a << (64 - bits)) as i64 >> (64 - bits + b)) as u64
            }
            (Op::IAdd | Op::BitwiseOr, Some(0), _) => return b,
            (Op::IAdd | Op::ISub | Op::BitwiseOr, _, Some(0)) | (Op::IMul, _, Some(1)) => return a,
            (Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic, _, Some(0)) => return a,
            (Op::BitwiseAnd, _, Some(kept)) if kept == all => return a,
            _ => return self.scalar(op, a.prim, vec![a.into(), b.into()]),
        };
        self.constant(a.prim, folded)
    }

    /// [`Self::binary`] with a constant.
    pub fn with(&mut self, op: Op, a: Val, b: impl Into<u64>) -> Val {
        let b = self.constant(a.prim, b.into());
        self.binary(op, a, b)
    }

    /// The low and the high half of a product, by `UMulExtended` or `SMulExtended`.
    pub fn extended_product(&mut self, op: Op, a: Val, b: Val) -> [Val; 2] {
        let half = id_of(self.ty(a.prim));
        let halves = self.declare(Op::TypeStruct, None, vec![half.clone(), half]);
        let product = self.result(op, halves, vec![a.into(), b.into()]);
        [0, 1].map(|index| self.member(product, a.prim, index))
    }

    pub fn compare(&mut self, op: Op, a: Val, b: Val) -> Val {
        self.scalar(op, Prim::Bool, vec![a.into(), b.into()])
    }

    pub fn compare_with(&mut self, op: Op, a: Val, b: impl Into<u64>) -> Val {
        let b = self.constant(a.prim, b.into());
        self.compare(op, a, b)
    }

    pub fn not(&mut self, condition: Val) -> Val {
        self.unary(Op::LogicalNot, Prim::Bool, condition)
    }

    pub fn select(&mut self, condition: Val, yes: Val, no: Val) -> Val {
        if yes == no { yes } else { self.scalar(Op::Select, yes.prim, vec![condition.into(), yes.into(), no.into()]) }
    }

    /// Zero-extends or truncates an integer or a bool.
    pub fn resize(&mut self, value: Val, prim: Prim) -> Val {
        if value.prim == prim {
            return value;
        }
        if let Some(bits) = self.known(value) {
            return self.constant(prim, bits);
        }
        match (value.prim, prim, self.extended.get(&value.id)) {
            (_, Prim::U32, Some(&original)) => original,
            (Prim::Bool, ..) => {
                let [yes, no] = [1, 0].map(|bits| self.constant(prim, bits));
                self.select(value, yes, no)
            }
            (_, Prim::Bool, _) => {
                let low = self.with(Op::BitwiseAnd, value, 1u32);
                self.compare_with(Op::INotEqual, low, 0u32)
            }
            _ => self.convert(Op::UConvert, value, prim),
        }
    }

    /// Clears what lies above the low `bits` bits.
    pub fn low_bits(&mut self, value: Val, bits: u32) -> Val {
        self.with(Op::BitwiseAnd, value, mask(bits))
    }

    /// Fills a register of type `prim` with the sign of a `bits`-wide integer.
    pub fn sign_extend(&mut self, value: Val, bits: u32, prim: Prim) -> Val {
        let value = self.resize(value, Prim::holding(bits));
        let spare = value.prim.bits() - bits;
        let raised = self.with(Op::ShiftLeftLogical, value, spare);
        let filled = self.with(Op::ShiftRightArithmetic, raised, spare);
        match (filled.prim, prim, self.known(filled)) {
            (Prim::U32, Prim::U64, Some(bits)) => self.constant(prim, bits as i32 as u64),
            (Prim::U32, Prim::U64, None) => self.convert(Op::SConvert, filled, prim),
            _ => self.resize(filled, prim),
        }
    }

    fn convert(&mut self, op: Op, value: Val, prim: Prim) -> Val {
        // A driver that sees a conversion to or from a byte or a short may do the arithmetic around it at that width.
        let value = self.hidden_from(|it| it.narrowed_integers && prim.bits() < 32 && value.prim.bits() >= 32, value);
        let converted = self.unary(op, prim, value);
        if (value.prim, prim) == (Prim::U32, Prim::U64) {
            self.extended.insert(converted.id, value);
        }
        self.hidden_from(|it| it.narrowed_integers && value.prim.bits() < 32 && prim.bits() >= 32, converted)
    }

    /// The same bits as another type of the same width. A half is the low bits of a word.
    pub fn reinterpret(&mut self, value: Val, prim: Prim) -> Val {
        match self.known(value) {
            _ if value.prim == prim => value,
            Some(bits) => self.constant(prim, bits),
            None if prim == Prim::F16 => {
                let pair = self.vector(prim, 2);
                let halves = self.result(Op::Bitcast, pair, vec![value.into()]);
                self.member(halves, prim, 0)
            }
            None if value.prim == Prim::F16 => {
                let zero = self.constant(Prim::F16, 0);
                let halves = self.gather(&[value, zero]);
                self.scalar(Op::Bitcast, prim, vec![id_of(halves)])
            }
            None => self.unary(Op::Bitcast, prim, value),
        }
    }

    /// A vector of these lanes, or the one lane itself.
    pub fn gather(&mut self, lanes: &[Val]) -> Word {
        if let [only] = lanes {
            return only.id;
        }
        let ty = self.vector(lanes[0].prim, lanes.len() as u32);
        self.result(Op::CompositeConstruct, ty, lanes.iter().map(|&lane| lane.into()).collect())
    }

    pub fn member(&mut self, composite: Word, prim: Prim, index: u32) -> Val {
        self.scalar(Op::CompositeExtract, prim, vec![id_of(composite), Operand::LiteralBit32(index)])
    }

    /// The reverse of [`Self::gather`].
    pub fn scatter(&mut self, id: Word, prim: Prim, lanes: u32) -> Vec<Val> {
        if lanes == 1 { vec![Val { id, prim }] } else { (0..lanes).map(|lane| self.member(id, prim, lane)).collect() }
    }

    pub fn join_words(&mut self, low: Val, high: Val) -> Val {
        if self.known(high) == Some(0) {
            return self.resize(low, Prim::U64);
        }
        if self.is_paired(Prim::U64) {
            return self.pair([low, high]);
        }
        let pair = self.gather(&[low, high]);
        let joined = self.scalar(Op::Bitcast, Prim::U64, vec![id_of(pair)]);
        self.extended.insert(joined.id, low);
        joined
    }

    /// The low word, then the high one.
    pub fn split_words(&mut self, value: Val) -> [Val; 2] {
        let high = self.with(Op::ShiftRightLogical, value, 32u32);
        [value, high].map(|part| self.resize(part, Prim::U32))
    }
}
