//! Unrolls short loops that have a constant stride and a trip count that is known when they start, as in a row times a
//! column.
//!
//! LLVM unrolls these with a remainder loop. Its strength reduction then steps a pointer for each load, instead of
//! computing an index. That rewrites every loop of a kernel. It would hide the parts of local and private offsets from
//! the Vulkan driver, so kernels with such memory are left alone.

use crate::analysis::loops::Loop;
use crate::error::Result;
use crate::llvm::{Module, Space, Value};
use crate::passes::Build;
use crate::passes::common::llvm_passes;
use std::collections::HashSet;

const PASSES: &str = "loop-unroll<O2;no-partial;no-peeling;no-upperbound>,simplifycfg,loop(loop-reduce),early-cse";

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    let mut chosen = HashSet::new();
    for kernel in module.kernels().filter(|&kernel| has_only_buffers(kernel)) {
        for found in kernel.blocks().into_iter().filter_map(Loop::of).filter(Loop::is_regular) {
            if let Some(iterations) = found.unroll_factor(module) {
                found.block.set_loop_hint("llvm.loop.unroll.count", module.word(iterations as u32));
                chosen.insert(kernel.name().into_owned());
            }
        }
    }
    if chosen.is_empty() {
        return Ok(());
    }
    module.run_function_passes(PASSES, |kernel| chosen.contains(&*kernel.name()))?;
    llvm_passes::make_structurable(module)
}

fn has_only_buffers(kernel: Value) -> bool {
    let is_buffer = |value: Value| matches!(value.ty().space(), None | Some(Space::Global | Space::Constant));
    // A call's callee is an operand too, with the type of a private pointer.
    kernel.instructions().all(|it| it.operands().filter(|&operand| Some(operand) != it.callee()).all(is_buffer))
}
