//! Does arithmetic on integers of 128 bits in pairs of halves, with `kernels/builtins/integer/wide.cl`.
//!
//! OpenCL C only reserves such a type. But clang has `__int128`, and gives `long long` as many bits, so the vendors'
//! compilers take both.

use crate::error::Result;
use crate::llvm::{IntPredicate::*, Module, Opcode::*, Type, TypeKind, Value, ValueKind};
use crate::passes::Build;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let has_wide =
        |function: Value| function.instructions().any(|it| it.operands().chain([it]).any(|it| is_wide(it.ty())));
    if !module.functions().any(has_wide) {
        return Ok(());
    }
    build.notes += "warning: OpenCL C has no integers of more than 64 bits. `long long` and `__int128` have 128 here\n";
    module.run_function_passes("lower-switch", has_wide)?;
    for function in module.functions() {
        let replaced: Vec<_> = function
            .instructions()
            .collect::<Vec<_>>()
            .into_iter()
            .filter(|&it| replace(module, it).is_some())
            .collect();
        module.discard(function, replaced);
    }
    module.remove_unreachable_blocks();
    Ok(())
}

fn is_wide(ty: Type) -> bool {
    ty.kind() == TypeKind::Integer(128)
}

/// `None` for an instruction that can stay.
fn replace<'m>(module: &'m Module, instruction: Value<'m>) -> Option<()> {
    let ValueKind::Instruction(opcode) = instruction.kind() else { return None };
    let (from, to) = (instruction.operands().next()?.ty(), instruction.ty());
    if !is_wide(from) && !is_wide(to) {
        return None;
    }
    let (code, half) = (module.before(instruction), module.integer_type(64));
    let (pair, first) = (half.vector(2), instruction.operand(0));
    let halves = |index| code.reinterpret(instruction.operand(index), pair);
    let call = |name: &str, result, arguments: &[_]| code.call(&format!("__vulcl_wide_{name}"), result, arguments);
    let wide = |name: &str, arguments: &[_]| code.reinterpret(call(name, pair, arguments), to);
    let sign = |is_signed| if is_signed { "signed" } else { "unsigned" };
    let float = |ty: Type| match ty.kind() {
        TypeKind::Float => Some("float"),
        TypeKind::Double => Some("double"),
        _ => None,
    };
    let alike = |access: Value<'m>| {
        access.set_alignment(instruction.alignment());
        if instruction.is_volatile() { access.made_volatile() } else { access }
    };
    let replacement = match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMShl | LLVMLShr | LLVMAShr
        | LLVMAnd | LLVMOr | LLVMXor => {
            wide(&format!("{opcode:?}").trim_start_matches("LLVM").to_lowercase(), &[halves(0), halves(1)])
        }
        LLVMICmp => {
            let (predicate, is_signed) = match instruction.int_predicate() {
                LLVMIntULT => (LLVMIntSLT, false),
                LLVMIntULE => (LLVMIntSLE, false),
                LLVMIntUGT => (LLVMIntSGT, false),
                LLVMIntUGE => (LLVMIntSGE, false),
                predicate => (predicate, true),
            };
            let order = call(&format!("order_{}", sign(is_signed)), module.integer_type(32), &[halves(0), halves(1)]);
            code.compare(predicate, order, module.word(0))
        }
        LLVMTrunc if to.number_bits()? <= 64 => code.resize(code.lane(halves(0), module.word(0)), to, false),
        LLVMZExt | LLVMSExt if from.number_bits()? <= 64 => {
            wide(&format!("from_{}", sign(opcode == LLVMSExt)), &[code.resize(first, half, opcode == LLVMSExt)])
        }
        LLVMSIToFP | LLVMUIToFP => call(&format!("{}_to_{}", sign(opcode == LLVMSIToFP), float(to)?), to, &[halves(0)]),
        LLVMFPToSI | LLVMFPToUI => wide(&format!("from_{}", float(from)?), &[first]),
        // LLVM would take a private one apart with shifts of its own.
        LLVMLoad => code.reinterpret(alike(code.load(pair, first)), to),
        LLVMStore => {
            alike(code.store(halves(0), instruction.operand(1)));
            return Some(());
        }
        _ => return None,
    };
    instruction.replace_uses(replacement);
    Some(())
}
