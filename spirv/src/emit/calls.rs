//! The calls that are left after inlining: LLVM's intrinsics, those of `kernels/builtins/intrinsics.h`, and printf.

use super::builder::{Builder, Prim, Val, mask};
use super::{Emitter, memory, usage};
use crate::error::{Result, error};
use crate::llvm::{IntPredicate::*, Opcode, Opcode::*, Value};
use crate::symbol;
use rspirv::spirv::{GlslStd450Op as Glsl, Op, Scope};

/// Intrinsics that only inform LLVM.
const HINTS: &[&str] =
    &["assume", "experimental.noalias.scope.decl", "lifetime.end", "lifetime.start", "prefetch", "sideeffect"];

impl<'m> Emitter<'_, 'm> {
    pub(super) fn call(&mut self, call: Value<'m>) -> Result<Vec<Val>> {
        let callee =
            call.callee().ok_or_else(|| error!("inline assembly and indirect calls aren't part of OpenCL C"))?;
        let symbol = callee.name();
        let result = match (symbol::llvm_intrinsic(&symbol), symbol::intrinsic(&symbol)) {
            _ if !callee.is_declaration() => None,
            (Some(name), _) => self.llvm_intrinsic(name, call)?,
            (_, Some(name)) => self.own_intrinsic(name, symbol::split(&symbol).1, call)?,
            _ if symbol == symbol::SAMPLER_LITERAL => {
                let prim = self.lane_scalar(call.ty())?.prim();
                Some(self.lanewise(call, |spirv, [bits]| spirv.resize(bits, prim))?)
            }
            _ if symbol == "printf" => Some(vec![self.printf(call)?]),
            _ => None,
        };
        let name = symbol::source_name(&symbol);
        result.ok_or_else(|| error!("this call of '{name}' isn't part of OpenCL C, or doesn't match the definition"))
    }

    fn own_intrinsic(&mut self, name: &str, parameters: &str, call: Value<'m>) -> Result<Option<Vec<Val>>> {
        if let Some(operation) = name.strip_prefix("image_") {
            return self.image_intrinsic(operation, call).map(Some);
        }
        if let Some(operation) = name.strip_prefix("subgroup_") {
            return self.subgroup_intrinsic(operation, parameters, call);
        }
        let lanes = match name {
            "space_of" => self.lanewise(call, |spirv, [pointer]| memory::generic::space_number(spirv, pointer))?,
            "sampler_bits" => self.lanewise(call, |spirv, [sampler]| spirv.resize(sampler, Prim::U32))?,
            "control" | "report" | "signals" => vec![self.guard_record(call)?],
            "local_pointer" => self.lanewise(call, |spirv, [start]| memory::local_pointer(spirv, start))?,
            "barrier" | "fence" | "near_fence" => {
                let global = usage::fences_global(call.operand(0));
                match name {
                    "barrier" => self.barrier(Scope::Workgroup, global),
                    "fence" => self.fence(global),
                    _ => self.fence_within(Scope::Workgroup, global),
                }
                Vec::new()
            }
            "hardware_fma" => self.fma(call)?,
            "hardware_sqrt" => self.glsl::<1>(Glsl::Sqrt, call)?,
            "hardware_rsqrt" => self.glsl::<1>(Glsl::InverseSqrt, call)?,
            "hardware_sin" => self.glsl::<1>(Glsl::Sin, call)?,
            "hardware_cos" => self.glsl::<1>(Glsl::Cos, call)?,
            "hardware_exp2" => self.glsl::<1>(Glsl::Exp2, call)?,
            "hardware_log2" => self.glsl::<1>(Glsl::Log2, call)?,
            "hardware_min" => self.glsl::<2>(Glsl::NMin, call)?,
            "hardware_max" => self.glsl::<2>(Glsl::NMax, call)?,
            "hardware_mul_hi" => {
                let op = if parameters == "ii" { Op::SMulExtended } else { Op::UMulExtended };
                self.lanewise(call, |spirv, [a, b]| spirv.extended_product(op, a, b)[1])?
            }
            _ => return Ok(self.launch.query(&mut self.spirv, name, call).map(|value| vec![value])),
        };
        Ok(Some(lanes))
    }

    fn llvm_intrinsic(&mut self, name: &str, call: Value<'m>) -> Result<Option<Vec<Val>>> {
        match name {
            _ if HINTS.contains(&name) => return Ok(Some(Vec::new())),
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline" => {
                return self.copy_or_fill(name, call).map(|()| Some(Vec::new()));
            }
            "expect" | "expect.with.probability" => return self.value(call.operand(0)).map(Some),
            _ if call.arguments().is_empty() => return Ok(None),
            _ => {}
        }
        let bits = self.lane_scalar(call.operand(0).ty())?.bits();
        let extreme = |this: &mut Self, predicate, op: Glsl| {
            this.lanewise(call, |spirv, [a, b]| {
                if a.prim != Prim::Bool && bits == a.prim.bits() {
                    return spirv.glsl(op, &[a, b]);
                }
                let first = spirv.integer_comparison(predicate, bits, [a, b]);
                spirv.select(first, a, b)
            })
        };
        let lanes = match name {
            "fmuladd" => self.fma(call),
            "fabs" => self.glsl::<1>(Glsl::FAbs, call),
            "floor" => self.glsl::<1>(Glsl::Floor, call),
            "ceil" => self.glsl::<1>(Glsl::Ceil, call),
            "trunc" => self.glsl::<1>(Glsl::Trunc, call),
            "rint" | "nearbyint" | "roundeven" => self.glsl::<1>(Glsl::RoundEven, call),
            "copysign" => self.lanewise(call, |spirv, operands| copy_sign(spirv, bits, operands)),
            "is.fpclass" => {
                let classes = call.operand(1).bits().expect("the classes are a constant");
                self.lanewise(call, |spirv, [value]| is_in_classes(spirv, value, classes))
            }
            "smin" => extreme(self, LLVMIntSLT, Glsl::SMin),
            "smax" => extreme(self, LLVMIntSGT, Glsl::SMax),
            "umin" => extreme(self, LLVMIntULT, Glsl::UMin),
            "umax" => extreme(self, LLVMIntUGT, Glsl::UMax),
            "abs" => self.lanewise(call, |spirv, [value]| {
                let signed = spirv.sign_extend(value, bits, Prim::holding(bits));
                let magnitude = spirv.glsl(Glsl::SAbs, &[signed]);
                spirv.resize(magnitude, value.prim)
            }),
            "ctpop" => self.lanewise(call, |spirv, [value]| spirv.count_ones(value)),
            "ctlz" => self.lanewise(call, |spirv, [value]| spirv.leading_zeros(value, bits)),
            "cttz" => self.lanewise(call, |spirv, [value]| spirv.trailing_zeros(value, bits)),
            "bitreverse" => self.lanewise(call, |spirv, [value]| spirv.reverse_bits(value, bits)),
            "bswap" => self.lanewise(call, |spirv, [value]| spirv.reverse_bytes(value, bits)),
            "fshl" => self.lanewise(call, |spirv, operands| spirv.funnel_shift(LLVMShl, bits, operands)),
            "fshr" => self.lanewise(call, |spirv, operands| spirv.funnel_shift(LLVMLShr, bits, operands)),
            _ => return self.checked_sum(name, bits, call),
        };
        lanes.map(Some)
    }

    /// Addition and subtraction that saturate, or that report an overflow.
    fn checked_sum(&mut self, name: &str, bits: u32, call: Value<'m>) -> Result<Option<Vec<Val>>> {
        let Some((operation, handling)) = name.split_once('.') else { return Ok(None) };
        let (is_signed, opcode) = match operation {
            "uadd" => (false, LLVMAdd),
            "usub" => (false, LLVMSub),
            "sadd" => (true, LLVMAdd),
            "ssub" => (true, LLVMSub),
            _ => return Ok(None),
        };
        let mut overflows = Vec::new();
        let sums = self.lanewise(call, |spirv, operands| {
            let (sum, overflowed, limit) = sum_with_overflow(spirv, is_signed, opcode, bits, operands);
            if handling == "sat" {
                return spirv.select(overflowed, limit, sum);
            }
            overflows.push(overflowed);
            sum
        })?;
        Ok(Some([sums, overflows].concat()))
    }

    fn glsl<const N: usize>(&mut self, op: Glsl, call: Value<'m>) -> Result<Vec<Val>> {
        self.lanewise::<N>(call, |spirv, operands| spirv.glsl(op, &operands))
    }

    fn fma(&mut self, call: Value<'m>) -> Result<Vec<Val>> {
        let lanes = self.lanewise(call, |spirv, [a, b, c]| {
            let [a, b] = spirv.factors_without_zero([a, b]);
            spirv.glsl(Glsl::Fma, &[a, b, c])
        })?;
        Ok(if call.is_relaxed() { lanes } else { lanes.into_iter().map(|lane| self.spirv.as_written(lane)).collect() })
    }
}

/// The wrapped result, whether it overflowed, and the nearest value that there is if it did.
fn sum_with_overflow(
    spirv: &mut Builder,
    is_signed: bool,
    opcode: Opcode,
    bits: u32,
    [a, b]: [Val; 2],
) -> (Val, Val, Val) {
    let (sum, zero) = (spirv.integer(opcode, bits, [a, b]), spirv.constant(a.prim, 0));
    let adds = opcode == LLVMAdd;
    if !is_signed {
        let overflowed = spirv.integer_comparison(if adds { LLVMIntULT } else { LLVMIntUGT }, bits, [sum, a]);
        return (sum, overflowed, spirv.constant(a.prim, if adds { mask(bits) } else { 0 }));
    }
    // Without an overflow the result falls below `a` exactly where it should.
    let should_fall = spirv.integer_comparison(if adds { LLVMIntSLT } else { LLVMIntSGT }, bits, [b, zero]);
    let fell = spirv.integer_comparison(LLVMIntSLT, bits, [sum, a]);
    let [lowest, highest] = [1 << (bits - 1), mask(bits) >> 1].map(|limit| spirv.constant(a.prim, limit));
    (sum, spirv.compare(Op::LogicalNotEqual, fell, should_fall), spirv.select(should_fall, lowest, highest))
}

fn copy_sign(spirv: &mut Builder, bits: u32, operands: [Val; 2]) -> Val {
    let [magnitude, sign] = operands.map(|it| spirv.reinterpret(it, Prim::holding(bits)));
    let (magnitude, sign) = (spirv.low_bits(magnitude, bits - 1), spirv.with(Op::BitwiseAnd, sign, 1u64 << (bits - 1)));
    let joined = spirv.binary(Op::BitwiseOr, magnitude, sign);
    spirv.reinterpret(joined, operands[0].prim)
}

/// Each of LLVM's classes of floating-point values is one range of bit patterns, but for the NaNs, which have no sign.
fn is_in_classes(spirv: &mut Builder, value: Val, classes: u64) -> Val {
    let (bits, fraction_bits) = match value.prim {
        Prim::F16 => (16, 10),
        Prim::F32 => (32, 23),
        _ => (64, 52),
    };
    let (sign, normal) = (1u64 << (bits - 1), 1u64 << fraction_bits);
    let infinity = sign - normal;
    let pattern = spirv.reinterpret(value, Prim::holding(bits));
    let magnitude = spirv.low_bits(pattern, bits - 1);
    let positive = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
    let negative = positive.clone().map(|range| sign + range.start..sign + range.end).into_iter().rev();
    let nans = [infinity + 1..infinity + normal / 2, infinity + normal / 2..sign].map(|range| (magnitude, range));
    let all = nans.into_iter().chain(negative.chain(positive).map(|range| (pattern, range)));
    let none = spirv.constant(Prim::Bool, 0);
    all.enumerate().filter(|(class, _)| classes >> class & 1 != 0).fold(none, |found, (_, (tested, range))| {
        let offset = spirv.with(Op::ISub, tested, range.start);
        let inside = spirv.compare_with(Op::ULessThan, offset, range.end - range.start);
        spirv.compare(Op::LogicalOr, found, inside)
    })
}
