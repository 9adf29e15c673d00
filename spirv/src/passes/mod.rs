//! The passes from LLVM IR to LLVM IR, in the order in which they run.
//!
//! Each line is a module, `STAGE/PASS.rs`, with a function `run(&mut Module, &mut Build) -> Result<()>`. The line
//! declares the module too, and may add a condition on the target. A stage's string names it in the driver's trace.
//! Every pass must leave valid IR.

mod common;
#[macro_use]
mod runner;

pub use runner::{Build, names, run};

passes! { |target|
    /// Makes a whole program of the front end's IR, in which nothing is undefined that OpenCL C defines.
    prepare "built-ins" {
        keep_kernels,
        check_recursion,
        narrow_doubles,
        link_builtins,
        define_unspecified,
    }
    /// Leaves each kernel as one function, which calls only intrinsics.
    flatten "optimisation" {
        witness_accesses if target.guards.checks,
        inline,
        resolve_generic,
        evaluate_constructors,
        software_doubles if target.software_float64,
        subnormal_doubles if target.flushes_doubles(),
        gather_calls,
    }
    /// From `clean_up` on, control flow is reducible and every branch has at most two ways.
    optimise "optimisation" {
        simplify,
        unroll_for_arrays,
        clean_up,
        dispatch_calls,
    }
    /// Adds code that LLVM must not optimise freely.
    finish "SPIR-V" {
        check_definitions,
        add_guards if target.guards.any(),
        unroll_counted if !target.guards.any(),
        coarsen if !target.guards.any(),
        unroll_predicated if !target.guards.any(),
    }
}
