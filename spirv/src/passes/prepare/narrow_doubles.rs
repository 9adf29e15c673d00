//! Does in floats what a program does in doubles, where the result is the same for all operands. A literal without
//! its `f`, as in `y = 0.5 * x`, is the usual cause.
//!
//! It works on scalars, before the library is linked. The doubles stay, for the passes to drop if nothing else uses
//! them. Where a device flushes subnormal floats, it may do so in a conversion as in any other operation; but no
//! subnormal constant is made, since the double that it stood for was never flushed.

use crate::analysis::intrinsics::{FloatOp, Intrinsic, Llvm};
use crate::error::Result;
use crate::llvm::{FloatPredicate, FloatPredicate::*, Module, Opcode, Opcode::*, TypeKind, Value, ValueKind, symbol};
use crate::passes::Build;
use std::collections::HashMap;
use vulcl_interface::Target;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let mut narrower = Narrower { module, target: build.target, known: HashMap::new() };
    for instruction in module.functions().flat_map(Value::instructions) {
        if let Some(replacement) = narrower.without_doubles(instruction) {
            instruction.replace_uses(replacement);
        }
    }
    Ok(())
}

/// How closely a float must match the double that it replaces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fit {
    Equal,
    /// It is what a conversion of the double gives.
    Nearest,
}

struct Narrower<'a, 'm> {
    module: &'m Module<'m>,
    target: &'a Target,
    known: HashMap<(Value<'m>, Fit), Option<Value<'m>>>,
}

impl<'m> Narrower<'_, 'm> {
    /// A replacement without doubles for an instruction that takes doubles and gives another type.
    fn without_doubles(&mut self, instruction: Value<'m>) -> Option<Value<'m>> {
        let ValueKind::Instruction(opcode @ (LLVMFPTrunc | LLVMFPToSI | LLVMFPToUI | LLVMFCmp)) = instruction.kind()
        else {
            return None;
        };
        let operand = Some(instruction.operand(0)).filter(|it| it.ty().kind() == TypeKind::Double)?;
        match opcode {
            LLVMFPTrunc if instruction.ty().kind() == TypeKind::Float => self.float(operand, Fit::Nearest),
            LLVMFPTrunc => None,
            LLVMFCmp => self.comparison(instruction),
            _ => {
                let float = self.float(operand, Fit::Equal)?;
                Some(self.module.before(instruction).float_conversion(opcode, float, instruction.ty()))
            }
        }
    }

    /// No float equals a constant that lies between two, and a float is below it if it is at most the lower of them.
    fn comparison(&mut self, comparison: Value<'m>) -> Option<Value<'m>> {
        const EQUAL: usize = 1;
        const GREATER: usize = 2;
        const LESS: usize = 4;
        let [a, b] = [0, 1].map(|index| comparison.operand(index));
        let outcomes = comparison.float_predicate() as usize;
        let equal_as = |side: usize| outcomes & !EQUAL | if outcomes & side != 0 { EQUAL } else { 0 };
        let below = |it| constant(it).and_then(float_below).map(|float| self.module.float_constant(float));
        let (below_a, below_b) = (below(a), below(b));
        let (a, b, outcomes) = match (self.float(a, Fit::Equal), self.float(b, Fit::Equal)) {
            (Some(a), Some(b)) => (a, b, outcomes),
            (Some(a), None) => (a, below_b?, equal_as(LESS)),
            (None, b) => (below_a?, b?, equal_as(GREATER)),
        };
        Some(self.module.before(comparison).float_comparison(PREDICATES[outcomes], a, b))
    }

    fn float(&mut self, double: Value<'m>, fit: Fit) -> Option<Value<'m>> {
        if let Some(number) = constant(double) {
            let float = number as f32;
            let fits = !float.is_subnormal() && (fit == Fit::Nearest || f64::from(float) == number);
            return fits.then(|| self.module.float_constant(float));
        }
        let ValueKind::Instruction(opcode) = double.kind() else { return None };
        if let Some(&float) = self.known.get(&(double, fit)) {
            return float;
        }
        // This ends the recursion at a phi that depends on itself.
        self.known.insert((double, fit), None);
        let mut float = self.exact_operation(double, opcode, fit);
        if fit == Fit::Nearest {
            float = float.or_else(|| self.rounded_operation(double, opcode));
        }
        self.known.insert((double, fit), float);
        float
    }

    fn floats(&mut self, doubles: impl IntoIterator<Item = Value<'m>>, fit: Fit) -> Option<Vec<Value<'m>>> {
        doubles.into_iter().map(|double| self.float(double, fit)).collect()
    }

    /// Operations that make a float of floats without rounding. Those that only choose or change a sign give the same
    /// before a rounding as after it.
    fn exact_operation(&mut self, double: Value<'m>, opcode: Opcode, fit: Fit) -> Option<Value<'m>> {
        let (code, ty) = (self.module.before(double), self.module.float_type());
        match opcode {
            LLVMFPExt => Some(double.operand(0)).filter(|narrower| narrower.ty() == ty),
            // A double holds any 32-bit integer, so only the conversion to float rounds.
            LLVMSIToFP | LLVMUIToFP => {
                let most = if fit == Fit::Equal { f32::MANTISSA_DIGITS } else { 32 };
                (integer_bits(double.operand(0), opcode) <= most)
                    .then(|| code.float_conversion(opcode, double.operand(0), ty))
            }
            LLVMFNeg => Some(code.float_negation(self.float(double.operand(0), fit)?)),
            LLVMSelect => {
                let arms = self.floats(double.operands().skip(1), fit)?;
                Some(code.select(double.operand(0), arms[0], arms[1]))
            }
            LLVMPHI => {
                let (blocks, doubles): (Vec<_>, Vec<_>) = double.incoming().into_iter().unzip();
                let (floats, phi) = (self.floats(doubles, fit)?, code.phi(ty));
                blocks.into_iter().zip(floats).for_each(|(block, float)| phi.add_incoming(block, float));
                Some(phi)
            }
            _ => {
                let name = builtin(double)?;
                let operands = match &*name {
                    "fabs" | "copysign" => self.floats(double.arguments(), fit),
                    // A float is a whole number from 2^23 on, and every whole number up to there is a float.
                    "floor" | "ceil" | "trunc" | "rint" | "round" | "fmin" | "fmax" => {
                        self.floats(double.arguments(), Fit::Equal)
                    }
                    _ => None,
                }?;
                Some(self.call(double, &name, &operands))
            }
        }
    }

    /// One sum, product, quotient or root of numbers with p digits comes out the same if it is first rounded to 2p + 2
    /// digits or more (Figueroa, 1995). A float has 24, a double has 53, and none of these leaves a double's range.
    fn rounded_operation(&mut self, double: Value<'m>, opcode: Opcode) -> Option<Value<'m>> {
        let (code, float) = (self.module.before(double), self.target.float32);
        // A correctly rounded float is a long routine where the device's isn't, and so slower than one instruction on
        // doubles.
        let hardware = self.target.float64.unwrap_or_default();
        match opcode {
            LLVMFAdd | LLVMFSub | LLVMFMul => {
                let operands = self.floats(double.operands(), Fit::Equal)?;
                Some(code.float_operation(opcode, operands[0], operands[1]))
            }
            LLVMFDiv => {
                let operands = self.floats(double.operands(), Fit::Equal)?;
                match power_of_two(double.operand(1)).map(f32::recip).filter(|inverse| inverse.is_normal()) {
                    Some(inverse) => {
                        Some(code.float_operation(LLVMFMul, operands[0], self.module.float_constant(inverse)))
                    }
                    None => (float.exact_division || !hardware.exact_division)
                        .then(|| self.call(double, "__vulcl_nearest_quotient", &operands)),
                }
            }
            _ if Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)).is_called_by(double) => self.scaled_sum(double),
            _ => match &*builtin(double)? {
                "sqrt" if float.exact_sqrt || !hardware.exact_sqrt => {
                    let operands = self.floats(double.arguments(), Fit::Equal)?;
                    Some(self.call(double, "__vulcl_nearest_root", &operands))
                }
                _ => None,
            },
        }
    }

    /// `2^n x + y` is one sum of numbers with 24 digits. Only a fused float operation keeps the product from
    /// overflowing or losing digits. But a product that can't overflow loses digits only under 2^-126, where it is lost
    /// in any case beside a constant from 2^-100 on.
    fn scaled_sum(&mut self, double: Value<'m>) -> Option<Value<'m>> {
        let factor = power_of_two(double.operand(0)).or_else(|| power_of_two(double.operand(1)))?;
        let operands = self.floats(double.arguments(), Fit::Equal)?;
        if factor.abs() <= 1.0 && constant(double.operand(2)).is_some_and(|addend| addend.abs() >= 2f64.powi(-100)) {
            return Some(self.call(double, "mad", &operands));
        }
        // Without the instruction, the library's `fma` would use the device's doubles.
        (self.target.float32.fused_fma || self.target.float64.is_none()).then(|| self.call(double, "fma", &operands))
    }

    fn call(&self, place: Value<'m>, name: &str, floats: &[Value<'m>]) -> Value<'m> {
        let symbol = symbol::join(name, &"f".repeat(floats.len()));
        self.module.before(place).call(&symbol, self.module.float_type(), floats)
    }
}

/// LLVM's predicates by number. A number's bits stand for equal, greater, less and unordered.
#[rustfmt::skip]
const PREDICATES: [FloatPredicate; 16] = [
    LLVMRealPredicateFalse, LLVMRealOEQ, LLVMRealOGT, LLVMRealOGE, LLVMRealOLT, LLVMRealOLE, LLVMRealONE, LLVMRealORD,
    LLVMRealUNO, LLVMRealUEQ, LLVMRealUGT, LLVMRealUGE, LLVMRealULT, LLVMRealULE, LLVMRealUNE, LLVMRealPredicateTrue,
];

fn constant(double: Value) -> Option<f64> {
    double.bits().map(f64::from_bits)
}

/// A constant that is a normal float and a power of two, of either sign.
fn power_of_two(double: Value) -> Option<f32> {
    let number = constant(double).filter(|number| number.to_bits() << 12 == 0)?;
    Some(number as f32).filter(|float| float.is_normal())
}

/// The greatest float under a number that is no float, unless either neighbour is subnormal.
fn float_below(number: f64) -> Option<f32> {
    let nearest = number as f32;
    let below = if f64::from(nearest) > number { nearest.next_down() } else { nearest };
    (number.abs() > f32::MIN_POSITIVE.into()).then_some(below)
}

/// How many bits hold the integer that `conversion` takes. C widens a `char` or a `short` before it converts it.
fn integer_bits(integer: Value, conversion: Opcode) -> u32 {
    let is_widened = integer.is(LLVMZExt) || (integer.is(LLVMSExt) && conversion == LLVMSIToFP);
    match if is_widened { integer.operand(0) } else { integer }.ty().kind() {
        TypeKind::Integer(bits) => bits,
        _ => u32::MAX,
    }
}

/// The name of the built-in that an instruction calls with doubles alone. Most of LLVM's intrinsics have the same.
fn builtin(call: Value) -> Option<String> {
    let symbol = call.callee().filter(|callee| callee.is_declaration())?.name();
    let name = match (Intrinsic::of(call), symbol::split(&symbol)) {
        (Some(Intrinsic::Llvm(Llvm::Float(op))), _) => op.name(),
        (_, (name, "d" | "dd")) => name,
        _ => return None,
    };
    Some(name.into())
}
