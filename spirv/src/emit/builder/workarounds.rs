//! Avoids the [`Miscompiles`] of the device's Vulkan driver.
//!
//! Most of those faults start from something that the driver's optimiser has found out about a value. So they are
//! avoided by mixing in an opaque zero: a number from the launch that is always 0, which the driver can't know.

use super::{Builder, Prim, Val};
use crate::llvm::{Opcode, TypeKind, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op, Scope, Word};
use std::collections::HashMap;
use vulcl_interface::Miscompiles;

pub struct Workarounds {
    faults: Miscompiles,
    /// Two different opaque zeros, for OR and for XOR, so that the driver can't cancel one against the other.
    zeros: [Val; 2],
    /// A zero that the driver takes to differ between work-items.
    divergent_zero: Option<Val>,
    shapes: HashMap<Word, (Shape, Prim)>,
}

/// What the driver's optimiser can tell about a value from how it was made.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Some of another value's bits, moved up by so many places in all, and in the last step.
    Shifted { total: i32, last: i32 },
    /// A single bit of another value.
    Bit,
    /// A sum or difference of 64 bits.
    Sum,
    /// One of two integers of 64 bits.
    Choice,
    /// A float that isn't negative.
    Magnitude,
    /// A float with some other bound.
    Bounded,
}

use Shape::*;

impl Builder {
    /// Turns the workarounds on. `dimensions` is the launch's number of dimensions, whose high bits give the zeros.
    pub fn work_around(&mut self, faults: Miscompiles, dimensions: Val) {
        // The driver knows the top 8 bits, so it may still do a hidden 64-bit operation in 32 bits, and in no fewer.
        let zeros = [8u32, 9].map(|count| self.with(Op::ShiftRightLogical, dimensions, count));
        let divergent_zero = faults.unmasked_loads.then(|| {
            self.require(Capability::GroupNonUniform);
            let scope = Operand::IdScope(self.word(Scope::Subgroup as u32).id);
            let is_elected = self.scalar(Op::GroupNonUniformElect, Prim::Bool, vec![scope]);
            self.select(is_elected, zeros[0], zeros[1])
        });
        self.workarounds = Some(Workarounds { faults, zeros, divergent_zero, shapes: HashMap::new() });
    }

    /// What to add to the address of a load, so that the driver makes it only for the work-items that reach it.
    pub fn load_offset(&self) -> Option<Val> {
        self.workarounds.as_ref()?.divergent_zero.filter(|_| !self.open.is_empty())
    }

    pub fn has_fault(&self, fault: impl Fn(Miscompiles) -> bool) -> bool {
        self.workarounds.as_ref().is_some_and(|it| fault(it.faults))
    }

    /// Gives the same number. If the driver has the fault, it can no longer tell anything about the number's low bits.
    pub fn hidden_from(&mut self, fault: impl Fn(Miscompiles) -> bool, number: Val) -> Val {
        if !self.has_fault(fault) {
            return number;
        }
        // XOR would cancel where a value is hidden twice, and OR would leave a constant's ones known.
        self.mix(if self.known(number).is_some() { Op::BitwiseXor } else { Op::BitwiseOr }, number)
    }

    fn mix(&mut self, op: Op, number: Val) -> Val {
        let Some(Workarounds { zeros, .. }) = self.workarounds else { return number };
        let zero = zeros[usize::from(op == Op::BitwiseXor)];
        let register = Prim::holding(number.prim.bits());
        let (bits, zero) = (self.reinterpret(number, register), self.resize(zero, register));
        let mixed = self.binary(op, bits, zero);
        self.reinterpret(mixed, number.prim)
    }

    /// `op` is `NMin` or `NMax`.
    pub fn float_extreme(&mut self, op: Glsl, operands: [Val; 2]) -> Val {
        let operands = operands.map(|operand| {
            let is_negative_zero = self.known(operand) == Some(1 << (operand.prim.bits() - 1));
            self.hidden_from(|it| it.zero_extremes && is_negative_zero, operand)
        });
        self.glsl(op, &operands)
    }

    /// The operands of a fused multiply-add whose product the driver can't work out, and so can't round by itself.
    pub fn with_hidden_factor(&mut self, [a, b, addend]: [Val; 3]) -> [Val; 3] {
        // Three constants are folded rightly, and doubles never reach the pass that is at fault.
        let is_safe = self.known(addend).is_some() || addend.prim == Prim::F64;
        // A constant costs least to hide, since that is done once for all work-items and iterations.
        let [hidden, other] = if self.known(b).is_some() { [b, a] } else { [a, b] };
        [self.hidden_from(|it| it.constant_factors && !is_safe, hidden), other, addend]
    }

    /// Hides the operand, if any, by which the driver would know an operation as a pattern that it gets wrong.
    pub(super) fn break_patterns(&mut self, op: Op, prim: Prim, operands: &mut [Operand]) {
        let (Some(Workarounds { faults, shapes, .. }), [.., a, b]) = (&self.workarounds, &*operands) else { return };
        let Some(ids) = a.id_ref_any().zip(b.id_ref_any()).map(<[Word; 2]>::from) else { return };
        let (function, first) = (function_of(operands), operands.len() - 2);
        let compares_floats = (Op::FOrdEqual as u32..=Op::FUnordGreaterThanEqual as u32).contains(&(op as u32))
            || matches!(function, Some(Glsl::NMin | Glsl::NMax));
        // Given the shape of one operand, tells which of the two to hide.
        let culprit = |own: usize, other: usize| {
            let [given, constant] = [own, other].map(|index| self.constants.get(&ids[index]).copied());
            if matches!((op, given, constant), (Op::BitwiseAnd, _, Some(1)) | (Op::Select, Some(0), Some(1))) {
                return faults.lowest_bits.then_some((other, prim));
            }
            let &(shape, prim) = shapes.get(&ids[own])?;
            let is_positive = |bits| (1..1 << (prim.bits() - 1)).contains(&bits);
            let (is_at_fault, index) = match (op, shape, constant) {
                (Op::BitwiseOr | Op::BitwiseXor | Op::IAdd, Shifted { total, last }, _) if total == 8 || last == 8 => {
                    let is_swap =
                        matches!(shapes.get(&ids[other])?.0, Shifted { total: down, .. } if down == total - 16);
                    (faults.byte_swaps && is_swap, own)
                }
                // `x - (x >> 1 << 1)` is the lowest bit of `x`.
                (Op::ISub, Shifted { total: 0, last: 1 }, _) => (faults.lowest_bits, own),
                (Op::Select, Sum, Some(0 | u64::MAX)) => (faults.saturation, other),
                (Op::IAdd | Op::ISub, Choice, _) => (faults.saturation, own),
                (_, Magnitude, Some(bits)) if is_positive(bits) => return None,
                (_, Magnitude | Bounded, Some(_)) => (faults.nan_comparisons && compares_floats, other),
                _ => return None,
            };
            is_at_fault.then_some((index, prim))
        };
        if let Some((index, prim)) = culprit(0, 1).or_else(|| culprit(1, 0)) {
            let culprit = Val { id: ids[index], prim };
            // The driver would reassociate two ORs, and so see the pattern again.
            let hidden = if op == Op::BitwiseOr {
                self.mix(Op::BitwiseXor, culprit)
            } else {
                self.hidden_from(|_| true, culprit)
            };
            operands[first + index] = hidden.into();
        }
    }

    /// Remembers the shape of an operation's result, for [`Self::break_patterns`]. Tells whether the result is a single
    /// bit in the lowest place.
    pub(super) fn note_shape(&mut self, result: Val, op: Op, operands: &[Operand]) -> bool {
        let Some(Workarounds { shapes, .. }) = &mut self.workarounds else { return false };
        let ids = || operands.iter().filter_map(Operand::id_ref_any);
        let given = ids().find_map(|id| shapes.get(&id)).map(|&(shape, _)| shape);
        let constant = ids().filter_map(|id| self.constants.get(&id).copied()).next_back();
        // A shift whose result isn't used may have any count.
        let is_shift = matches!(op, Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic);
        let constant = constant.filter(|&count| !is_shift || count < 64);
        let before = if let Some(Shifted { total, .. }) = given { total } else { 0 };
        let moved = |last: i32| Shifted { total: before + last, last };
        let shape = match (op, function_of(operands), constant, given) {
            (Op::ShiftRightLogical | Op::ShiftRightArithmetic | Op::SDiv, _, Some(_), Some(Bit)) => return true,
            (Op::BitwiseAnd, _, Some(mask), _) if mask.is_power_of_two() => Bit,
            (Op::ShiftLeftLogical, _, Some(count), _) if count + 1 == result.prim.bits().into() => Bit,
            (Op::ShiftLeftLogical, _, Some(count), _) => moved(count as i32),
            (Op::ShiftRightLogical | Op::ShiftRightArithmetic, _, Some(count), _) => moved(-(count as i32)),
            (Op::IMul, _, Some(factor), _) if factor.is_power_of_two() => moved(factor.ilog2() as i32),
            (Op::SDiv, _, Some(divisor), _) if divisor.is_power_of_two() => moved(-(divisor.ilog2() as i32)),
            (Op::BitwiseAnd | Op::UConvert | Op::SConvert, _, _, Some(same @ (Shifted { .. } | Bit))) => same,
            (Op::IAdd | Op::ISub, ..) if result.prim == Prim::U64 => Sum,
            (Op::Select, ..) | (_, Some(Glsl::UMin | Glsl::UMax), ..) if result.prim == Prim::U64 => Choice,
            (_, Some(Glsl::FAbs | Glsl::Exp2), ..) | (Op::FConvert | Op::Select, _, _, Some(Magnitude)) => Magnitude,
            (_, Some(Glsl::Sin | Glsl::Cos), ..) => Bounded,
            (Op::FNegate | Op::FConvert | Op::Select, _, _, Some(Magnitude | Bounded)) => Bounded,
            _ => return false,
        };
        shapes.insert(result.id, (shape, result.prim));
        false
    }

    /// Hides a limit that is an input of a phi. The driver may otherwise make a select of the phi, and see a sum that
    /// saturates.
    pub fn phi_input(&mut self, phi: Value, input: Val) -> Val {
        let is_sum = |it: Value| it.is(Opcode::LLVMAdd) || it.is(Opcode::LLVMSub);
        // A loop's counter doesn't saturate, and its start must stay known.
        let may_saturate = || phi.operands().any(|it| is_sum(it) && it.operands().all(|term| term != phi));
        let is_limit =
            phi.ty().lane().kind() == TypeKind::Integer(64) && matches!(self.known(input), Some(0 | u64::MAX));
        self.hidden_from(|it| it.saturation && is_limit && may_saturate(), input)
    }

    /// Gives a loop without an exit one that is never taken. To be called at the start of the loop's body.
    pub fn open_endless_loop(&mut self) {
        let needed = self.workarounds.as_ref().filter(|it| it.faults.endless_loops);
        if let Some(&Workarounds { zeros: [zero, _], .. }) = needed {
            let never = self.compare_with(Op::INotEqual, zero, 0u32);
            self.break_if(never);
        }
    }
}

/// The function that an instruction of the GLSL.std.450 set names.
fn function_of(operands: &[Operand]) -> Option<Glsl> {
    if let Some(&Operand::LiteralExtInstInteger(number)) = operands.get(1) { Glsl::from_u32(number) } else { None }
}
