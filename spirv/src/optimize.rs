//! LLVM's passes. They leave each kernel as one function with reducible control flow and two-way branches.
//!
//! The lists are short because the Vulkan driver optimises again. `instcombine` is left out: it makes odd integer
//! widths, and puns memory.

use crate::error::Result;
use crate::llvm::{Linkage, Module, Opcode, Value};
use crate::structure::Graph;
use std::collections::HashMap;

pub const SIMPLIFY: &str = "sroa,early-cse,instsimplify,simplifycfg";

/// Drops whatever no kernel needs, and keeps the program's own names from meeting the library's.
pub fn keep_only_kernels(module: &mut Module) -> Result<()> {
    internalize(module);
    Ok(module.run_passes("globaldce")?)
}

/// Runs the function passes `first`, and then inlines every call.
pub fn inline(module: &mut Module, first: &str) -> Result<()> {
    prepare_inlining(module, first)?;
    Ok(module.run_passes("always-inline,globaldce")?)
}

/// Runs the function passes `first`, and marks every function for `always-inline`.
pub fn prepare_inlining(module: &mut Module, first: &str) -> Result<()> {
    internalize(module);
    for function in module.functions().filter(|function| !function.is_declaration()) {
        function.remove_attribute("optnone");
        function.remove_attribute("noinline");
        function.add_attribute("alwaysinline");
        function.instructions().filter(|it| it.is(Opcode::LLVMCall)).for_each(|call| call.remove_attribute("noinline"));
    }
    module.retarget();
    Ok(module.run_passes(&format!("function({first}),globaldce"))?)
}

/// For kernels that have nothing left to inline.
pub fn simplify(module: &mut Module) -> Result<()> {
    module.run_passes("function(sroa)")?;
    crate::library::resolve_samplers(module);
    module.run_passes(&format!("function({SIMPLIFY},loop(loop-rotate),{})", unroll("O2")))?;
    unroll_for_private_arrays(module)?;
    let finish = "infer-address-spaces,sroa,early-cse,simplifycfg,adce,lower-constant-intrinsics";
    module.run_passes(&format!("function({finish})"))?;
    make_structurable(module)
}

pub fn make_structurable(module: &mut Module) -> Result<()> {
    module.run_passes("function(lower-switch),globaldce")?;
    // Where a block leads to two entries of one loop, LLVM 22's fix-irreducible redirects one edge but moves the phi
    // values of both. Splitting the edges first leaves no such block.
    let is_irreducible = |function: Value| Graph::new(&function.successor_lists()).is_none();
    Ok(module.run_function_passes("break-crit-edges,fix-irreducible", is_irreducible)?)
}

fn internalize(module: &Module) {
    let hidden = module.functions().filter(|function| !function.is_kernel()).chain(module.variables());
    // Lists such as `llvm.compiler.used` must keep their linkage.
    let defined = hidden.filter(|it| !it.is_declaration() && it.linkage() != Linkage::LLVMAppendingLinkage);
    defined.for_each(|it| it.set_linkage(Linkage::LLVMInternalLinkage));
}

fn unroll(level: &str) -> String {
    format!("loop-unroll<{level};no-partial;no-runtime;no-peeling;no-upperbound>,instsimplify,simplifycfg,sroa")
}

/// An array stays in registers only where every index is constant, which is worth far longer code. A trial on a copy
/// shows which kernels lose an array that way; the others stay short.
fn unroll_for_private_arrays(module: &mut Module) -> Result<()> {
    let arrays = |function: Value| function.instructions().filter(|it| it.is(Opcode::LLVMAlloca)).count();
    if module.functions().all(|function| arrays(function) == 0) {
        return Ok(());
    }
    let mut trial = module.clone();
    trial.run_function_passes(&unroll("O3"), |function| arrays(function) > 0)?;
    let left: HashMap<_, _> = trial.functions().map(|it| (it.name().into_owned(), arrays(it))).collect();
    Ok(module.run_function_passes(&unroll("O3"), |function| left[&*function.name()] < arrays(function))?)
}
