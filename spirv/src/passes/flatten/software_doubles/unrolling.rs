//! Decides which loops over doubles are unrolled, where LLVM's own rules would judge badly.

use crate::analysis::calls::called_body;
use crate::analysis::cost;
use crate::error::Result;
use crate::llvm::{Block, Module, Value};
use crate::passes::common::llvm_passes::{SIMPLIFY, run_if_it_frees_arrays, unroll};
use std::collections::HashMap;

const PRAGMAS: [&str; 3] = ["llvm.loop.unroll.enable", "llvm.loop.unroll.full", "llvm.loop.unroll.count"];

/// A kernel is unrolled to at most one call for this many instructions of the budget, so that `dispatch_calls` needn't
/// fold its segments.
const CALL_BUDGET: u64 = 30;

/// Unrolls loops that keep an array in memory, in kernels that are going to share functions whatever is done. An
/// operation costs those only a call, which on Intel's GPUs is less code than one access to such an array.
///
/// This must run while the operations are still instructions.
pub fn free_arrays(module: &mut Module, budget: u64) -> Result<()> {
    let is_call = |instruction: Value| called_body(instruction).is_some();
    let shares = |function: Value| {
        let size: u64 = routine_sizes(function).sum();
        function.is_kernel() && (size > budget || (size > 0 && function.instructions().any(is_call)))
    };
    let has_few_calls = |function: Value| {
        let calls = routine_sizes(function).count() + function.instructions().filter(|&it| is_call(it)).count();
        calls as u64 <= budget / CALL_BUDGET
    };
    // The last two passes free an array whose indices came from another.
    let passes = format!("loop(loop-rotate),{},instsimplify,sroa", unroll("O3"));
    run_if_it_frees_arrays(module, &passes, shares, has_few_calls)
}

/// The size of each routine that a function's operations are going to call.
fn routine_sizes(function: Value) -> impl Iterator<Item = u64> {
    let of_lanes =
        |it: Value| Some(std::iter::repeat_n(cost::routine_size(it)?, it.ty().member_count().max(1) as usize));
    function.instructions().filter_map(of_lanes).flatten()
}

/// Drops each `#pragma unroll` of a function that `has_routines`, if together they would take it past `budget` and add
/// half to its size.
///
/// The budget for inlining has counted a loop's body only once. Beside a routine a loop's counter costs nothing, and
/// the loop is still unrolled where one without a pragma would be.
pub fn limit_pragmas(module: &mut Module, has_routines: impl Fn(Value) -> bool, budget: u64) -> Result<()> {
    let has_pragma = |block: &Block| PRAGMAS.iter().any(|hint| block.has_loop_hint(hint));
    let is_tried = |function: Value| has_routines(function) && function.blocks().iter().any(has_pragma);
    if !module.functions().any(is_tried) {
        return Ok(());
    }
    let size = |function: Value| function.instructions().map(cost::size).sum::<u64>();
    let mut trial = module.clone();
    trial.run_function_passes(&format!("{SIMPLIFY},loop(loop-rotate),{}", unroll("O2")), is_tried)?;
    let unrolled: HashMap<_, _> = trial.functions().map(|it| (it.name().into_owned(), size(it))).collect();
    for function in module.functions().filter(|&it| is_tried(it)) {
        if unrolled[&*function.name()] > budget.max(size(function) * 3 / 2) {
            function.blocks().into_iter().filter(has_pragma).for_each(Block::remove_loop_hints);
        }
    }
    Ok(())
}
