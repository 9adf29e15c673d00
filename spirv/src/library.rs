//! Links the built-in library into a program, and routes to it the operations that Vulkan does too loosely.

use crate::error::Result;
use crate::llvm::{Linkage, Module, Opcode, Space, TypeKind, Value};
use crate::{generic, symbol};
use std::collections::BTreeSet;
use std::ffi::CStr;
use vulcl_interface::Target;

// FILES holds bitcode; INDEX, sorted by symbol, holds a start and a length in SYMBOLS, and a file's number.
include!(concat!(env!("OUT_DIR"), "/library.rs"));

/// Marks a module built with `-cl-fp32-correctly-rounded-divide-sqrt`.
pub const CORRECT_ROUNDING: &CStr = c"vulcl.correct_rounding";

/// The built-in that means the same as an LLVM intrinsic, which comes from one of clang's `__builtin_*`.
fn equivalent(intrinsic: &str, is_double: bool) -> Option<&str> {
    match intrinsic {
        "cos" | "exp" | "exp2" | "fma" | "log" | "log10" | "log2" | "pow" | "round" | "sin" | "sqrt" | "tan" => {
            Some(intrinsic)
        }
        "maxnum" => Some("fmax"),
        "minnum" => Some("fmin"),
        // lavapipe's instructions for doubles are wrong above 2^24.
        "nearbyint" | "rint" | "roundeven" if is_double => Some("rint"),
        "trunc" if is_double => Some("trunc"),
        _ => None,
    }
}

fn file_of(symbol: &str) -> Option<usize> {
    let name = |&(start, length, _): &(u32, u16, u16)| &SYMBOLS[start as usize..][..length.into()];
    INDEX.binary_search_by_key(&symbol, name).ok().map(|found| INDEX[found].2.into())
}

/// Leaves the module with a definition of every built-in that it calls, and that those call.
pub fn link(module: &mut Module, target: &Target) -> Result<()> {
    link_after(module, target, |module| {
        module.functions().flat_map(Value::instructions).for_each(|instruction| {
            route(module, instruction);
            generic::adapt(module, instruction, |symbol| file_of(symbol).is_some());
        });
    })
}

/// For calls that are added after [`link`], whose results mustn't be routed again.
pub fn link_unrouted(module: &mut Module, target: &Target) -> Result<()> {
    link_after(module, target, |_| {})
}

fn link_after(module: &mut Module, target: &Target, add_calls: impl Fn(&Module)) -> Result<()> {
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
    let lanewise = |name: &str, operands: Vec<Value<'m>>| {
        let symbol = symbol::join(name, &lane.repeat(operands.len()));
        instruction.replace_uses(module.before(instruction).call_lanewise(&symbol, &operands));
    };
    // Relaxed math loosens only float division.
    if instruction.is(Opcode::LLVMFDiv) && !(instruction.is_relaxed() && lane == "f") {
        lanewise("__vulcl_divide", instruction.operands().collect());
    } else if instruction.is(Opcode::LLVMFPTrunc) && instruction.operand(0).ty().lane().kind() == TypeKind::Double {
        // Vulkan drivers go to half by way of float, and so round twice.
        if lane == "Dh" {
            let (code, symbol) = (module.before(instruction), symbol::join("convert_half", "d"));
            let convert = |double: &[Value<'m>]| code.call(&symbol, instruction.ty().lane(), double);
            instruction.replace_uses(code.each_lane(instruction.ty(), &[instruction.operand(0)], convert));
        }
    } else if instruction.is(Opcode::LLVMFRem) {
        lanewise("fmod", instruction.operands().collect());
    } else if let Some(callee) = instruction.callee().filter(|callee| callee.is_declaration()) {
        let name = callee.name();
        if let Some(builtin) = symbol::llvm_intrinsic(&name).and_then(|it| equivalent(it, lane == "d")) {
            lanewise(builtin, instruction.arguments());
        } else if instruction.is_relaxed() {
            let (name, parameters) = symbol::split(&name);
            let fast = symbol::join(&format!("__vulcl_fast_{name}"), parameters);
            if file_of(&generic::stand_in(&fast)).is_some() {
                module.redirect(instruction, &fast);
            }
        }
    }
}

pub fn depends_on_other_lanes(intrinsic: &str) -> bool {
    intrinsic.strip_prefix("subgroup_").is_some_and(|operation| !["size", "id", "lane"].contains(&operation))
}

/// Answers the library's questions about the device, and lets the passes move and fold its pure intrinsics.
fn resolve_intrinsics(module: &Module, target: &Target) {
    let (double, language) = (target.doubles().unwrap_or_default(), target.language.unwrap_or_default());
    for call in module.functions().flat_map(Value::instructions) {
        let Some(callee) = call.callee().filter(|callee| callee.is_declaration()) else { continue };
        let symbol = callee.name();
        let answer = match symbol::intrinsic(&symbol) {
            None | Some("barrier" | "fence" | "near_fence") => continue,
            Some(name) if depends_on_other_lanes(name) => continue,
            Some("has_atomic_add32") => language.atomic_add32,
            Some("has_atomic_add64") => language.atomic_add64 && !target.flushes_doubles(),
            Some("has_image_filter") => target.filters_images,
            Some("has_float64") => target.float64.is_some(),
            Some("has_software_float64") => target.software_float64,
            Some("has_fused_fma16") => target.float16.is_some_and(|half| half.fused_fma),
            Some("has_fused_fma32") => target.float32.fused_fma,
            Some("has_fused_fma64") => double.fused_fma,
            Some("has_exact_division32") => target.float32.exact_division,
            Some("has_exact_division64") => double.exact_division,
            Some("has_exact_sqrt32") => target.float32.exact_sqrt,
            Some("has_exact_sqrt64") => double.exact_sqrt,
            Some("has_close_exp2") => target.float32.close_exp2,
            Some("keeps_denormals32") => target.float32.keeps_denormals,
            Some("wants_correct_rounding32") => module.has_mark(CORRECT_ROUNDING),
            Some("group_scratch") => {
                let slots = module.integer_type(64).array(language.subgroups.map_or(1, |it| it.per_group) as usize);
                call.replace_uses(module.variable(c"vulcl.collectives", slots, Space::Local));
                continue;
            }
            Some("hardware_divide") => {
                call.replace_uses(module.before(call).divide(call.operand(0), call.operand(1)));
                continue;
            }
            Some(name) => {
                // clang marks every call as one that work-items make together.
                call.remove_attribute("convergent");
                callee.remove_attribute("convergent");
                // A texel may be out of bounds where the program doesn't ask for it.
                if name == "image_words" || !name.starts_with("image_") {
                    callee.add_attribute("speculatable");
                }
                continue;
            }
        };
        call.replace_uses(call.ty().integer(answer.into()));
    }
}

/// After inlining: makes constants of the samplers in the source, so that only their own addressing is left.
pub fn resolve_samplers(module: &Module) {
    let name = |call: Value| call.callee().map(|callee| callee.name().into_owned()).unwrap_or_default();
    let Some(query) = module.functions().find(|it| symbol::intrinsic(&it.name()) == Some("sampler_bits")) else {
        return;
    };
    for call in module.functions().flat_map(Value::instructions).filter(|call| call.callee() == Some(query)) {
        if name(call.operand(0)) == symbol::SAMPLER_LITERAL {
            call.replace_uses(call.operand(0).operand(0));
        }
    }
}
