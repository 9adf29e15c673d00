//! Links the parts of the built-in library, `kernels/builtins`, that a module calls.

use crate::analysis::intrinsics::{CORRECT_ROUNDING, Effect, Fact, HardwareOp, Intrinsic};
use crate::error::Result;
use crate::llvm::{Linkage, Module, Opcode::LLVMFDiv, Space, Value};
use std::collections::BTreeSet;
use vulcl_interface::Target;

// FILES holds bitcode; INDEX, sorted by symbol, holds a start and a length in SYMBOLS, and a file's number.
include!(concat!(env!("OUT_DIR"), "/library.rs"));

pub fn defines(symbol: &str) -> bool {
    file_of(symbol).is_some()
}

fn file_of(symbol: &str) -> Option<usize> {
    let name = |&(start, length, _): &(u32, u16, u16)| &SYMBOLS[start as usize..][..length.into()];
    INDEX.binary_search_by_key(&symbol, name).ok().map(|found| INDEX[found].2.into())
}

/// Defines every built-in that the module calls, and that those call. `add_calls` runs before each round of linking, so
/// it sees the library's code too.
pub fn link(module: &mut Module, target: &Target, add_calls: impl Fn(&Module)) -> Result<()> {
    loop {
        add_calls(module);
        let missing = module.functions().chain(module.variables()).filter(|it| it.is_declaration() && it.is_used());
        let narrow = |symbol: &str| target.emulated.addresses.then(|| file_of(&format!("{NARROW}{symbol}")))?;
        let files: BTreeSet<_> = missing.filter_map(|it| narrow(&it.name()).or_else(|| file_of(&it.name()))).collect();
        if files.is_empty() {
            resolve_intrinsics(module, target);
            return Ok(());
        }
        for file in files {
            let part = module.context().parse_lazily(FILES[file])?;
            // The linker takes a definition of this linkage only where it is wanted.
            let public = |it: &Value| !it.is_declaration() && it.linkage() == Linkage::LLVMExternalLinkage;
            let definitions = part.functions().chain(part.variables()).filter(public);
            definitions.for_each(|it| it.set_linkage(Linkage::LLVMLinkOnceODRLinkage));
            module.link(part)?;
        }
    }
}

/// Answers the library's questions about the target, and tells LLVM which of the library's intrinsics it may move.
fn resolve_intrinsics(module: &Module, target: &Target) {
    for call in module.functions().flat_map(Value::instructions) {
        let Some((intrinsic, callee)) = Intrinsic::of(call).zip(call.callee()) else { continue };
        match intrinsic {
            Intrinsic::Llvm(_) | Intrinsic::Printf | Intrinsic::SamplerLiteral => {}
            Intrinsic::Fact(fact) => call.replace_uses(call.ty().integer(holds(fact, module, target).into())),
            Intrinsic::GroupScratch => {
                let slots = module.integer_type(64).array(target.subgroups().map_or(1, |it| it.per_group) as usize);
                call.replace_uses(module.variable(c"vulcl.collectives", slots, Space::Local));
            }
            Intrinsic::Hardware(HardwareOp::Divide) => {
                call.replace_uses(module.before(call).float_operation(LLVMFDiv, call.operand(0), call.operand(1)))
            }
            _ if matches!(intrinsic.effect(), Effect::Synchronises | Effect::Pinned) => {}
            _ => {
                // clang marks every call as one that work-items make together.
                [call, callee].into_iter().for_each(|it| it.remove_attribute("convergent"));
                if intrinsic.effect() == Effect::None {
                    callee.add_attribute("speculatable");
                }
            }
        }
    }
}

fn holds(fact: Fact, module: &Module, target: &Target) -> bool {
    let (double, language) = (target.doubles().unwrap_or_default(), target.language.unwrap_or_default());
    let has_raw_extremes = |traits: vulcl_interface::FloatTraits| !traits.keeps_denormals && !traits.flushes_extremes;
    match fact {
        Fact::AtomicAdd32 => language.atomic_add32,
        Fact::AtomicAdd64 => language.atomic_add64 && !target.flushes_doubles(),
        Fact::ImageFilter => target.filters_images,
        Fact::ImageSwizzle => target.swizzles_images,
        Fact::Float64 => target.float64.is_some(),
        Fact::SoftwareFloat64 => target.software_float64,
        Fact::FusedFma16 => target.float16.is_some_and(|half| half.fused_fma),
        Fact::FusedFma32 => target.float32.fused_fma,
        Fact::FusedFma64 => double.fused_fma,
        Fact::ExactDivision32 => target.float32.exact_division,
        Fact::ExactDivision64 => double.exact_division,
        Fact::ExactSqrt32 => target.float32.exact_sqrt,
        Fact::ExactSqrt64 => double.exact_sqrt,
        Fact::CloseRoots => target.float32.close_roots,
        Fact::DotProduct => target.integer_dot_product,
        Fact::CloseExp2 => target.float32.close_exp2,
        Fact::KeepsDenormals32 => target.float32.keeps_denormals,
        Fact::RawExtremes16 => target.float16.is_some_and(has_raw_extremes),
        Fact::RawExtremes32 => has_raw_extremes(target.float32),
        Fact::CorrectRounding32 => module.has_mark(CORRECT_ROUNDING),
    }
}

/// Makes constants of the samplers in the source, so that only the code for their own modes is left. This must follow
/// inlining.
pub fn resolve_samplers(module: &Module) {
    for call in Intrinsic::SamplerBits.declarations(module).flat_map(Value::users) {
        if Intrinsic::SamplerLiteral.is_called_by(call.operand(0)) {
            call.replace_uses(call.operand(0).operand(0));
        }
    }
}
