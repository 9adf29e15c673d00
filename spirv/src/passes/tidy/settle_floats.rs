//! Decides once how each floating-point operation rounds, so that all variants of a kernel give the same bits.
//!
//! The freedom that the fast-math options give is used here, and then withdrawn. Operations that LLVM would fold to
//! other bits than the device computes become intrinsics, which LLVM can't fold. `hide_constants` later keeps the
//! Vulkan driver from folding them.

use crate::analysis::intrinsics::{FloatOp, HardwareOp, Intrinsic, Llvm};
use crate::error::Result;
use crate::llvm::{Inserter, Licence, Module, Opcode::*, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::HashSet;
use vulcl_interface::Target;

const ATTRIBUTES: [(&str, &str); 7] = [
    ("unsafe-fp-math", "false"),
    ("no-signed-zeros-fp-math", "false"),
    ("no-nans-fp-math", "false"),
    ("no-infs-fp-math", "false"),
    // LLVM can't know what the device does with subnormals.
    ("denormal-fp-math", "dynamic,dynamic"),
    ("denormal-fp-math-f32", "dynamic,dynamic"),
    // A call of `printf` must not become one of `puts`.
    ("no-builtins", ""),
];

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    for kernel in optimiser::kernels(module) {
        ATTRIBUTES.into_iter().for_each(|(name, value)| kernel.add_string_attribute(name, value));
        let mut fusible: HashSet<_> = kernel.instructions().filter(|it| it.is(LLVMFMul) && it.may_contract()).collect();
        for instruction in kernel.instructions().collect::<Vec<_>>() {
            if let Some(simpler) = without_zeros(module, instruction) {
                instruction.replace_uses(simpler);
            } else if let Some(settled) = settle(module, instruction, &fusible, build.target) {
                fusible.extend((settled.is(LLVMFMul) && instruction.may_contract()).then_some(settled));
                instruction.replace_uses(settled);
            }
        }
    }
    module.run_function_passes("dce", optimiser::is_optimised)?;
    module.withdraw(Licence::All, optimiser::is_optimised);
    Ok(())
}

/// A relaxed sum or product without its terms that are 0, as in a product with the complex number i.
fn without_zeros<'m>(module: &'m Module, instruction: Value<'m>) -> Option<Value<'m>> {
    let operand = |index| instruction.operand(index);
    let is_zero = |index| {
        operand(index)
            .bits()
            .zip(operand(index).ty().number_bits())
            .is_some_and(|(bits, width)| bits << (65 - width) == 0)
    };
    let is_mul_add = Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)).is_called_by(instruction);
    match instruction.kind() {
        _ if !instruction.is_relaxed() => None,
        ValueKind::Instruction(LLVMFMul) => (0..2).find(|&index| is_zero(index)).map(operand),
        ValueKind::Instruction(LLVMFAdd | LLVMFSub) if is_zero(1) => Some(operand(0)),
        ValueKind::Instruction(LLVMFAdd) if is_zero(0) => Some(operand(1)),
        ValueKind::Instruction(LLVMFSub) if is_zero(0) => Some(module.before(instruction).float_negation(operand(1))),
        _ if is_mul_add && (is_zero(0) || is_zero(1)) => Some(operand(2)),
        _ if is_mul_add && is_zero(2) => {
            Some(module.before(instruction).float_operation(LLVMFMul, operand(0), operand(1)))
        }
        _ => None,
    }
}

fn settle<'m>(
    module: &'m Module,
    instruction: Value<'m>,
    fusible: &HashSet<Value<'m>>,
    target: &Target,
) -> Option<Value<'m>> {
    let (operand, code) = (|index| instruction.operand(index), || module.before(instruction));
    match instruction.kind() {
        ValueKind::Instruction(opcode @ (LLVMFAdd | LLVMFSub)) if instruction.may_contract() => {
            let (place, code) = ((0..2).find(|&place| fusible.contains(&operand(place)))?, code());
            let mut operands = [operand(place).operand(0), operand(place).operand(1), operand(1 - place)];
            if opcode == LLVMFSub {
                let subtracted = &mut operands[if place == 0 { 2 } else { 0 }];
                *subtracted = code.float_negation(*subtracted);
            }
            Some(hardware(&code, HardwareOp::MulAdd, &operands))
        }
        ValueKind::Instruction(LLVMFDiv) if !target.traits(instruction.ty().lane().number_bits()?).exact_division => {
            let code = code();
            let lane = |pair: &[Value<'m>]| quotient(module, &code, pair[0], pair[1], instruction.is_relaxed());
            Some(code.each_lane(instruction.ty(), &[operand(0), operand(1)], lane))
        }
        // LLVM would divide in a narrower type where the operands and the result fit one, and that may not be exact.
        ValueKind::Instruction(LLVMFDiv) => {
            let code = code();
            let lane = |pair: &[Value<'m>]| hardware(&code, HardwareOp::Divide, pair);
            Some(code.each_lane(instruction.ty(), &[operand(0), operand(1)], lane))
        }
        _ => (Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)).is_called_by(instruction))
            .then(|| hardware(&code(), HardwareOp::MulAdd, &instruction.arguments())),
    }
}

/// A GPU multiplies by a reciprocal, so it loses nothing by being given one.
fn quotient<'m>(
    module: &'m Module,
    code: &Inserter<'m>,
    dividend: Value<'m>,
    divisor: Value<'m>,
    is_relaxed: bool,
) -> Value<'m> {
    let reciprocal = match divisor.ty().kind() {
        TypeKind::Float if divisor.bits().is_some() => {
            code.float_operation(LLVMFDiv, module.float_constant(1.0), divisor)
        }
        TypeKind::Float if is_relaxed && Intrinsic::Hardware(HardwareOp::Sqrt).is_called_by(divisor) => {
            hardware(code, HardwareOp::InverseSqrt, &[divisor.operand(0)])
        }
        _ => return hardware(code, HardwareOp::Divide, &[dividend, divisor]),
    };
    code.float_operation(LLVMFMul, dividend, reciprocal)
}

fn hardware<'m>(code: &Inserter<'m>, op: HardwareOp, operands: &[Value<'m>]) -> Value<'m> {
    code.pure_call(&op.symbol(operands[0].ty()), operands[0].ty(), operands)
}
