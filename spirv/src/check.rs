//! Finds what clang accepts and no kernel can run: recursion, and things that are used but never defined.

use crate::error::{Result, error};
use crate::llvm::{Module, Value};
use crate::symbol;
use std::collections::HashMap;

pub fn no_recursion(module: &Module) -> Result<()> {
    let mut finished = HashMap::new();
    module.functions().try_for_each(|function| visit(function, &mut finished))
}

/// `finished` is false for the functions on the path to this one.
fn visit<'m>(function: Value<'m>, finished: &mut HashMap<Value<'m>, bool>) -> Result<()> {
    if finished.contains_key(&function) {
        return Ok(());
    }
    finished.insert(function, false);
    for (call, callee) in function.instructions().filter_map(|call| Some((call, call.callee()?))) {
        if finished.get(&callee) == Some(&false) {
            let name = callee.name();
            let name = symbol::source_name(&name);
            return Err(error!("this call of '{name}' is recursive, which OpenCL C doesn't allow").at(call));
        }
        visit(callee, finished)?;
    }
    finished.insert(function, true);
    Ok(())
}

pub fn all_defined(module: &Module) -> Result<()> {
    if let Some(variable) = module.variables().find(|variable| variable.is_declaration() && variable.is_used()) {
        return Err(error!("variable '{}' is used but never defined", variable.name()));
    }
    for call in module.functions().flat_map(Value::instructions) {
        let Some(callee) = call.callee().filter(|callee| callee.is_declaration()) else { continue };
        let name = callee.name();
        let is_lowered = ["printf", symbol::SAMPLER_LITERAL].contains(&&*name);
        if !is_lowered && symbol::intrinsic(&name).is_none() && symbol::llvm_intrinsic(&name).is_none() {
            return Err(error!("function '{}' is called but never defined", symbol::source_name(&name)).at(call));
        }
    }
    Ok(())
}
