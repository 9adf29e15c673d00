//! Keeps the largest kernels from the optimiser, some of whose passes take the square of a kernel's size.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::optimiser;

const MOST_INSTRUCTIONS: usize = 30_000;
const MOST_BLOCKS: usize = 1500;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    for kernel in module.kernels() {
        let blocks = kernel.blocks();
        // A computed goto is for the emitter to report.
        let is_plain = blocks.iter().all(|block| block.ends_plainly());
        if !is_plain || blocks.len() > MOST_BLOCKS || kernel.instructions().count() > MOST_INSTRUCTIONS {
            optimiser::exempt(kernel);
        }
    }
    Ok(())
}
