//! Lowers arithmetic and comparisons, lane by lane.

use super::Emitter;
use super::builder::scalars::{Piece, Scalar};
use super::builder::{Prim, Val};
use crate::error::Result;
use crate::llvm::{FloatPredicate::*, Opcode, Opcode::*, TypeKind, Value};
use rspirv::spirv::Op;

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
            LLVMFNeg => return self.lanewise(operation, |spirv, [a]| spirv.negate(a)),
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
