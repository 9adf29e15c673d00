//! Lowers the calls that are left after inlining, all of which are of intrinsics.

use super::builder::{Builder, Prim, Val, mask};
use super::{Emitter, memory};
use crate::analysis::effects;
use crate::analysis::intrinsics::{FloatOp, HardwareOp, IntegerOp, Intrinsic, Llvm, Sum};
use crate::error::{Result, error};
use crate::llvm::{IntPredicate::*, Opcode, Opcode::*, Value, symbol};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op, Scope};

impl<'m> Emitter<'_, 'm> {
    pub(super) fn call(&mut self, call: Value<'m>) -> Result<Vec<Val>> {
        let callee =
            call.callee().ok_or_else(|| error!("inline assembly and indirect calls aren't part of OpenCL C"))?;
        let result = match Intrinsic::of(call) {
            Some(intrinsic) => self.intrinsic(intrinsic, call)?,
            None => None,
        };
        result.ok_or_else(|| {
            let symbol = callee.name();
            let name = symbol::source_name(&symbol);
            error!("this call of '{name}' isn't part of OpenCL C, or doesn't match the definition")
        })
    }

    /// `None` for one that has no lowering, because it isn't part of OpenCL C or a pass should have replaced it.
    fn intrinsic(&mut self, intrinsic: Intrinsic, call: Value<'m>) -> Result<Option<Vec<Val>>> {
        use Intrinsic::*;
        Ok(Some(match intrinsic {
            Llvm(intrinsic) => return self.llvm_intrinsic(intrinsic, call),
            Hardware(op) => self.hardware_operation(op, call)?,
            Launch(query) => {
                let Some(answer) = self.launch.query(&mut self.spirv, query, call) else { return Ok(None) };
                vec![self.spirv.resize(answer, self.lane_scalar(call.ty())?.prim())]
            }
            Opaque => self.lanewise(call, |spirv, [value]| spirv.hidden_from(|_| true, value))?,
            DotProduct { are_signed } => self.lanewise(call, |spirv, words| spirv.dot_product(are_signed, words))?,
            Image { op, is_raw, is_signed } => self.image_operation(op, is_raw, is_signed, call)?,
            Subgroup(op) => self.subgroup_operation(op, call)?,
            Scan(scan, combiner, number) => vec![self.subgroup_scan(scan, combiner, number, call)?],
            Clock { is_of_device } => self.clock(is_of_device)?,
            Printf => vec![self.printf(call)?],
            Record(_) => vec![self.record_start(call)?],
            SpaceOf => self.lanewise(call, |spirv, [pointer]| memory::generic::space_number(spirv, pointer))?,
            LocalPointer => self.lanewise(call, |spirv, [start]| memory::local_pointer(spirv, start))?,
            SamplerLiteral | SamplerBits => {
                let prim = self.lane_scalar(call.ty())?.prim();
                self.lanewise(call, |spirv, [bits]| spirv.resize(bits, prim))?
            }
            MulHigh { is_signed: true } => {
                self.lanewise(call, |spirv, [a, b]| spirv.extended_product(Op::SMulExtended, a, b)[1])?
            }
            MulHigh { is_signed: false } => self.lanewise(call, |spirv, [a, b]| spirv.high_product(a, b))?,
            Barrier | Fence | GroupFence => {
                let global = effects::fences_global(call.operand(0));
                match intrinsic {
                    Barrier => self.barrier(Scope::Workgroup, global),
                    Fence => self.fence(global),
                    _ => self.fence_within(Scope::Workgroup, global),
                }
                Vec::new()
            }
            Fact(_) | GroupScratch | Witness | Marker(_) => return Ok(None),
        }))
    }

    fn clock(&mut self, is_of_device: bool) -> Result<Vec<Val>> {
        let language = self.target.language.unwrap_or_default();
        let (is_offered, scope) = if is_of_device {
            (language.device_clock, Scope::Device)
        } else {
            (language.subgroup_clock, Scope::Subgroup)
        };
        if !is_offered {
            return Err(error!("the device has no clock of this scope"));
        }
        self.spirv.require(Capability::ShaderClockKHR);
        let (words, scope) = (self.spirv.vector(Prim::U32, 2), self.spirv.word(scope as u32));
        let time = self.spirv.result(Op::ReadClockKHR, words, vec![Operand::IdScope(scope.id)]);
        Ok(self.spirv.scatter(time, Prim::U32, 2))
    }

    fn hardware_operation(&mut self, op: HardwareOp, call: Value<'m>) -> Result<Vec<Val>> {
        match op {
            HardwareOp::MulAdd => self.fma(call, false),
            HardwareOp::Fma => {
                let may_fold = |factor| self.foldable.as_ref().is_some_and(|it| it.contains(call.operand(factor)));
                self.fma(call, may_fold(0) && may_fold(1))
            }
            HardwareOp::Sqrt => self.glsl::<1>(Glsl::Sqrt, call),
            HardwareOp::InverseSqrt => self.glsl::<1>(Glsl::InverseSqrt, call),
            HardwareOp::Sin => self.glsl::<1>(Glsl::Sin, call),
            HardwareOp::Cos => self.glsl::<1>(Glsl::Cos, call),
            HardwareOp::Exp2 => self.glsl::<1>(Glsl::Exp2, call),
            HardwareOp::Log2 => self.glsl::<1>(Glsl::Log2, call),
            HardwareOp::Min => self.lanewise(call, |spirv, operands| spirv.float_extreme(Glsl::NMin, operands)),
            HardwareOp::Max => self.lanewise(call, |spirv, operands| spirv.float_extreme(Glsl::NMax, operands)),
            HardwareOp::Divide => self.lanewise(call, |spirv, operands| spirv.strict_float(Op::FDiv, operands)),
        }
    }

    fn llvm_intrinsic(&mut self, intrinsic: Llvm, call: Value<'m>) -> Result<Option<Vec<Val>>> {
        use {FloatOp::*, IntegerOp::*, Llvm::*};
        match intrinsic {
            Hint => return Ok(Some(Vec::new())),
            Copy { .. } | Fill => return self.copy_or_fill(intrinsic, call).map(|()| Some(Vec::new())),
            Expect => return self.value(call.operand(0)).map(Some),
            Unsupported => return Ok(None),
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
        let lanes = match intrinsic {
            Float(MulAdd) => self.fma(call, false),
            Float(FloatOp::Abs) if self.target.miscompiles.zero_magnitudes && shows_sign_of_zero(call) => self
                .lanewise(call, |spirv, [value]| {
                    let magnitude = magnitude_bits(spirv, value);
                    spirv.reinterpret(magnitude, value.prim)
                }),
            Float(FloatOp::Abs) => self.glsl::<1>(Glsl::FAbs, call),
            Float(Floor) => self.glsl::<1>(Glsl::Floor, call),
            Float(Ceil) => self.glsl::<1>(Glsl::Ceil, call),
            Float(Trunc) => self.glsl::<1>(Glsl::Trunc, call),
            Float(Rint | NearbyInt | RoundEven) => self.glsl::<1>(Glsl::RoundEven, call),
            Float(CopySign) => self.lanewise(call, |spirv, operands| copy_sign(spirv, bits, operands)),
            IsFloatClass => {
                let classes = call.operand(1).bits().expect("the classes are a constant");
                self.lanewise(call, |spirv, [value]| is_in_classes(spirv, value, classes))
            }
            Integer(SignedMin) => extreme(self, LLVMIntSLT, Glsl::SMin),
            Integer(SignedMax) => extreme(self, LLVMIntSGT, Glsl::SMax),
            Integer(UnsignedMin) => extreme(self, LLVMIntULT, Glsl::UMin),
            Integer(UnsignedMax) => extreme(self, LLVMIntUGT, Glsl::UMax),
            Integer(IntegerOp::Abs) => self.lanewise(call, |spirv, [value]| {
                let signed = spirv.sign_extend(value, bits, Prim::holding(bits));
                let magnitude = spirv.glsl(Glsl::SAbs, &[signed]);
                spirv.resize(magnitude, value.prim)
            }),
            Integer(CountOnes) => self.lanewise(call, |spirv, [value]| spirv.count_ones(value)),
            Integer(LeadingZeros) => self.lanewise(call, |spirv, [value]| spirv.leading_zeros(value, bits)),
            Integer(TrailingZeros) => self.lanewise(call, |spirv, [value]| spirv.trailing_zeros(value, bits)),
            Integer(ReverseBits) => self.lanewise(call, |spirv, [value]| spirv.reverse_bits(value, bits)),
            Integer(ReverseBytes) => self.lanewise(call, |spirv, [value]| spirv.reverse_bytes(value, bits)),
            Integer(FunnelLeft) => self.lanewise(call, |spirv, operands| spirv.funnel_shift(LLVMShl, bits, operands)),
            Integer(FunnelRight) => self.lanewise(call, |spirv, operands| spirv.funnel_shift(LLVMLShr, bits, operands)),
            Saturating(sum) | WithOverflow(sum) => self.checked_sum(sum, intrinsic == Saturating(sum), bits, call),
            ProductWithOverflow { is_signed } => {
                let mut overflows = Vec::new();
                let products = self.lanewise(call, |spirv, operands| {
                    let (product, overflowed) = spirv.product_with_overflow(is_signed, bits, operands);
                    overflows.push(overflowed);
                    product
                });
                products.map(|products| [products, overflows].concat())
            }
            Order { is_signed } => {
                let result = self.lane_scalar(call.ty())?;
                self.lanewise(call, |spirv, [a, b]| {
                    let below = if is_signed { LLVMIntSLT } else { LLVMIntULT };
                    let [is_above, is_below] = [[b, a], [a, b]].map(|pair| spirv.integer_comparison(below, bits, pair));
                    let [minus_one, zero, one] =
                        [mask(result.bits()), 0, 1].map(|it| spirv.constant(result.prim(), it));
                    let otherwise = spirv.select(is_above, one, zero);
                    spirv.select(is_below, minus_one, otherwise)
                })
            }
            _ => return Ok(None),
        };
        lanes.map(Some)
    }

    /// Addition and subtraction that saturate, or that report an overflow.
    fn checked_sum(&mut self, sum: Sum, saturates: bool, bits: u32, call: Value<'m>) -> Result<Vec<Val>> {
        let is_signed = matches!(sum, Sum::SignedAdd | Sum::SignedSub);
        let opcode = if matches!(sum, Sum::SignedAdd | Sum::UnsignedAdd) { LLVMAdd } else { LLVMSub };
        let mut overflows = Vec::new();
        let sums = self.lanewise(call, |spirv, operands| {
            let (sum, overflowed, limit) = sum_with_overflow(spirv, is_signed, opcode, bits, operands);
            if saturates {
                return spirv.select(overflowed, limit, sum);
            }
            overflows.push(overflowed);
            sum
        })?;
        Ok([sums, overflows].concat())
    }

    fn glsl<const N: usize>(&mut self, op: Glsl, call: Value<'m>) -> Result<Vec<Val>> {
        self.lanewise::<N>(call, |spirv, operands| spirv.glsl(op, &operands))
    }

    /// `hides_factor` is for one that must round once, and whose factors the Vulkan driver may both come to know.
    fn fma(&mut self, call: Value<'m>, hides_factor: bool) -> Result<Vec<Val>> {
        let lanes = self.lanewise(call, |spirv, [a, b, c]| {
            let [a, b] = spirv.plain_factors([a, b]);
            let operands = if hides_factor { spirv.with_hidden_factor([a, b, c]) } else { [a, b, c] };
            spirv.glsl(Glsl::Fma, &operands)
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
    let (magnitude, sign) = (magnitude_bits(spirv, operands[0]), spirv.reinterpret(operands[1], Prim::holding(bits)));
    let sign = spirv.with(Op::BitwiseAnd, sign, 1u64 << (bits - 1));
    let joined = spirv.binary(Op::BitwiseOr, magnitude, sign);
    spirv.reinterpret(joined, operands[0].prim)
}

fn magnitude_bits(spirv: &mut Builder, float: Val) -> Val {
    let pattern = spirv.reinterpret(float, Prim::holding(float.prim.bits()));
    spirv.low_bits(pattern, float.prim.bits() - 1)
}

/// Whether it matters which zero an instruction gives. To a comparison they are equal.
fn shows_sign_of_zero(instruction: Value) -> bool {
    !instruction.is_relaxed() && !instruction.users().into_iter().all(|user| user.is(LLVMFCmp))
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
