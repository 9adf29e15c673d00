//! Reports a variable or a function that a kernel still uses, and that nothing defines.

use crate::analysis::intrinsics::{Intrinsic, UNTRANSLATED};
use crate::error::{Result, error};
use crate::llvm::{Module, Value, symbol};
use crate::passes::Build;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    if let Some(variable) = module.variables().find(|variable| variable.is_declaration() && variable.is_used()) {
        return Err(error!("variable '{}' is used but never defined", variable.name()));
    }
    for call in module.functions().flat_map(Value::instructions).filter(|&call| Intrinsic::of(call).is_none()) {
        if let Some(name) = call.callee().filter(|callee| callee.is_declaration()).map(Value::name) {
            if let Some(why) = name.strip_prefix(UNTRANSLATED) {
                return Err(error!("{why}"));
            }
            return Err(error!("function '{}' is called but never defined", symbol::source_name(&name)).at(call));
        }
    }
    Ok(())
}
