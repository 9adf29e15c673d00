//! Keeps the evidence of faults that the passes would drop.
//!
//! Where an index into a private array or a constant table turns out to be constant, as it does in an unrolled loop,
//! LLVM deletes an access that is out of bounds. So before the passes each such access gets a *witness* beside it: a
//! call that holds its origin and does nothing. Afterwards a witness whose operands have become constants, and don't
//! fit, is a fault. All others go: their accesses are right, or are still there to be checked.

use super::frame::{Frame, make_prologue};
use super::origin::{Origin, Origins};
use super::{Legends, bounds};
use crate::error::Result;
use crate::llvm::{Effects, Module, Space, Value};
use crate::optimize;
use std::collections::HashSet;

const WITNESS: &str = "__vulcl_witness";

pub fn add(module: &mut Module, legends: &mut Legends) -> Result<()> {
    // Without this, code that leads to an access through null is taken never to run.
    module.functions().filter(|it| !it.is_declaration()).for_each(|it| it.add_attribute("null_pointer_is_valid"));
    // Inlining alone would fold loads from constant tables.
    let tables = module.variables().filter(|variable| !variable.name().is_empty() && variable.replace_constancy(false));
    let tables: HashSet<_> = tables.map(|variable| variable.name().into_owned()).collect();
    optimize::inline(module, "mem2reg")?;
    module.run_passes("function(mem2reg)")?;
    for variable in module.variables().filter(|variable| tables.contains(&*variable.name())) {
        variable.replace_constancy(true);
    }

    for kernel in module.kernels() {
        let mut origins = Origins::new(module, kernel, make_prologue(module, kernel), legends.of(kernel));
        for access in bounds::accesses(kernel, module.layout()) {
            if matches!(access.pointer.ty().space(), Some(Space::Global | Space::Local)) {
                continue;
            }
            let bytes = access.bytes(module);
            let Some(origin) = origins.of(access.pointer).filter(|it| it.holds(bytes) != Some(true)) else { continue };
            let site = origins.numbering.access(access.action, access.instruction);
            let operands =
                [module.integer_type(32).integer(site.into()), origin.referent, origin.offset, origin.size, bytes];
            let call = module.before(access.instruction).call(WITNESS, module.void_type(), &operands);
            call.callee().expect("the call is direct").set_effects(Effects::Unseen);
        }
    }
    Ok(())
}

/// The witnesses of accesses that are out of bounds whenever they run.
pub fn of_faults(kernel: Value) -> Vec<Value> {
    let is_fault = |call: &Value| {
        let origin = Origin { referent: call.operand(1), offset: call.operand(2), size: call.operand(3) };
        origin.holds(call.operand(4)) == Some(false)
    };
    kernel.instructions().filter(|it| it.callee().is_some_and(|it| it.name() == WITNESS)).filter(is_fault).collect()
}

pub fn report<'m>(frame: &Frame<'m>, witness: Value<'m>) {
    let [site, referent, offset] = [0, 1, 2].map(|index| witness.operand(index));
    frame.tell(&frame.module.before(witness), "note", &[frame.item, site, referent, offset]);
}

/// Leaves all witnesses for the next pass to delete.
pub fn drop_all(module: &Module) {
    module.functions().filter(|it| it.name() == WITNESS).for_each(|it| it.set_effects(Effects::None));
}
