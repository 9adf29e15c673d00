//! Drops whatever no kernel needs, and hides the program's other names so that they can't clash with the library's.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::llvm_passes;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    llvm_passes::internalize(module);
    Ok(module.run_passes("globaldce")?)
}
