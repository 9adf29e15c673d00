//! Turns private objects into values, folds what is constant, and unrolls small loops.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::library;
use crate::passes::common::llvm_passes::{SIMPLIFY, unroll};

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    module.run_passes("function(sroa)")?;
    library::resolve_samplers(module);
    Ok(module.run_passes(&format!("function({SIMPLIFY},loop(loop-rotate),{})", unroll("O2")))?)
}
