//! Gives a value to whatever OpenCL C merely leaves unspecified, and LLVM makes undefined.
//!
//! A quotient by zero may be any number, and the work-item goes on. To LLVM it is poison, which spreads through masks
//! and bounds checks, and lets the passes delete the code around it. So this comes before any pass that folds.

use crate::analysis::intrinsics::IntegerOp::{Abs, LeadingZeros, TrailingZeros};
use crate::analysis::intrinsics::{Intrinsic, Llvm};
use crate::error::Result;
use crate::llvm::{Inserter, IntPredicate::*, Licence, Module, Opcode, Opcode::*, Space, Value, ValueKind};
use crate::passes::Build;
use std::ffi::CString;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    // With the finite-math options a NaN or an infinity spoils a result, and nothing more.
    module.withdraw(Licence::Finite, |_| true);
    for function in module.functions() {
        function.remove_float_classes();
        for instruction in function.instructions().collect::<Vec<_>>() {
            instruction.remove_float_classes();
            define_operands(module, instruction);
            define_result(module, instruction);
        }
    }
    Ok(())
}

/// clang folds constants as it goes, so `1 / 0` and `(int)1e30f` arrive as poison.
fn define_operands<'m>(module: &'m Module, instruction: Value<'m>) {
    for (index, operand) in instruction.operands().enumerate() {
        match operand.ty().space() {
            Some(space) if operand.is_undefined() => instruction.set_operand(index, some_address(module, space)),
            _ if operand.ty().lane().number_bits().is_some() => {
                let defined = operand.with_zeros_for_undefined();
                if defined != operand {
                    instruction.set_operand(index, defined);
                }
            }
            _ => {}
        }
    }
}

/// A harmless address for an element of a variable whose constant index is poison. clang has dropped which variable it
/// was, so where there are several, the access goes to a spare one that is as large as any.
fn some_address<'m>(module: &'m Module, space: Space) -> Value<'m> {
    let variables: Vec<_> = module.variables().filter(|it| it.ty().space() == Some(space)).collect();
    match variables.iter().max_by_key(|it| module.layout().size(it.contents())) {
        None => module.pointer_type(space).zero(),
        Some(&only) if variables.len() == 1 => only,
        Some(largest) => {
            let name = CString::new(format!("vulcl.spare.{space:?}")).expect("a name is plain text");
            module.variable(&name, largest.contents(), space)
        }
    }
}

fn define_result<'m>(module: &'m Module, instruction: Value<'m>) {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return };
    let operand = |index| instruction.operand(index);
    let freeze = || {
        let code = module.before(instruction.next());
        code.wrap(instruction, |result| code.frozen(result));
    };
    match opcode {
        LLVMUDiv | LLVMURem | LLVMSDiv | LLVMSRem if !is_safe_divisor(operand(1)) => {
            let code = module.before(instruction);
            let divide = |lane: &[Value<'m>]| divide(&code, opcode, lane[0], lane[1]);
            instruction.replace_uses(code.each_lane(instruction.ty(), &[operand(0), operand(1)], divide));
            // The old division is unused, but would still tell LLVM that the divisor isn't zero.
            instruction.set_operand(1, code.each_lane(instruction.ty(), &[], |_| instruction.ty().lane().integer(1)));
        }
        // The number may be out of the integer's range.
        LLVMFPToSI | LLVMFPToUI => freeze(),
        LLVMExtractElement if !is_lane_of(operand(0), operand(1)) => freeze(),
        LLVMInsertElement if !is_lane_of(operand(0), operand(2)) => freeze(),
        // The fourth lane of a vector of three is undefined, and `as_int4` can read it.
        LLVMShuffleVector if instruction.shuffle_mask().contains(&None) => {
            let first_of_second = operand(0).ty().member_count() as usize;
            let mask: Vec<_> = instruction.shuffle_mask().iter().map(|it| it.unwrap_or(first_of_second)).collect();
            instruction.replace_uses(module.before(instruction).shuffle(operand(0), operand(1), &mask));
        }
        // Their second operands say that zero, or the least integer, gives poison.
        LLVMCall => {
            if let Some(Intrinsic::Llvm(Llvm::Integer(LeadingZeros | TrailingZeros | Abs))) = Intrinsic::of(instruction)
            {
                instruction.set_operand(1, operand(1).ty().zero());
            }
        }
        _ => {}
    }
}

fn is_lane_of(vector: Value, index: Value) -> bool {
    index.bits().is_some_and(|index| index < vector.ty().member_count())
}

/// Whether it is a constant without a lane of 0 or -1.
fn is_safe_divisor(divisor: Value) -> bool {
    if divisor.kind() == ValueKind::Aggregate {
        return (0..divisor.ty().member_count()).all(|lane| is_safe_divisor(divisor.member(lane)));
    }
    let is_minus_one = || divisor == divisor.ty().integer(u64::MAX);
    divisor.bits().is_some_and(|bits| bits != 0 && !is_minus_one())
}

/// Divides by 1 in place of 0 and -1. Vulkan leaves the same cases undefined, and a CPU traps on them. The choice
/// doesn't depend on the dividend, so that a driver can still share one reciprocal among many quotients.
fn divide<'m>(code: &Inserter<'m>, opcode: Opcode, dividend: Value<'m>, divisor: Value<'m>) -> Value<'m> {
    let [zero, one] = [0, 1].map(|number| divisor.ty().integer(number));
    let is_special = match opcode {
        LLVMUDiv | LLVMURem => code.compare(LLVMIntEQ, divisor, zero),
        _ => code.compare(LLVMIntULE, code.add(divisor, one), one),
    };
    let dividend = match opcode {
        LLVMSDiv => code.select(is_special, code.integer_operation(LLVMSub, zero, dividend), dividend),
        _ => dividend,
    };
    code.integer_operation(opcode, dividend, code.select(is_special, one, divisor))
}
