//! Unrolls further where that makes every index into a private array constant.
//!
//! Only such an array can stay in registers, which is worth far longer code. A trial on a copy of the module shows
//! which kernels get rid of an array that way. The others stay short.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;
use crate::passes::common::llvm_passes::{run_if_it_frees_arrays, unroll};

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    run_if_it_frees_arrays(module, &unroll("O3"), |_| true, |_| true)
}
