//! Conversions between types.

use super::Emitter;
use super::builder::scalars::Scalar;
use super::builder::{Builder, Prim, Val};
use super::memory::generic;
use crate::error::Result;
use crate::llvm::{Opcode, Opcode::*, TypeKind, Value};
use rspirv::spirv::Op;

impl<'m> Emitter<'_, 'm> {
    pub(super) fn cast(&mut self, cast: Value<'m>, opcode: Opcode) -> Result<Vec<Val>> {
        let source = cast.operand(0);
        let is_wide = [source, cast].iter().any(|value| matches!(value.ty().kind(), TypeKind::Integer(65..)));
        if opcode == LLVMBitCast || (is_wide && matches!(opcode, LLVMTrunc | LLVMZExt)) {
            let (values, from, to) = (self.value(source)?, self.scalars(source.ty())?, self.scalars(cast.ty())?);
            let pieces = self.spirv.pieces_of(&values, &from);
            return Ok(self.spirv.scalars_of(&pieces, &to));
        }
        let (from, to) = (self.lane_scalar(source.ty())?, self.lane_scalar(cast.ty())?);
        self.lanewise(cast, |spirv, [value]| convert(spirv, opcode, value, from, to))
    }
}

fn convert(spirv: &mut Builder, opcode: Opcode, value: Val, from: Scalar, to: Scalar) -> Val {
    // Halves are converted by way of `float`, whose conversions drivers get right most often. A float holds every half,
    // and every integer up to a half's overflow, so going by way of one rounds no more.
    match (from, to) {
        (Scalar::Half, Scalar::Integer(_) | Scalar::Double) => {
            let float = convert(spirv, LLVMFPExt, value, from, Scalar::Float);
            return convert(spirv, opcode, float, Scalar::Float, to);
        }
        (Scalar::Integer(_), Scalar::Half) => {
            let float = convert(spirv, opcode, value, from, Scalar::Float);
            return convert(spirv, LLVMFPTrunc, float, Scalar::Float, to);
        }
        _ => {}
    }
    let (register, target) = (Prim::holding(from.bits()), Prim::holding(to.bits()));
    let integer = match (opcode, from, to) {
        (LLVMAddrSpaceCast, Scalar::Pointer(from, bits), Scalar::Pointer(to, _)) => {
            return generic::cast(spirv, value, from, to, bits);
        }
        (LLVMFPTrunc, _, Scalar::Half) => {
            let half = as_written(spirv, Op::FConvert, Prim::F16, value);
            return spirv.hidden_from(|it| it.half_round_trips, half);
        }
        (LLVMFPTrunc | LLVMFPExt, ..) => return as_written(spirv, Op::FConvert, to.prim(), value),
        (LLVMUIToFP, ..) => {
            let value = spirv.resize(value, register);
            return as_written(spirv, Op::ConvertUToF, to.prim(), value);
        }
        (LLVMSIToFP, ..) => {
            let value = spirv.sign_extend(value, from.bits(), register);
            return as_written(spirv, Op::ConvertSToF, to.prim(), value);
        }
        (LLVMFPToUI | LLVMFPToSI, Scalar::Float, Scalar::Integer(33..))
            if spirv.has_fault(|it| it.float_to_long) && spirv.known(value).is_none() =>
        {
            let [low, high] = spirv.pair_of_float(value);
            spirv.join_words(low, high)
        }
        (LLVMFPToUI, ..) => as_written(spirv, Op::ConvertFToU, target, value),
        (LLVMFPToSI, ..) => as_written(spirv, Op::ConvertFToS, target, value),
        (LLVMSExt, ..) => spirv.sign_extend(value, from.bits(), target),
        _ if from.bits() <= to.bits() => return spirv.resize(value, to.prim()),
        _ => value,
    };
    let resized = spirv.resize(integer, to.prim());
    if resized.prim == Prim::Bool { resized } else { spirv.low_bits(resized, to.bits()) }
}

/// A conversion that rounds. Without `NoContraction`, Mesa removes a conversion that is followed by its inverse.
fn as_written(spirv: &mut Builder, op: Op, to: Prim, value: Val) -> Val {
    let converted = spirv.unary(op, to, value);
    // A conversion of an emulated 64-bit integer is several instructions, so there is none to decorate.
    if spirv.is_paired(to) || spirv.is_paired(value.prim) { converted } else { spirv.as_written(converted) }
}
