//! Runs the constructors of C++ objects at program scope, and makes their results the objects' initial values.
//!
//! LLVM can evaluate a constructor only once its calls are inlined.

use crate::error::{Result, error};
use crate::llvm::{Module, ValueKind};
use crate::passes::Build;

/// clang's list of the constructors.
const LIST: &str = "llvm.global_ctors";

fn are_left(module: &Module) -> bool {
    let list = module.variables().find(|variable| variable.name() == LIST);
    list.and_then(|list| list.initializer()).is_some_and(|entries| entries.kind() == ValueKind::Aggregate)
}

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    if are_left(module) {
        module.run_passes("globalopt,globaldce")?;
    }
    match are_left(module) {
        true => Err(error!("the constructor of an object at program scope must be one that the compiler can evaluate")),
        false => Ok(()),
    }
}
