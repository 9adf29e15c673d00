//! Keeps kernels with instruments from the optimiser, whose variants would only multiply their long compilations.
//!
//! Their rounding is settled by now, so they give the same bits as without.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::optimiser;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    module.kernels().for_each(optimiser::exempt);
    Ok(())
}
