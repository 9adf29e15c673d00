//! Marks the program's floating-point operations and branches for `count_work`, before the library's own join them.

use crate::analysis::intrinsics::{FloatOp, Intrinsic, Llvm};
use crate::error::Result;
use crate::llvm::{Effects, Module, Opcode::*, TypeKind, Value, ValueKind, symbol};
use crate::passes::Build;
use crate::passes::common::instruments::{BRANCH_MARK, OPERATION_MARK};

/// The built-ins that count as one operation, but take many.
const FUNCTIONS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi erf erfc \
    exp exp10 exp2 expm1 fmod hypot lgamma lgamma_r log log10 log1p log2 pow pown powr remainder remquo rootn sin sincos \
    sinh sinpi tan tanh tanpi tgamma";

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    for instruction in module.functions().flat_map(Value::instructions).collect::<Vec<_>>() {
        let mark = |name, operands: &[_]| {
            let call = module.before(instruction).call(name, module.void_type(), operands);
            call.callee().expect("the call is direct").set_effects(Effects::Unseen);
        };
        if let Some(operands) = operations(instruction) {
            mark(OPERATION_MARK, &operands.map(|it| module.word(it as u32)));
        } else if let Some(condition) = instruction.is(LLVMBr).then(|| instruction.condition()).flatten() {
            mark(BRANCH_MARK, &[condition]);
        }
    }
    Ok(())
}

/// All its operations, those on doubles, and those that are functions.
fn operations(instruction: Value) -> Option<[u64; 3]> {
    let ty = instruction.operands().next().map(Value::ty).filter(|ty| ty.lane().is_floating())?;
    let lanes = if ty == ty.lane() { 1 } else { ty.member_count() };
    let (count, is_function) = match (instruction.kind(), Intrinsic::of(instruction)) {
        (ValueKind::Instruction(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv), _) => (lanes, false),
        (_, Some(Intrinsic::Llvm(Llvm::Float(FloatOp::MulAdd)))) => (2 * lanes, false),
        (_, Some(Intrinsic::Llvm(Llvm::Float(op)))) => of_builtin(op.name(), lanes)?,
        _ => of_builtin(symbol::split(&instruction.callee().filter(|it| it.is_declaration())?.name()).0, lanes)?,
    };
    let is_double = ty.lane().kind() == TypeKind::Double;
    Some([count, count * u64::from(is_double), count * u64::from(is_function)])
}

/// The operations of a built-in's definition, and whether it is one of [`FUNCTIONS`].
fn of_builtin(name: &str, lanes: u64) -> Option<(u64, bool)> {
    let rough = ["native_", "half_", "fast_"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let count = match rough.unwrap_or(name) {
        "sqrt" | "rsqrt" | "divide" | "recip" | "degrees" | "radians" | "fdim" => lanes,
        "fma" | "mad" | "length" => 2 * lanes,
        "mix" | "distance" | "normalize" => 3 * lanes,
        "dot" => 2 * lanes - 1,
        "cross" => 9,
        name if FUNCTIONS.split(' ').any(|it| it == name) => return Some((lanes, rough.is_none())),
        _ => return None,
    };
    Some((count, false))
}
