//! Keeps subnormal doubles on a device that flushes them, by routing each operation that a flush could change through
//! `kernels/builtins/subnormal_doubles.cl`. Relaxed math may flush, and is left alone.

use super::inline;
use crate::analysis::intrinsics::{FloatOp::*, HardwareOp, Intrinsic, Llvm};
use crate::error::Result;
use crate::llvm::{Module, Opcode::*, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::{library, llvm_passes};

/// A sum with a constant of this magnitude or more is never changed by a flush, and nor is a comparison.
const OUTWEIGHS_SUBNORMALS: f64 = f64::MIN_POSITIVE * (1u64 << 63) as f64;

/// This runs after inlining, so that constants are folded first.
pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    if !module.functions().flat_map(Value::instructions).any(takes_doubles) {
        return Ok(());
    }
    module.run_passes(&format!("function({},adce)", llvm_passes::SIMPLIFY))?;
    for instruction in module.functions().flat_map(Value::instructions).filter(|&it| takes_doubles(it)) {
        replace(module, instruction);
    }
    library::link(module, build.target, |_| {})?;
    inline::within_budget(module, "early-cse,dce", build.target)
}

fn takes_doubles(instruction: Value) -> bool {
    let first = instruction.operands().next();
    first.is_some_and(|it| it.ty().lane().kind() == TypeKind::Double) && !instruction.is_relaxed()
}

/// Moves an instruction's uses to a call of a routine. `None` if it needs no routine.
fn replace<'m>(module: &'m Module, instruction: Value<'m>) -> Option<()> {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let operands: Vec<_> = if opcode == LLVMCall { instruction.arguments() } else { instruction.operands().collect() };
    let (code, to) = (module.before(instruction), instruction.ty().lane());
    let each_lane = |make: &dyn Fn(&[Value<'m>]) -> Value<'m>| code.each_lane(instruction.ty(), &operands, make);
    // A program may compute on a lane that it never set, and to LLVM a branch on such a lane is undefined.
    let call = |routine: &str, lane: &[Value<'m>]| {
        code.call(&format!("__vulcl_{routine}"), to, &lane.iter().map(|&it| code.frozen(it)).collect::<Vec<_>>())
    };
    let outweighs = |it: &Value| it.bits().is_some_and(|bits| f64::from_bits(bits).abs() >= OUTWEIGHS_SUBNORMALS);
    let add = |terms: [Value<'m>; 2]| match terms.iter().any(outweighs) {
        true => code.float_operation(LLVMFAdd, terms[0], terms[1]),
        false => call("unflushed_add", &terms),
    };
    let replacement = match opcode {
        LLVMFAdd | LLVMFSub | LLVMFCmp if operands.iter().any(outweighs) => return None,
        LLVMFAdd => each_lane(&|lane| add([lane[0], lane[1]])),
        LLVMFSub => each_lane(&|lane| add([lane[0], code.float_negation(lane[1])])),
        LLVMFMul => each_lane(&|lane| call("unflushed_multiply", lane)),
        LLVMFDiv => each_lane(&|lane| call("unflushed_divide", lane)),
        LLVMFCmp => {
            let outcomes = module.word(instruction.float_predicate() as u32);
            each_lane(&|lane| call("soft_compare", &[lane[0], lane[1], outcomes]))
        }
        LLVMCall => {
            let routine = match Intrinsic::of(instruction)? {
                Intrinsic::Llvm(Llvm::Float(MulAdd)) => None,
                Intrinsic::Llvm(Llvm::Float(op @ (Floor | Ceil))) => Some(format!("unflushed_{}", op.name())),
                Intrinsic::Hardware(op @ (HardwareOp::Min | HardwareOp::Max)) => Some(format!("soft_{}", op.name())),
                Intrinsic::Hardware(op) => Some(format!("unflushed_{}", op.name())),
                _ => return None,
            };
            each_lane(&|lane| match &routine {
                Some(routine) => call(routine, lane),
                None => add([call("unflushed_multiply", &lane[..2]), lane[2]]),
            })
        }
        _ => return None,
    };
    instruction.replace_uses(replacement);
    Some(())
}
