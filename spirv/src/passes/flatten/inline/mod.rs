//! Inlines every call, except those of functions that are worth sharing.
//!
//! Vulkan drivers inline every function, so one that is called often has to be shared in our own output. Where a kernel
//! would grow past the target's budget, the calls of its costliest functions stay. `gather_calls` then gives the kernel
//! one copy of each, and after the optimiser `dispatch_calls` joins the copies with jumps.

mod budget;

use crate::analysis::calls::{calls_in, levels};
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::passes::Build;
use crate::passes::common::llvm_passes;
use vulcl_interface::Target;

/// Calls that nest less deeply than this are inlined in one go.
const PIECE_LEVELS: usize = 32;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    within_budget(module, llvm_passes::SIMPLIFY, build.target)
}

/// Runs the function passes `first`, and then inlines every call that the target's budget allows.
pub fn within_budget(module: &mut Module, first: &str, target: &Target) -> Result<()> {
    llvm_passes::prepare_inlining(module, first)?;
    let plan = budget::plan(module, target)?;
    plan.shared.iter().filter_map(|name| module.function(name)).for_each(|it| it.remove_attribute("alwaysinline"));
    inline_marked(module)?;
    // Kernels that fit the budget get every call inlined, even of a function that other kernels share.
    let inlines_all = |function: &Value| [&plan.shared, &plan.kernels].iter().all(|it| !it.contains(&*function.name()));
    for _ in 0..plan.shared.len() {
        let left: Vec<_> = module.functions().filter(inlines_all).flat_map(calls_in).collect();
        if left.is_empty() {
            break;
        }
        left.into_iter().for_each(|(call, _)| call.add_attribute("alwaysinline"));
        module.run_passes("always-inline,globaldce")?;
    }
    Ok(())
}

/// LLVM copies a function into its caller, and then both into the next, so its time is quadratic in the length of a
/// chain of calls. So a long chain is first inlined in pieces, and then the pieces are joined.
fn inline_marked(module: &mut Module) -> Result<()> {
    let (levels, mut stride) = (levels(module), PIECE_LEVELS);
    loop {
        let ends = levels.iter().skip(stride - 1).step_by(stride).flatten();
        let is_marked = |name: &&String| module.function(name).is_some_and(|it| it.has_attribute("alwaysinline"));
        let held: Vec<_> = ends.filter(is_marked).collect();
        held.iter().filter_map(|name| module.function(name)).for_each(|it| it.remove_attribute("alwaysinline"));
        module.run_passes("always-inline,globaldce")?;
        if stride > levels.len() {
            return Ok(());
        }
        held.iter().filter_map(|name| module.function(name)).for_each(|it| it.add_attribute("alwaysinline"));
        stride *= PIECE_LEVELS;
    }
}
