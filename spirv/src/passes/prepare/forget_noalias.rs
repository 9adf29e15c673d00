//! Drops the `noalias` that clang makes of `restrict`.
//!
//! To LLVM it means that no call can change the memory, so it would move accesses across barriers. `scope_aliases`
//! states what `restrict` promises of a kernel's arguments in a way that doesn't allow that.

use crate::error::Result;
use crate::llvm::Module;
use crate::passes::Build;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    for function in module.functions().filter(|function| !function.is_declaration()) {
        function.instructions().chain([function]).for_each(|it| it.remove_parameter_attributes("noalias"));
    }
    Ok(())
}
