//! LLVM's middle end: it folds, hoists out of loops, keeps memory in registers, and drops redundant loads and stores.
//!
//! Loops are unrolled in full between two rounds of that, since each makes more work for the other. No pass here copies
//! a block to thread a jump or to unswitch a loop, which would keep work-items apart that should meet again.

use crate::analysis::control::loops::Loop;
use crate::analysis::control::nest::Nest;
use crate::analysis::cost;
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::passes::Build;
use crate::passes::common::llvm_passes::{run_if_it_frees_arrays, unroll};
use crate::passes::common::optimiser::{self, INSTCOMBINE};
use std::collections::HashSet;

/// Works out the second test of `a && b` ahead where that takes a few instructions, so that a loop has one exit.
const JOIN_EXITS: &str = "simplifycfg<bonus-inst-threshold=8>";

/// An outer loop becomes one block only once its inner loops are gone.
const MOST_LEVELS: usize = 3;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    module.set_native_integers();
    // The library works on the bits of a float where it may be subnormal. That must not become float arithmetic.
    optimiser::kernels(module).for_each(|kernel| kernel.add_attribute("noimplicitfloat"));
    let round = format!(
        "{INSTCOMBINE},simplifycfg,correlated-propagation,loop-mssa(loop-rotate,licm),gvn,dse,\
         loop(indvars,loop-deletion),{INSTCOMBINE},simplifycfg,adce"
    );
    optimiser::run(module, &format!("{JOIN_EXITS},{round}"), |_| true)?;

    let has_loops = |kernel: &Value| Nest::of(*kernel).headers().next().is_some();
    let with_loops: HashSet<_> =
        optimiser::kernels(module).filter(has_loops).map(|it| it.name().into_owned()).collect();
    let had_loops = |kernel: Value| with_loops.contains(&*kernel.name());
    optimiser::run(module, &unroll("O2"), had_loops)?;
    run_if_it_frees_arrays(module, &unroll("O3"), had_loops, |_| true)?;
    for _ in 0..MOST_LEVELS {
        if !ask_to_unroll(module, build.target.tuning.most_unrolled.into()) {
            break;
        }
        optimiser::run(module, &format!("{},{INSTCOMBINE},loop-mssa(licm),simplifycfg", unroll("O2")), had_loops)?;
    }
    optimiser::run(module, &format!("sroa,{round}"), had_loops)
}

/// Marks the loops of one block that are short enough in all. Tells whether there are any.
fn ask_to_unroll(module: &Module, most_unrolled: u64) -> bool {
    let blocks = optimiser::kernels(module).flat_map(Value::blocks);
    let loops = blocks.filter_map(Loop::of).filter(|found| !found.block.has_loop_hint("llvm.loop.unroll"));
    let is_short = |found: &Loop| {
        let size: u64 = found.block.instructions().map(cost::size).sum();
        found.trip_count().is_some_and(|count| count.saturating_mul(size) <= most_unrolled)
    };
    loops.filter(is_short).inspect(|found| found.block.set_loop_hint("llvm.loop.unroll.full", None)).count() > 0
}
