//! Loops with a constant stride and a trip count that is known when they start, as in a row times a column.
//!
//! LLVM unrolls these without switching laps off, and then steps a pointer for each load in place of working out its
//! index. That last pass rewrites every loop of a kernel. It would hide the parts of local and private offsets from
//! the Vulkan driver, so kernels with such memory are left alone.

use super::laps::Loop;
use crate::error::Result;
use crate::llvm::{Module, Space, Value};
use std::collections::HashSet;

const PASSES: &str = "loop-unroll<O2;no-partial;no-peeling;no-upperbound>,simplifycfg,loop(loop-reduce),early-cse";

pub fn unroll(module: &mut Module) -> Result<()> {
    let mut chosen = HashSet::new();
    for kernel in module.kernels().filter(|&kernel| has_only_far_memory(kernel)) {
        for found in kernel.blocks().into_iter().filter_map(Loop::of).filter(Loop::is_regular) {
            if let Some(laps) = found.laps_at_once(module) {
                found.block.set_loop_hint("llvm.loop.unroll.count", module.integer_type(32).integer(laps as u64));
                chosen.insert(kernel.name().into_owned());
            }
        }
    }
    if chosen.is_empty() {
        return Ok(());
    }
    module.run_function_passes(PASSES, |kernel| chosen.contains(&*kernel.name()))?;
    crate::optimize::make_structurable(module)
}

fn has_only_far_memory(kernel: Value) -> bool {
    let is_far = |value: Value| matches!(value.ty().space(), None | Some(Space::Global | Space::Constant));
    // A function that is called has a pointer's type too.
    kernel.instructions().all(|it| it.operands().filter(|&operand| Some(operand) != it.callee()).all(is_far))
}
