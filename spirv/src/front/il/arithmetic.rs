//! Arithmetic, comparisons and conversions.

use super::mangle::Argument;
use super::types::{BOOL, INT, Ty};
use super::{Instruction, Reader, Val};
use crate::error::{Result, error};
use rspirv::spirv::{Decoration, Op, Op::*};

/// The IR's instruction, where one with the same two operands means the same.
fn equivalent(op: Op) -> Option<&'static str> {
    Some(match op {
        IAdd => "add",
        ISub => "sub",
        IMul => "mul",
        UDiv => "udiv",
        SDiv => "sdiv",
        UMod => "urem",
        SRem => "srem",
        FAdd => "fadd",
        FSub => "fsub",
        FMul => "fmul",
        FDiv => "fdiv",
        BitwiseAnd | LogicalAnd => "and",
        BitwiseOr | LogicalOr => "or",
        BitwiseXor => "xor",
        IEqual | LogicalEqual | PtrEqual => "icmp eq",
        INotEqual | LogicalNotEqual | PtrNotEqual => "icmp ne",
        ULessThan => "icmp ult",
        ULessThanEqual => "icmp ule",
        UGreaterThan => "icmp ugt",
        UGreaterThanEqual => "icmp uge",
        SLessThan => "icmp slt",
        SLessThanEqual => "icmp sle",
        SGreaterThan => "icmp sgt",
        SGreaterThanEqual => "icmp sge",
        FOrdEqual => "fcmp oeq",
        FOrdNotEqual | LessOrGreater => "fcmp one",
        FOrdLessThan => "fcmp olt",
        FOrdLessThanEqual => "fcmp ole",
        FOrdGreaterThan => "fcmp ogt",
        FOrdGreaterThanEqual => "fcmp oge",
        FUnordEqual => "fcmp ueq",
        FUnordNotEqual => "fcmp une",
        FUnordLessThan => "fcmp ult",
        FUnordLessThanEqual => "fcmp ule",
        FUnordGreaterThan => "fcmp ugt",
        FUnordGreaterThanEqual => "fcmp uge",
        Ordered => "fcmp ord",
        Unordered => "fcmp uno",
        _ => return None,
    })
}

/// The suffix of a built-in's name for a rounding mode.
pub fn rounding(mode: u32) -> Result<&'static str> {
    ["_rte", "_rtz", "_rtp", "_rtn"]
        .get(mode as usize)
        .copied()
        .ok_or_else(|| error!("there is no rounding mode {mode}"))
}

impl Reader<'_> {
    /// `None` for any other kind of instruction.
    pub(super) fn arithmetic(&mut self, it: Instruction, ty: &Ty) -> Result<Option<Val>> {
        let operand = |this: &mut Self, index| this.operand(it, index);
        let pair = |this: &mut Self| Ok::<_, crate::error::Error>((operand(this, 0)?, operand(this, 1)?));
        if let Some(name) = equivalent(it.op) {
            let (a, b) = pair(self)?;
            return Ok(Some(self.binary(name, &a, &b)));
        }
        Ok(Some(match it.op {
            SNegate | Not | LogicalNot => {
                let value = operand(self, 0)?;
                self.binary("sub", &ty.constant(if it.op == SNegate { 0 } else { u64::MAX }), &value)
            }
            FNegate => {
                let value = operand(self, 0)?;
                self.emit(ty, format!("fneg {value}"))
            }
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                let (value, count) = pair(self)?;
                let count = self.resize(count, ty, false);
                let right = if it.op == ShiftRightLogical { "lshr" } else { "ashr" };
                self.binary(if it.op == ShiftLeftLogical { "shl" } else { right }, &value, &count)
            }
            FRem | FMod | SMod => {
                let (a, b) = pair(self)?;
                self.remainder(it.op, a, b)
            }
            Select => {
                let (condition, yes, no) = (operand(self, 0)?, operand(self, 1)?, operand(self, 2)?);
                self.select(&condition, &yes, &no)
            }
            VectorTimesScalar => {
                let (vector, scalar) = pair(self)?;
                let spread = self.gather(ty, vec![scalar; ty.lanes() as usize]);
                self.binary("fmul", &vector, &spread)
            }
            Dot => {
                let (a, b) = pair(self)?;
                let products = self.binary("fmul", &a, &b);
                self.across("fadd", &products)
            }
            Any | All => {
                let lanes = operand(self, 0)?;
                self.across(if it.op == Any { "or" } else { "and" }, &lanes)
            }
            IsNan | IsInf | IsFinite | IsNormal | SignBitSet => {
                let value = operand(self, 0)?;
                let name = format!("{:?}", it.op).to_lowercase();
                let result = if ty.lanes() == 1 { INT } else { ty.of(Ty::Int(value.ty.bits())) };
                let answer = self.built_in(name.trim_end_matches("set"), &result, [Argument::signed(value)]);
                self.is_nonzero(&answer)
            }
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                let (a, b) = pair(self)?;
                let halves = self.with_high_half(it.op, a, b);
                self.gather(ty, halves)
            }
            BitCount | BitReverse | BitFieldInsert | BitFieldSExtract | BitFieldUExtract => {
                self.bit_operation(it, ty)?
            }
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(it, ty)?,
            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert | SatConvertSToU
            | SatConvertUToS => self.convert(it, ty)?,
            _ => return Ok(None),
        }))
    }

    pub(super) fn binary(&mut self, name: &str, a: &Val, b: &Val) -> Val {
        let (ty, flags) = match name.contains("cmp") {
            true => (a.ty.of(BOOL), ""),
            false => (a.ty.clone(), if a.ty.is_float() { self.body.float_flags } else { "" }),
        };
        self.emit(&ty, format!("{name} {flags} {a}, {}", b.text))
    }

    fn select(&mut self, condition: &Val, yes: &Val, no: &Val) -> Val {
        self.emit(&yes.ty, format!("select {condition}, {yes}, {no}"))
    }

    pub(super) fn is_nonzero(&mut self, value: &Val) -> Val {
        self.binary("icmp ne", value, &value.ty.zero())
    }

    /// Combines a vector's lanes.
    fn across(&mut self, name: &str, vector: &Val) -> Val {
        self.lanes(vector).into_iter().reduce(|a, b| self.binary(name, &a, &b)).expect("a value has a lane")
    }

    /// Changes the width of an integer's lanes.
    pub(super) fn resize(&mut self, value: Val, to: &Ty, is_signed: bool) -> Val {
        let cast = match value.ty.bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less if is_signed => "sext",
            std::cmp::Ordering::Less => "zext",
        };
        self.emit(to, format!("{cast} {value} to {to}"))
    }

    /// A modulus has the sign of the divisor, where a remainder has that of the dividend.
    fn remainder(&mut self, op: Op, a: Val, b: Val) -> Val {
        let (remainder, [less, differs, add]) = match op {
            SMod => (self.binary("srem", &a, &b), ["icmp slt", "icmp ne", "add"]),
            _ => {
                let arguments = [a.clone(), b.clone()].map(Argument::signed);
                (self.built_in("fmod", &a.ty, arguments), ["fcmp olt", "fcmp one", "fadd"])
            }
        };
        if op == FRem {
            return remainder;
        }
        let [ours, theirs] = [&remainder, &b].map(|value| self.binary(less, value, &a.ty.zero()));
        let (is_opposed, is_left) =
            (self.binary("xor", &ours, &theirs), self.binary(differs, &remainder, &a.ty.zero()));
        let (must_move, moved) = (self.binary("and", &is_opposed, &is_left), self.binary(add, &remainder, &b));
        self.select(&must_move, &moved, &remainder)
    }

    fn with_high_half(&mut self, op: Op, a: Val, b: Val) -> [Val; 2] {
        if matches!(op, UMulExtended | SMulExtended) {
            let arguments = [a.clone(), b.clone()].map(|value| Argument::number(value, op == SMulExtended));
            return [self.binary("mul", &a, &b), self.built_in("mul_hi", &a.ty, arguments)];
        }
        let low = self.binary(if op == IAddCarry { "add" } else { "sub" }, &a, &b);
        let has_wrapped = self.binary(if op == IAddCarry { "icmp ult" } else { "icmp ugt" }, &low, &a);
        [low, self.resize(has_wrapped, &a.ty, false)]
    }

    fn bit_operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let (name, wide) = match it.op {
            BitCount => ("popcount", 1),
            BitReverse => ("bit_reverse", 1),
            BitFieldInsert => ("bitfield_insert", 2),
            BitFieldSExtract => ("bitfield_extract_signed", 1),
            _ => ("bitfield_extract_unsigned", 1),
        };
        let base = self.operand(it, 0)?.ty;
        let operands = self.operands(it.operands)?.into_iter().enumerate();
        let operands =
            operands.map(|(index, value)| if index < wide { value } else { self.resize(value, &INT, false) });
        let arguments: Vec<_> = operands.map(Argument::unsigned).collect();
        let result = self.built_in(name, &base, arguments);
        Ok(self.resize(result, ty, false))
    }

    fn integer_dot(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let (is_signed, accumulates) = (!matches!(it.op, UDot | UDotAccSat), !matches!(it.op, SDot | UDot | SUDot));
        let mut factor = |index, is_signed| -> Result<Val> {
            let value = self.operand(it, index)?;
            let vector = if value.ty == INT { self.cast(value, &Ty::Int(8).times(4)) } else { value };
            let wide = vector.ty.of(ty.clone());
            Ok(self.resize(vector, &wide, is_signed))
        };
        let (a, b) = (factor(0, is_signed)?, factor(1, matches!(it.op, SDot | SDotAccSat))?);
        let products = self.binary("mul", &a, &b);
        let sum = self.across("add", &products);
        if !accumulates {
            return Ok(sum);
        }
        let arguments = [sum, self.operand(it, 2)?].map(|value| Argument::number(value, is_signed));
        Ok(self.built_in("add_sat", ty, arguments))
    }

    fn convert(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let value = self.operand(it, 0)?;
        let from_signed = matches!(it.op, ConvertSToF | SConvert | SatConvertSToU);
        let to_signed = matches!(it.op, ConvertFToS | SConvert | SatConvertUToS);
        let saturates =
            matches!(it.op, SatConvertSToU | SatConvertUToS) || self.has(it.result, Decoration::SaturatedConversion);
        let mode = self.decoration(it.result, Decoration::FPRoundingMode).map(rounding).transpose()?;
        if saturates || mode.is_some() {
            let to = ty.name(to_signed).ok_or_else(|| error!("{ty} isn't a type of OpenCL C"))?;
            let name = format!("convert_{to}{}{}", if saturates { "_sat" } else { "" }, mode.unwrap_or_default());
            return Ok(self.built_in(&name, ty, [Argument::number(value, from_signed)]));
        }
        let cast = match it.op {
            ConvertFToU => "fptoui",
            ConvertFToS => "fptosi",
            ConvertSToF => "sitofp",
            ConvertUToF => "uitofp",
            FConvert if value.ty.bits() < ty.bits() => "fpext",
            FConvert if value.ty.bits() > ty.bits() => "fptrunc",
            _ => return Ok(self.resize(value, ty, from_signed)),
        };
        Ok(self.emit(ty, format!("{cast} {value} to {ty}")))
    }
}
