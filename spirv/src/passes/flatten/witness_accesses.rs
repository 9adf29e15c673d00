//! Records the bounds of accesses that LLVM may delete, so that the checks can still report them.
//!
//! Where an index into a private array or a constant table turns out to be constant, as it does in an unrolled loop,
//! LLVM deletes an access that is out of bounds. So before the passes each such access gets a *witness* beside it: a
//! call that holds its origin and does nothing. Later `add_guards` drops a witness if it is sure to be within bounds,
//! or if its access is still there to be checked. Any other becomes a check itself.

use crate::analysis::accesses::{Access, accesses};
use crate::analysis::intrinsics::WITNESS;
use crate::error::Result;
use crate::llvm::{Effects, Module};
use crate::passes::Build;
use crate::passes::common::llvm_passes;
use crate::passes::common::origin::{self, Origins, make_prologue};
use std::collections::HashSet;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    // Without this, LLVM deletes code that leads to an access through null.
    module.functions().filter(|it| !it.is_declaration()).for_each(|it| it.add_attribute("null_pointer_is_valid"));
    // Even inlining folds loads from constant tables, so the tables count as writable meanwhile.
    let tables = module.variables().filter(|variable| !variable.name().is_empty() && variable.replace_constancy(false));
    let tables: HashSet<_> = tables.map(|variable| variable.name().into_owned()).collect();
    llvm_passes::inline(module, "mem2reg")?;
    module.run_passes("function(mem2reg)")?;
    for variable in module.variables().filter(|variable| tables.contains(&*variable.name())) {
        variable.replace_constancy(true);
    }

    for kernel in module.kernels() {
        let mut origins = Origins::new(module, kernel, make_prologue(module, kernel), build.legends.of(kernel));
        for access in accesses(kernel, module.layout()).into_iter().filter(Access::may_be_folded) {
            let bytes = origin::length(module, &access);
            let Some(origin) = origins.of(access.pointer).filter(|it| it.holds(bytes) != Some(true)) else { continue };
            let site = origins.numbering.access(access.action, access.instruction);
            let operands = [module.word(site), origin.referent, origin.offset, origin.size, bytes];
            let call = module.before(access.instruction).call(WITNESS, module.void_type(), &operands);
            call.callee().expect("the call is direct").set_effects(Effects::Unseen);
        }
    }
    Ok(())
}
