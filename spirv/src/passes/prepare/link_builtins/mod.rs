//! Links the built-in library, and routes to it the operations that Vulkan does too loosely.

mod generic;

use crate::analysis::intrinsics::{FloatOp, Intrinsic, Llvm};
use crate::error::Result;
use crate::llvm::{Module, Opcode, TypeKind, Value, symbol};
use crate::passes::Build;
use crate::passes::common::library;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    library::link(module, build.target, |module| {
        for instruction in module.functions().flat_map(Value::instructions) {
            route(module, instruction);
            generic::adapt(module, instruction);
        }
    })
}

/// The built-in that replaces one of LLVM's intrinsics, which come from clang's `__builtin_*`.
fn equivalent(op: FloatOp, is_double: bool) -> Option<&'static str> {
    use FloatOp::*;
    match op {
        Cos | Exp | Exp2 | Fma | Log | Log10 | Log2 | Pow | Round | Sin | Sqrt | Tan => Some(op.name()),
        Max => Some("fmax"),
        Min => Some("fmin"),
        // lavapipe's instructions for doubles are wrong above 2^24.
        NearbyInt | Rint | RoundEven => is_double.then_some("rint"),
        Trunc => is_double.then_some("trunc"),
        Abs | CopySign | MulAdd | Floor | Ceil => None,
    }
}

/// Replaces an instruction with a call into the library, where there is a better one. The instruction stays, unused.
fn route<'m>(module: &'m Module, instruction: Value<'m>) {
    let lane = match instruction.ty().lane().kind() {
        TypeKind::Half => "Dh",
        TypeKind::Float => "f",
        TypeKind::Double => "d",
        _ => return,
    };
    if !instruction.is_used() {
        return;
    }
    let lanewise = |name: &str, parameter: &str, operands: Vec<Value<'m>>| {
        let symbol = symbol::join(name, &parameter.repeat(operands.len()));
        let code = module.before(instruction);
        let call = |lane: &[Value<'m>]| code.call(&symbol, instruction.ty().lane(), lane);
        instruction.replace_uses(code.each_lane(instruction.ty(), &operands, call));
    };
    // Relaxed math loosens only float division.
    if instruction.is(Opcode::LLVMFDiv) && !(instruction.is_relaxed() && lane == "f") {
        lanewise("__vulcl_divide", lane, instruction.operands().collect());
    } else if instruction.is(Opcode::LLVMFPTrunc) && instruction.operand(0).ty().lane().kind() == TypeKind::Double {
        // Vulkan drivers go to half by way of float, and so round twice.
        if lane == "Dh" {
            lanewise("convert_half", "d", vec![instruction.operand(0)]);
        }
    } else if instruction.is(Opcode::LLVMFRem) {
        lanewise("fmod", lane, instruction.operands().collect());
    } else if let Some(Intrinsic::Llvm(Llvm::Float(op))) = Intrinsic::of(instruction) {
        if let Some(builtin) = equivalent(op, lane == "d") {
            lanewise(builtin, lane, instruction.arguments());
        }
    } else if let Some(callee) = instruction.callee().filter(|it| it.is_declaration() && instruction.is_relaxed()) {
        let symbol = callee.name();
        let (name, parameters) = symbol::split(&symbol);
        let fast = symbol::join(&format!("__vulcl_fast_{name}"), parameters);
        if library::defines(&generic::stand_in(&fast)) {
            module.redirect(instruction, &fast);
        }
    }
}
