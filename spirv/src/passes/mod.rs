//! The passes from LLVM IR to LLVM IR, in the order in which they run.
//!
//! Each line is a module, `STAGE/PASS.rs`, with a function `run(&mut Module, &mut Build) -> Result<()>`. The line
//! declares the module too, and may add a condition on the target. A stage's string names it in the driver's trace.
//! Every pass must leave valid IR.

mod common;
#[macro_use]
mod runner;

pub use common::legend::Legends;
pub use common::optimiser::{exempt, is_optimised};
pub use runner::{Build, names, run};

passes! { FOR_PROGRAM |target|
    /// Makes a whole program of the front end's IR, in which nothing is undefined that OpenCL C defines.
    prepare "built-ins" {
        keep_kernels,
        check_recursion,
        forget_noalias,
        store_lanes,
        mark_operations if target.guards.counters,
        narrow_doubles,
        split_wide_integers,
        link_builtins,
        define_unspecified,
    }
    /// Leaves each kernel as one function, which calls only intrinsics.
    flatten "optimisation" {
        detect_races if target.guards.races,
        count_work if target.guards.counters,
        witness_accesses if target.guards.checks,
        inline,
        resolve_generic,
        evaluate_constructors,
        lock_wide_atomics if !target.global_int64_atomics || !target.local_int64_atomics,
        software_doubles if target.software_float64,
        subnormal_doubles if target.flushes_doubles(),
        gather_calls,
    }
    /// From `clean_up` on, control flow is reducible and every branch has at most two ways.
    tidy "optimisation" {
        simplify,
        unroll_for_arrays,
        clean_up,
        dispatch_calls,
        check_definitions,
        mark_block_images,
        exempt_giants,
        settle_floats,
        exempt_instrumented if target.guards.has_instruments(),
    }
}

passes! { FOR_VARIANT |target|
    /// Checks report the accesses that the source makes, so they go without.
    optimise "optimisation" {
        assume if !target.guards.checks,
        load_lanes if !target.guards.checks,
        scope_aliases if !target.guards.checks,
        invert_divisors if !target.guards.checks,
        combine if !target.guards.checks,
        sink_stores if !target.guards.checks,
        unroll_counted if !target.guards.any(),
    }
    /// Adds code that LLVM must not optimise freely.
    finish "SPIR-V" {
        coarsen if !target.guards.any(),
        unroll_predicated if !target.guards.any() && target.tuning.predicates_loops,
        align_rows if !target.guards.any() && !target.binds_buffers(),
        index_memory if !target.guards.checks,
        merge_accesses if !target.guards.checks && !target.binds_buffers(),
        add_guards if target.guards.any(),
        hide_constants,
    }
}
