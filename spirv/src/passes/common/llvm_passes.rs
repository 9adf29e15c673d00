//! The lists of LLVM's own passes that several of ours run.
//!
//! None has `instcombine`, which makes integers of odd widths and reads memory as other types than it was written as.

use crate::analysis::control::graph::Graph;
use crate::error::Result;
use crate::llvm::{Linkage, Module, Opcode, Value};
use std::collections::HashMap;

pub const SIMPLIFY: &str = "sroa,early-cse,instsimplify,simplifycfg";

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

/// Leaves reducible control flow and two-way branches, which the emitter needs.
pub fn make_structurable(module: &mut Module) -> Result<()> {
    module.run_passes("function(lower-switch),globaldce")?;
    // Where a block leads to two entries of one loop, LLVM 22's fix-irreducible redirects one edge but moves the phi
    // values of both. Splitting the edges first leaves no such block.
    let is_irreducible = |function: Value| Graph::new(&function.successor_lists()).is_none();
    Ok(module.run_function_passes("break-crit-edges,fix-irreducible", is_irreducible)?)
}

/// Gives internal linkage to all but the kernels, so that LLVM may drop whatever they don't need.
pub fn internalize(module: &Module) {
    let hidden = module.functions().filter(|function| !function.is_kernel()).chain(module.variables());
    // Lists such as `llvm.compiler.used` must keep their linkage.
    let defined = hidden.filter(|it| !it.is_declaration() && it.linkage() != Linkage::LLVMAppendingLinkage);
    defined.for_each(|it| it.set_linkage(Linkage::LLVMInternalLinkage));
}

/// Unrolls loops in full, up to the threshold that `llvm::Context` sets for the level.
pub fn unroll(level: &str) -> String {
    format!("loop-unroll<{level};no-partial;no-runtime;no-peeling;no-upperbound>,instsimplify,simplifycfg,sroa")
}

/// Tries function passes on a copy of each function that is `wanted`. They run on the function itself if the copy has
/// lost a private array, and is `acceptable`.
pub fn run_if_it_frees_arrays(
    module: &mut Module,
    passes: &str,
    wanted: impl Fn(Value) -> bool,
    acceptable: impl Fn(Value) -> bool,
) -> Result<()> {
    let arrays = |function: Value| function.instructions().filter(|it| it.is(Opcode::LLVMAlloca)).count();
    let is_tried = |function: Value| arrays(function) > 0 && wanted(function);
    if !module.functions().any(is_tried) {
        return Ok(());
    }
    let mut trial = module.clone();
    trial.run_function_passes(passes, is_tried)?;
    let accepted = trial.functions().filter(|&it| acceptable(it));
    let left: HashMap<_, _> = accepted.map(|it| (it.name().into_owned(), arrays(it))).collect();
    let gains = |function: Value| left.get(&*function.name()).is_some_and(|&left| left < arrays(function));
    Ok(module.run_function_passes(passes, gains)?)
}
