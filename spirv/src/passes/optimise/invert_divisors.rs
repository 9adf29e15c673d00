//! Turns a division by what is the same for the whole launch into a multiplication.
//!
//! The driver works out each such divisor from the launch's numbers, and passes its reciprocal as hidden arguments.

use crate::analysis::intrinsics::{Query, unsigned_high_product};
use crate::analysis::{numbers, signature, usage::Usage};
use crate::error::Result;
use crate::llvm::{IntPredicate::*, Module, Opcode, Opcode::*, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::HashMap;
use vulcl_interface::{Divisor, Hidden, Number, Operation, Step};

/// The driver works through these for each launch.
const MOST_DIVISORS: u32 = 8;
const MOST_STEPS: usize = 24;

/// The hidden arguments that the emitter may add, and the padding between all of them.
const SPARE_BYTES: u32 = 24;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    for kernel in optimiser::kernels(module) {
        let (numbers, mut divisors) = (numbers::all(kernel, module.layout()), Vec::new());
        let room = room(module, kernel, build);
        for division in kernel.instructions().collect::<Vec<_>>() {
            let ValueKind::Instruction(opcode @ (LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem)) = division.kind() else {
                continue;
            };
            let Some(divisor) = Formula::of(division.operand(1), is_signed(opcode), &numbers) else { continue };
            let index = divisors.iter().position(|known| *known == divisor).unwrap_or(divisors.len());
            if index < room {
                divisors.extend((index == divisors.len()).then_some(divisor));
                division.replace_uses(multiply(module, division, opcode, index));
            }
        }
        build.divisors.insert(kernel.name().into(), divisors);
    }
    Ok(())
}

/// How many reciprocals fit the push constants. To spill arguments would cost more than they save.
fn room<'m>(module: &'m Module, kernel: Value<'m>, build: &Build) -> usize {
    let Ok(arguments) = signature::arguments(kernel, module.layout(), build.target) else { return 0 };
    let sizes = arguments.iter().map(|argument| argument.kind.bytes(build.target.address_bytes()));
    let sizes = sizes.chain(Usage::of(kernel).hidden.into_iter().map(Hidden::bytes));
    let taken = sizes.fold(SPARE_BYTES, |sum, bytes| sum.saturating_add(bytes.max(4)));
    let each = Hidden::Multiplier(0).bytes() + Hidden::Shift(0).bytes();
    MOST_DIVISORS.min(build.target.push_constant_bytes.saturating_sub(taken) / each) as usize
}

fn is_signed(opcode: Opcode) -> bool {
    matches!(opcode, LLVMSDiv | LLVMSRem)
}

fn multiply<'m>(module: &'m Module, division: Value<'m>, opcode: Opcode, index: usize) -> Value<'m> {
    let (code, ty, [dividend, divisor]) =
        (module.before(division), division.ty(), [0, 1].map(|it| division.operand(it)));
    let ask = |query: Query| code.pure_call(&query.symbol_for(ty), ty, &[module.word(index as u32)]);
    let (multiplier, shift, zero) = (ask(Query::Multiplier), ask(Query::Shift), ty.integer(0));
    let high_product = |factor| code.pure_call(&unsigned_high_product(ty), ty, &[multiplier, factor]);
    let [subtract, shift_right] = [LLVMSub, LLVMLShr].map(|op| {
        let code = &code;
        move |a, b| code.integer_operation(op, a, b)
    });
    let quotient = if is_signed(opcode) {
        let negated_if = |condition, value| code.select(condition, subtract(zero, value), value);
        let magnitude = negated_if(code.compare(LLVMIntSLT, dividend, zero), dividend);
        let quotient = shift_right(code.add(high_product(magnitude), magnitude), shift);
        negated_if(code.compare(LLVMIntSLT, code.integer_operation(LLVMXor, dividend, divisor), zero), quotient)
    } else {
        // The sum of the high product and the dividend may not fit, so half of it is taken first.
        let (high, first) = (high_product(dividend), code.resize(code.compare(LLVMIntNE, shift, zero), ty, false));
        shift_right(code.add(shift_right(subtract(dividend, high), first), high), subtract(shift, first))
    };
    if matches!(opcode, LLVMUDiv | LLVMSDiv) { quotient } else { subtract(dividend, code.multiply(quotient, divisor)) }
}

/// Writes down how a value follows from the launch's numbers.
struct Formula<'a, 'm> {
    numbers: &'a HashMap<Value<'m>, Number>,
    steps: Vec<Step>,
    places: HashMap<Value<'m>, usize>,
}

impl<'a, 'm> Formula<'a, 'm> {
    fn of(divisor: Value<'m>, is_signed: bool, numbers: &'a HashMap<Value<'m>, Number>) -> Option<Divisor> {
        let TypeKind::Integer(bits @ (32 | 64)) = divisor.ty().kind() else { return None };
        let mut formula = Self { numbers, steps: Vec::new(), places: HashMap::new() };
        let last = formula.place(divisor, MOST_STEPS)?;
        formula.steps.extend(is_signed.then_some(Step { operation: Operation::Magnitude(last), bits }));
        // LLVM and the Vulkan driver do better with a constant.
        let varies = formula.steps.iter().any(|step| matches!(step.operation, Operation::Number(_)));
        (varies && formula.steps.len() <= MOST_STEPS).then_some(Divisor(formula.steps))
    }

    /// The index of the step that gives a value, which may lie `depth` operations from the numbers.
    fn place(&mut self, value: Value<'m>, depth: usize) -> Option<usize> {
        if let Some(&place) = self.places.get(&value) {
            return Some(place);
        }
        let (TypeKind::Integer(bits @ ..=64), 1..) = (value.ty().kind(), depth) else { return None };
        let number = self.numbers.get(&value).copied();
        let mut operand = |index| self.place(value.operand(index), depth - 1);
        let operation = match (number, value.kind()) {
            // To the Vulkan driver it is a constant.
            (Some(Number::GroupSize(_)), _) => return None,
            (Some(number), _) => Operation::Number(number),
            (_, ValueKind::Instruction(opcode)) => match opcode {
                LLVMZExt | LLVMTrunc => Operation::Resize(operand(0)?),
                LLVMSExt => Operation::SignExtend(operand(0)?),
                LLVMAdd => Operation::Add([operand(0)?, operand(1)?]),
                LLVMSub => Operation::Subtract([operand(0)?, operand(1)?]),
                LLVMMul => Operation::Multiply([operand(0)?, operand(1)?]),
                LLVMShl if value.operand(1).bits().is_some() => Operation::ShiftLeft([operand(0)?, operand(1)?]),
                LLVMLShr if value.operand(1).bits().is_some() => Operation::ShiftRight([operand(0)?, operand(1)?]),
                LLVMICmp if value.int_predicate() == LLVMIntEQ => Operation::IsEqual([operand(0)?, operand(1)?]),
                LLVMICmp if value.int_predicate() == LLVMIntULE => Operation::IsAtMost([operand(0)?, operand(1)?]),
                LLVMSelect => Operation::Select([operand(0)?, operand(1)?, operand(2)?]),
                _ => return None,
            },
            _ => Operation::Constant(value.bits()?),
        };
        self.places.insert(value, self.steps.len());
        self.steps.push(Step { operation, bits });
        Some(self.steps.len() - 1)
    }
}
