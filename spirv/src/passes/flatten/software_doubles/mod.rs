//! Replaces each operation on doubles with a call of a routine in `kernels/builtins/software_double`.
//!
//! The type stays, but only to carry 64 bits through memory, arguments, phis, selects and vectors. The emitter holds
//! it as an integer.

mod estimates;
mod unrolling;

use super::inline;
use crate::analysis::intrinsics::{FloatOp::*, Intrinsic, Llvm};
use crate::analysis::{calls, cost};
use crate::error::Result;
use crate::llvm::{Inserter, Module, Opcode::*, Type, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::{library, llvm_passes};
use vulcl_interface::Target;

/// This runs after inlining, so that constants are folded first, and before unrolling, so that a loop's true size
/// counts.
pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let has_double = |it: Value| it.operands().chain([it]).any(|value| is_double(value.ty()));
    if !module.functions().flat_map(Value::instructions).any(has_double) {
        return Ok(());
    }
    module.run_passes(&format!("function({},adce)", llvm_passes::SIMPLIFY))?;
    let budget = u64::from(build.target.inline_budget) * 100 / cost::ROUTINE_PERCENT;
    unrolling::free_arrays(module, budget)?;
    if build.target.float32.keeps_denormals {
        estimates::add(module);
        module.run_passes("function(adce)")?;
    }
    let computes = |&function: &_| {
        let replaced = Value::instructions(function).filter(|&it| replace(module, it).is_some());
        // `printf` widens the floats of a kernel that has no doubles of its own.
        replaced.filter(|it| !it.is(LLVMFPExt)).count() > 0
    };
    let computing = calls::kernels_that_reach(module, &module.functions().filter(computes).collect());
    if !computing.is_empty() {
        build.notes += &format!(
            "note: the device has no double precision, so it is done in software, exactly but slowly, in '{}'\n",
            computing.join("', '")
        );
    }
    library::link(module, build.target, |_| {})?;
    inline::within_budget(module, "early-cse,dce", &Target { inline_budget: budget as u32, ..build.target.clone() })?;
    let has_routines = |function: Value| !function.is_kernel() || computing.iter().any(|it| *it == function.name());
    unrolling::limit_pragmas(module, has_routines, budget)
}

fn is_double(ty: Type) -> bool {
    ty.lane().kind() == TypeKind::Double
}

/// Moves an instruction's uses to a call of a routine. `None` if it needs no routine.
fn replace<'m>(module: &'m Module, instruction: Value<'m>) -> Option<()> {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let operands: Vec<_> = if opcode == LLVMCall { instruction.arguments() } else { instruction.operands().collect() };
    let (from, to) = (operands.first()?.ty().lane(), instruction.ty().lane());
    if !is_double(from) && !is_double(to) {
        return None;
    }
    let code = module.before(instruction);
    let each_lane = |make: &dyn Fn(&[Value<'m>]) -> Value<'m>| code.each_lane(instruction.ty(), &operands, make);
    let plain = |routine| each_lane(&|lane| call(&code, routine, to, lane));
    let replacement = match (opcode, from.kind(), to.kind()) {
        (LLVMFNeg, ..) => plain("negate"),
        (LLVMFAdd, ..) => plain("add"),
        (LLVMFSub, ..) => each_lane(&|lane| call(&code, "add", to, &[lane[0], call(&code, "negate", to, &lane[1..])])),
        (LLVMFMul, ..) => plain("multiply"),
        (LLVMFDiv, ..) => plain("divide"),
        (LLVMFCmp, ..) => {
            let outcomes = module.word(instruction.float_predicate() as u32);
            each_lane(&|lane| call(&code, "compare", to, &[lane[0], lane[1], outcomes]))
        }
        (LLVMFPExt, TypeKind::Half, _) => each_lane(&|lane| {
            call(&code, "from_float", to, &[code.float_conversion(LLVMFPExt, lane[0], module.float_type())])
        }),
        (LLVMFPExt, TypeKind::Float, _) => plain("from_float"),
        (LLVMFPTrunc, _, TypeKind::Float) => plain("to_float"),
        (LLVMSIToFP | LLVMUIToFP, TypeKind::Integer(bits @ ..=64), _) => {
            let (is_signed, bits) = (opcode == LLVMSIToFP, bits.next_multiple_of(32));
            let routine = format!("from_{}{bits}", if is_signed { 'i' } else { 'u' });
            each_lane(&|lane| call(&code, &routine, to, &[code.resize(lane[0], module.integer_type(bits), is_signed)]))
        }
        (LLVMFPToSI | LLVMFPToUI, _, TypeKind::Integer(bits @ ..=64)) => {
            let bits = bits.next_multiple_of(32);
            each_lane(&|lane| {
                code.resize(call(&code, &format!("to_{bits}"), module.integer_type(bits), lane), to, false)
            })
        }
        (LLVMCall, ..) => match Intrinsic::of(instruction)? {
            Intrinsic::Llvm(Llvm::Float(MulAdd)) => plain("multiply_add"),
            Intrinsic::Llvm(Llvm::Float(op @ (Abs | CopySign | Floor | Ceil))) => plain(op.name()),
            Intrinsic::Hardware(op) => plain(op.name()),
            _ => return None,
        },
        _ => return None,
    };
    instruction.replace_uses(replacement);
    Some(())
}

fn call<'m>(code: &Inserter<'m>, routine: &str, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
    // A program may compute on a lane that it never set, and to LLVM a branch on such a lane is undefined.
    let branches = matches!(routine, "multiply" | "multiply_add" | "divide" | "fma");
    let arguments: Vec<_> = arguments.iter().map(|&it| if branches { code.frozen(it) } else { it }).collect();
    code.call(&format!("__vulcl_soft_{routine}"), result, &arguments)
}
