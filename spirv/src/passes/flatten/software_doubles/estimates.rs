//! Skips the doubles of a short expression that starts from floats and ends in one, as `y -= 0.7 * x` does.
//!
//! `kernels/builtins/math/estimate.cl` works the expression out in pairs of floats. The doubles run only where that
//! leaves the rounding in doubt, so the result has the same bits.

use crate::analysis::intrinsics::{FloatOp, Intrinsic, Llvm};
use crate::llvm::{Inserter, IntPredicate, Module, Opcode::*, Type, TypeKind, Value, ValueKind, symbol};

/// A longer expression would leave too wide a margin.
const MOST_STEPS: u32 = 48;
const QUOTIENT_STEPS: u32 = 8;

pub fn add(module: &Module) {
    let is_rounding = |it: &Value| it.is(LLVMFPTrunc) && it.ty().kind() == TypeKind::Float;
    for rounding in module.functions().flat_map(Value::instructions).filter(is_rounding).collect::<Vec<_>>() {
        let (double, mut steps) = (rounding.operand(0), 0);
        let is_own = matches!(double.kind(), ValueKind::Instruction(_)) && double.users().len() == 1;
        if let Some(expression) = Expression::of(double, &mut steps).filter(|_| is_own) {
            guard(module, rounding, &expression, steps);
        }
    }
}

enum Expression<'m> {
    Constant(f64),
    Float(Value<'m>),
    Integer(Value<'m>, bool),
    Negation(Box<Self>),
    Sum(Box<[Self; 2]>),
    Product(Box<[Self; 2]>),
    Quotient(Box<[Self; 2]>),
}

impl<'m> Expression<'m> {
    /// `steps` counts the roundings on the way.
    fn of(double: Value<'m>, steps: &mut u32) -> Option<Self> {
        if let Some(number) = double.bits().map(f64::from_bits) {
            *steps += 1;
            return (number == 0.0 || (1e-18..1e18).contains(&number.abs())).then_some(Self::Constant(number));
        }
        let ValueKind::Instruction(opcode) = double.kind() else { return None };
        *steps += match opcode {
            LLVMFPExt => 0,
            LLVMFDiv => QUOTIENT_STEPS,
            LLVMCall => 2,
            _ => 1,
        };
        if *steps > MOST_STEPS {
            return None;
        }
        let mut operand = |index| Self::of(double.operand(index), steps);
        Some(match (opcode, double.operands().next()?.ty().kind()) {
            (LLVMFPExt, TypeKind::Float) => Self::Float(double.operand(0)),
            (LLVMSIToFP | LLVMUIToFP, TypeKind::Integer(..=32)) => {
                Self::Integer(double.operand(0), opcode == LLVMSIToFP)
            }
            (LLVMFNeg, _) => Self::Negation(operand(0)?.into()),
            (LLVMFAdd, _) => Self::Sum([operand(0)?, operand(1)?].into()),
            (LLVMFSub, _) => Self::Sum([operand(0)?, Self::Negation(operand(1)?.into())].into()),
            (LLVMFMul, _) => Self::Product([operand(0)?, operand(1)?].into()),
            (LLVMFDiv, _) => Self::Quotient([operand(0)?, operand(1)?].into()),
            _ if Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)).is_called_by(double) => {
                Self::Sum([Self::Product([operand(0)?, operand(1)?].into()), operand(2)?].into())
            }
            _ => return None,
        })
    }

    /// Whether the high part of its estimate has its sign.
    fn has_sign(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Float(_) | Self::Integer(..) => true,
            Self::Negation(operand) => operand.has_sign(),
            Self::Sum(_) => false,
            Self::Product(operands) | Self::Quotient(operands) => operands.iter().all(Self::has_sign),
        }
    }

    fn estimate(&self, module: &'m Module, code: &Inserter<'m>) -> Value<'m> {
        let (ty, float) = (module.float_type().vector(3), |number| module.float_constant(number));
        let step = |name, types, arguments: &[_]| call(code, name, types, ty, arguments);
        let both = |operands: &[Self; 2]| operands.each_ref().map(|it| it.estimate(module, code));
        match *self {
            Self::Constant(number) => {
                let high = number as f32;
                step("number", "ff", &[float(high), float((number - f64::from(high)) as f32)])
            }
            // A program may compute on a float that it never set, and to LLVM a branch on that is undefined.
            Self::Float(value) => step("number", "ff", &[code.frozen(value), float(0.0)]),
            Self::Integer(value, is_signed) => {
                let word = code.resize(code.frozen(value), module.integer_type(32), is_signed);
                if is_signed { step("signed", "i", &[word]) } else { step("unsigned", "j", &[word]) }
            }
            Self::Negation(ref operand) => step("negation", "Dv3_f", &[operand.estimate(module, code)]),
            Self::Sum(ref operands) => step("sum", "Dv3_fS_", &both(operands)),
            Self::Quotient(ref operands) => step("quotient", "Dv3_fS_", &both(operands)),
            Self::Product(ref operands) => {
                let [a, b] = both(operands);
                step("product", "Dv3_fS_i", &[a, b, module.word(self.has_sign().into())])
            }
        }
    }
}

fn call<'m>(code: &Inserter<'m>, name: &str, types: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
    code.call(&symbol::join(&format!("__vulcl_estimate_{name}"), types), result, arguments)
}

/// Puts the estimate in place of `rounding`, with a branch to the doubles.
fn guard<'m>(module: &'m Module, rounding: Value<'m>, expression: &Expression<'m>, steps: u32) {
    let (tail, head) = (rounding.block(), module.split_before(rounding));
    let (code, doubles) = (module.at_end(head), module.add_block(tail.function()));
    let margin = module.float_constant((4 * steps * steps) as f32 * 2f32.powi(-48));
    let arguments = [expression.estimate(module, &code), margin];
    let is_sure = call(&code, "is_sure", "Dv3_ff", module.integer_type(32), &arguments);
    let estimated = call(&code, "float", "Dv3_ff", rounding.ty(), &arguments);
    code.branch(code.compare(IntPredicate::LLVMIntNE, is_sure, module.word(0)), tail, doubles);

    let exact = copy_with_doubles(&module.at_end(doubles), rounding);
    module.at_end(doubles).jump(tail);
    let result = module.before(rounding).phi(rounding.ty());
    result.add_incoming(head, estimated);
    result.add_incoming(doubles, exact);
    rounding.replace_uses(result);
}

/// Copies an instruction, and all that make its doubles.
fn copy_with_doubles<'m>(code: &Inserter<'m>, instruction: Value<'m>) -> Value<'m> {
    let is_made = |it: &Value| it.ty().kind() == TypeKind::Double && matches!(it.kind(), ValueKind::Instruction(_));
    let copies: Vec<_> = instruction.operands().filter(is_made).map(|it| (it, copy_with_doubles(code, it))).collect();
    code.copy(instruction, |operand| copies.iter().find(|it| it.0 == operand).map_or(operand, |it| it.1))
}
