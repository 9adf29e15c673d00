//! Merges loads, and stores, of neighbouring bytes into ones of up to 16, where their alignment allows.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::optimiser;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    // The vectoriser skips a function that has this attribute.
    optimiser::kernels(module).for_each(|kernel| kernel.remove_attribute("noimplicitfloat"));
    optimiser::run(module, "infer-alignment,load-store-vectorizer,dce", |_| true)
}
