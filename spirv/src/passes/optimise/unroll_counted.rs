//! Unrolls short loops that have a constant stride and a trip count that is known when they start, as in a row times a
//! column. LLVM does it, with a remainder loop. A search, which may also leave early, keeps that test in each iteration.
//!
//! Where `index_memory` can't have a kernel's buffers, LLVM's strength reduction then steps a pointer for each load.
//! That rewrites every loop of a kernel. It would hide the parts of local and private offsets from the Vulkan driver,
//! so kernels with such memory go without.

use crate::analysis::control::loops::{Loop, unroll_factor_of_search};
use crate::analysis::control::nest::Nest;
use crate::analysis::intrinsics::Intrinsic;
use crate::error::Result;
use crate::llvm::{Module, Space, Value};
use crate::passes::Build;
use crate::passes::common::optimiser::{self, INSTCOMBINE};
use std::collections::HashSet;

const UNROLL: &str = "loop-unroll<O2;no-partial;no-peeling;no-upperbound>,simplifycfg";

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let mut chosen = HashSet::new();
    let has_barrier = |kernel: Value| kernel.instructions().any(|it| Intrinsic::Barrier.is_called_by(it));
    for kernel in optimiser::kernels(module) {
        if !build.target.tuning.unrolls_barriers && has_barrier(kernel) {
            continue;
        }
        let nest = Nest::of(kernel);
        for latch in kernel.blocks() {
            let iterations = match Loop::of(latch) {
                Some(found) => found.unroll_factor(module, build.target.tuning).filter(|_| found.is_regular()),
                None if nest.innermost(latch) == Some(latch) => None,
                None => unroll_factor_of_search(latch, build.target.tuning),
            };
            if let Some(iterations) = iterations {
                latch.set_loop_hint("llvm.loop.unroll.count", Some(module.word(iterations as u32)));
                chosen.insert(kernel.name().into_owned());
            }
        }
    }
    let is_chosen = |kernel: Value| chosen.contains(&*kernel.name());
    optimiser::run(module, &format!("{UNROLL},{INSTCOMBINE},early-cse<memssa>"), is_chosen)?;
    let needs_pointers = !build.assumptions.facts.has_small_buffers && !build.target.emulated.addresses;
    optimiser::run(module, "loop(loop-reduce),early-cse", |it| needs_pointers && is_chosen(it) && has_only_buffers(it))
}

fn has_only_buffers(kernel: Value) -> bool {
    let is_buffer = |value: Value| matches!(value.ty().space(), None | Some(Space::Global | Space::Constant));
    // A call's callee is an operand too, with the type of a private pointer.
    kernel.instructions().all(|it| it.operands().filter(|&operand| Some(operand) != it.callee()).all(is_buffer))
}
