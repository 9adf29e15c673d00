//! Reports recursion, which clang accepts and no kernel can run.

use crate::error::{Result, error};
use crate::llvm::{Module, Value, symbol};
use crate::passes::Build;
use std::collections::HashMap;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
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
