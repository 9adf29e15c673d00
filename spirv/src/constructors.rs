//! The constructors of C++ objects at program scope, which run while the program is built.

use crate::error::{Result, error};
use crate::llvm::{Module, ValueKind};

/// clang's list of them.
const LIST: &str = "llvm.global_ctors";

fn are_left(module: &Module) -> bool {
    let list = module.variables().find(|variable| variable.name() == LIST);
    list.and_then(|list| list.initializer()).is_some_and(|entries| entries.kind() == ValueKind::Aggregate)
}

/// Makes their results the objects' initial values. Nothing may be left to inline.
pub fn evaluate(module: &mut Module) -> Result<()> {
    if are_left(module) {
        module.run_passes("globalopt,globaldce")?;
    }
    match are_left(module) {
        true => Err(error!("the constructor of an object at program scope must be one that the compiler can evaluate")),
        false => Ok(()),
    }
}
