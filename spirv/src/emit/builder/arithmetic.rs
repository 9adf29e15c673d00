//! LLVM's arithmetic and comparisons on one scalar, with the results that LLVM defines.

use super::{Builder, Prim, Val};
use crate::llvm::{IntPredicate, IntPredicate::*, Opcode, Opcode::*};
use rspirv::spirv::{Decoration, Op};

impl Builder {
    /// Float arithmetic as IEEE 754 has it. lavapipe simplifies any operation on a constant +0, which loses signs and
    /// NaNs, so those take another form.
    pub fn strict_float(&mut self, op: Op, [a, b]: [Val; 2]) -> Val {
        let is_sum = matches!(op, Op::FAdd | Op::FSub);
        let [a, b] = if is_sum { [a, b] } else { self.plain_factors([a, b]) };
        let result = self.binary(op, a, b);
        let result = self.as_written(result);
        let zero = self.constant(a.prim, 0);
        if !is_sum || (a != zero && (op, b) != (Op::FAdd, zero)) {
            return result;
        }
        let is_zero = self.compare(Op::FOrdEqual, result, zero);
        self.select(is_zero, zero, result)
    }

    pub fn negate(&mut self, float: Val) -> Val {
        if let Some(bits) = self.known(float) {
            return self.constant(float.prim, bits ^ 1 << (float.prim.bits() - 1));
        }
        let negation = self.unary(Op::FNegate, float.prim, float);
        self.negated.insert(negation.id, float);
        negation
    }

    /// Operands with the same product and quotient, of which neither is a constant +0. A negation moves into a constant,
    /// since NVIDIA spends an instruction on it.
    pub fn plain_factors(&mut self, factors: [Val; 2]) -> [Val; 2] {
        let factors = match factors.map(|it| (self.known(it).is_some(), self.negated.get(&it.id).copied())) {
            [(true, _), (_, Some(original))] => [self.negate(factors[0]), original],
            [(_, Some(original)), (true, _)] => [original, self.negate(factors[1])],
            _ => factors,
        };
        if factors.iter().any(|&it| self.known(it) == Some(0)) { factors.map(|it| self.negate(it)) } else { factors }
    }

    /// An LLVM operation on two `bits`-wide integers.
    pub fn integer(&mut self, opcode: Opcode, bits: u32, [a, b]: [Val; 2]) -> Val {
        if a.prim == Prim::Bool {
            return match opcode {
                LLVMAnd | LLVMMul => self.compare(Op::LogicalAnd, a, b),
                LLVMOr => self.compare(Op::LogicalOr, a, b),
                LLVMXor | LLVMAdd | LLVMSub => self.compare(Op::LogicalNotEqual, a, b),
                LLVMURem | LLVMSRem => self.constant(Prim::Bool, 0),
                // The only defined divisor is one, and the only defined shift is by none.
                _ => a,
            };
        }
        let signed = |builder: &mut Self, value: Val| builder.sign_extend(value, bits, value.prim);
        let result = match opcode {
            LLVMAnd => return self.binary(Op::BitwiseAnd, a, b),
            LLVMOr => return self.binary(Op::BitwiseOr, a, b),
            LLVMXor => return self.binary(Op::BitwiseXor, a, b),
            LLVMLShr => return self.binary(Op::ShiftRightLogical, a, b),
            // Division by zero gives any bits. Those above the type's width are cleared, or they could spoil another
            // lane.
            LLVMUDiv => self.divide(Op::UDiv, a, b),
            LLVMURem => self.divide(Op::UMod, a, b),
            LLVMAdd => self.binary(Op::IAdd, a, b),
            LLVMSub => self.binary(Op::ISub, a, b),
            LLVMMul => self.binary(Op::IMul, a, b),
            LLVMShl => self.binary(Op::ShiftLeftLogical, a, b),
            LLVMAShr => {
                let a = signed(self, a);
                self.binary(Op::ShiftRightArithmetic, a, b)
            }
            LLVMSDiv | LLVMSRem => {
                let (a, b) = (signed(self, a), signed(self, b));
                let quotient = self.divide(Op::SDiv, a, b);
                if opcode == LLVMSDiv {
                    quotient
                } else {
                    // Vulkan leaves OpSRem undefined for a negative operand.
                    let whole = self.binary(Op::IMul, quotient, b);
                    let (remainder, is_parity) = (self.binary(Op::ISub, a, whole), self.known(b) == Some(2));
                    self.hidden_from(|it| it.lowest_bits && is_parity, remainder)
                }
            }
            _ => panic!("{opcode:?} is no integer operation"),
        };
        self.low_bits(result, bits)
    }

    pub fn integer_comparison(&mut self, predicate: IntPredicate, bits: u32, operands: [Val; 2]) -> Val {
        let (op, is_signed) = match predicate {
            LLVMIntEQ => (Op::IEqual, false),
            LLVMIntNE => (Op::INotEqual, false),
            LLVMIntUGT => (Op::UGreaterThan, false),
            LLVMIntUGE => (Op::UGreaterThanEqual, false),
            LLVMIntULT => (Op::ULessThan, false),
            LLVMIntULE => (Op::ULessThanEqual, false),
            LLVMIntSGT => (Op::SGreaterThan, true),
            LLVMIntSGE => (Op::SGreaterThanEqual, true),
            LLVMIntSLT => (Op::SLessThan, true),
            LLVMIntSLE => (Op::SLessThanEqual, true),
        };
        let prim = Prim::holding(bits);
        let [a, b] =
            operands.map(|it| if is_signed { self.sign_extend(it, bits, prim) } else { self.resize(it, prim) });
        self.compare(op, a, b)
    }

    /// Keeps the Vulkan driver from fusing or reordering the operation that made this value.
    pub fn as_written(&mut self, value: Val) -> Val {
        self.decorate(value.id, Decoration::NoContraction, None);
        value
    }
}
