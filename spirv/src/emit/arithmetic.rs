//! Arithmetic and comparisons.

use super::Emitter;
use super::builder::{Builder, Prim, Val};
use super::scalars::{Piece, Scalar};
use crate::error::Result;
use crate::llvm::{FloatPredicate::*, IntPredicate, IntPredicate::*, Opcode, Opcode::*, TypeKind, Value};
use rspirv::spirv::{Decoration, Op};

impl Builder {
    /// Float arithmetic as IEEE 754 has it. lavapipe simplifies any operation on a constant +0, which loses signs and
    /// NaNs, so those take another form.
    fn strict_float(&mut self, op: Op, [a, b]: [Val; 2]) -> Val {
        let is_sum = matches!(op, Op::FAdd | Op::FSub);
        let [a, b] = if is_sum { [a, b] } else { self.factors_without_zero([a, b]) };
        let result = self.binary(op, a, b);
        let result = self.as_written(result);
        let zero = self.constant(a.prim, 0);
        if !is_sum || (a != zero && (op, b) != (Op::FAdd, zero)) {
            return result;
        }
        let is_zero = self.compare(Op::FOrdEqual, result, zero);
        self.select(is_zero, zero, result)
    }

    /// Operands with the same product and quotient. If one is a constant +0, both are negated.
    pub fn factors_without_zero(&mut self, factors: [Val; 2]) -> [Val; 2] {
        if !factors.iter().any(|&factor| self.known(factor) == Some(0)) {
            return factors;
        }
        factors.map(|factor| match self.known(factor) {
            Some(bits) => self.constant(factor.prim, bits ^ 1 << (factor.prim.bits() - 1)),
            None => self.unary(Op::FNegate, factor.prim, factor),
        })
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
            // Division by zero gives any bits, and those above the type's would spoil a lane packed beside this one.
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

impl<'m> Emitter<'_, 'm> {
    pub(super) fn integer_arithmetic(&mut self, operation: Value<'m>, opcode: Opcode) -> Result<Vec<Val>> {
        if let Some(limbs) = self.wide_bit_moves(operation, opcode)? {
            return Ok(limbs);
        }
        let bits = self.lane_scalar(operation.ty())?.bits();
        self.lanewise(operation, |spirv, operands| spirv.integer(opcode, bits, operands))
    }

    /// LLVM packs aggregates into integers of several registers, and takes them apart with these operations.
    fn wide_bit_moves(&mut self, operation: Value<'m>, opcode: Opcode) -> Result<Option<Vec<Val>>> {
        let TypeKind::Integer(width @ 65..) = operation.ty().kind() else { return Ok(None) };
        if let LLVMAnd | LLVMOr | LLVMXor = opcode {
            return self.lanewise(operation, |spirv, pair| spirv.integer(opcode, pair[0].prim.bits(), pair)).map(Some);
        }
        let (LLVMShl | LLVMLShr, Some(count)) = (opcode, operation.operand(1).limb(0)) else { return Ok(None) };
        let count = count.min(width.into()) as u32;
        let moved: Vec<_> = (0..count).step_by(64).map(|low| (count - low).min(64)).collect();
        let (scalars, limbs) = (self.scalars(operation.ty())?, self.value(operation.operand(0))?);
        let mut pieces = self.spirv.pieces_of(&limbs, &scalars);
        if opcode == LLVMShl {
            let zeros = moved.iter().map(|&bits| Piece { value: self.spirv.constant(Prim::holding(bits), 0), bits });
            pieces.splice(0..0, zeros);
        } else {
            let widths = moved.iter().copied().chain(scalars.iter().map(|scalar| scalar.bits()));
            pieces = self.spirv.recut(&pieces, widths).split_off(moved.len());
        }
        Ok(Some(self.spirv.scalars_of(&pieces, &scalars)))
    }

    pub(super) fn float_arithmetic(&mut self, operation: Value<'m>, opcode: Opcode) -> Result<Vec<Val>> {
        self.lane_scalar(operation.ty())?;
        let op = match opcode {
            LLVMFNeg => return self.lanewise(operation, |spirv, [a]| spirv.unary(Op::FNegate, a.prim, a)),
            LLVMFAdd => Op::FAdd,
            LLVMFSub => Op::FSub,
            LLVMFMul => Op::FMul,
            _ => Op::FDiv,
        };
        let is_relaxed = operation.is_relaxed();
        self.lanewise(
            operation,
            |spirv, [a, b]| {
                if is_relaxed { spirv.binary(op, a, b) } else { spirv.strict_float(op, [a, b]) }
            },
        )
    }

    pub(super) fn compare_integers(&mut self, comparison: Value<'m>) -> Result<Vec<Val>> {
        let bits = match self.lane_scalar(comparison.operand(0).ty())? {
            pointer @ Scalar::Pointer(..) => pointer.prim().bits(),
            integer => integer.bits(),
        };
        self.lanewise(comparison, |spirv, operands| {
            spirv.integer_comparison(comparison.int_predicate(), bits, operands)
        })
    }

    pub(super) fn compare_floats(&mut self, comparison: Value<'m>) -> Result<Vec<Val>> {
        self.lane_scalar(comparison.operand(0).ty())?;
        let predicate = comparison.float_predicate();
        self.lanewise(comparison, |spirv, [a, b]| {
            let op = match predicate {
                LLVMRealOEQ => Op::FOrdEqual,
                LLVMRealOGT => Op::FOrdGreaterThan,
                LLVMRealOGE => Op::FOrdGreaterThanEqual,
                LLVMRealOLT => Op::FOrdLessThan,
                LLVMRealOLE => Op::FOrdLessThanEqual,
                LLVMRealONE => Op::FOrdNotEqual,
                LLVMRealUEQ => Op::FUnordEqual,
                LLVMRealUGT => Op::FUnordGreaterThan,
                LLVMRealUGE => Op::FUnordGreaterThanEqual,
                LLVMRealULT => Op::FUnordLessThan,
                LLVMRealULE => Op::FUnordLessThanEqual,
                LLVMRealUNE => Op::FUnordNotEqual,
                LLVMRealPredicateFalse => return spirv.constant(Prim::Bool, 0),
                LLVMRealPredicateTrue => return spirv.constant(Prim::Bool, 1),
                LLVMRealORD | LLVMRealUNO => {
                    let [a, b] = [a, b].map(|it| spirv.unary(Op::IsNan, Prim::Bool, it));
                    let unordered = spirv.compare(Op::LogicalOr, a, b);
                    return if predicate == LLVMRealUNO { unordered } else { spirv.not(unordered) };
                }
            };
            spirv.compare(op, a, b)
        })
    }
}
