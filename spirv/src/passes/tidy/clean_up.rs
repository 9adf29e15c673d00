//! Infers the address spaces of generic pointers, drops dead code, and makes control flow reducible.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::llvm_passes;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    module.run_passes("function(infer-address-spaces,sroa,early-cse,simplifycfg,adce,lower-constant-intrinsics)")?;
    llvm_passes::make_structurable(module)
}
