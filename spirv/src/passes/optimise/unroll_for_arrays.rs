//! Unrolls further where that makes every index into a private array constant.
//!
//! Only such an array can stay in registers, which is worth far longer code. A trial on a copy of the module shows
//! which kernels get rid of an array that way. The others stay short.

use crate::error::Result;
use crate::llvm::{Module, Opcode, Value};
use crate::passes::Build;
use crate::passes::common::llvm_passes::unroll;
use std::collections::HashMap;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    let arrays = |function: Value| function.instructions().filter(|it| it.is(Opcode::LLVMAlloca)).count();
    if module.functions().all(|function| arrays(function) == 0) {
        return Ok(());
    }
    let mut trial = module.clone();
    trial.run_function_passes(&unroll("O3"), |function| arrays(function) > 0)?;
    let left: HashMap<_, _> = trial.functions().map(|it| (it.name().into_owned(), arrays(it))).collect();
    Ok(module.run_function_passes(&unroll("O3"), |function| left[&*function.name()] < arrays(function))?)
}
