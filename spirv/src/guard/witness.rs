//! Keeps the evidence of faults that the passes would drop.
//!
//! Where an index into a private array or a constant table turns out to be constant, as it does in an unrolled loop,
//! LLVM deletes an access that is out of bounds. So before the passes each such access gets a *witness* beside it: a
//! call that holds its origin and does nothing. Afterwards a witness goes if it is sure to be within bounds, or if its
//! access is still there to be checked. Any other becomes a check itself.

use super::Legends;
use super::bounds::{Access, accesses};
use super::ceiling::Ceilings;
use super::frame::{Frame, make_prologue};
use super::origin::{Origin, Origins};
use crate::error::Result;
use crate::llvm::{Effects, Module, Space, Value};
use crate::optimize;
use std::collections::HashSet;

const WITNESS: &str = "__vulcl_witness";

fn is_at_risk(access: &Access) -> bool {
    !matches!(access.pointer.ty().space(), Some(Space::Global | Space::Local))
}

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
        for access in accesses(kernel, module.layout()).into_iter().filter(is_at_risk) {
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

/// The witnesses that may tell of a fault which no access will.
pub fn needed<'m>(kernel: Value<'m>, accesses: &[Access<'m>]) -> Vec<Value<'m>> {
    let left: HashSet<_> = accesses.iter().filter(|it| is_at_risk(it)).map(|it| it.instruction).collect();
    let mut ceilings = Ceilings::new(kernel);
    let is_needed = |call: &Value<'m>| {
        let [referent, offset, size, bytes] = [1, 2, 3, 4].map(|index| call.operand(index));
        let origin = Origin { offset, size, referent };
        origin.holds(bytes) == Some(false)
            || (!left.contains(&call.next())
                && ceilings.of(offset).and_then(|it| origin.holds_at(it, bytes)) != Some(true))
    };
    kernel.instructions().filter(|it| it.callee().is_some_and(|it| it.name() == WITNESS)).filter(is_needed).collect()
}

pub fn check<'m>(frame: &Frame<'m>, witness: Value<'m>) {
    frame.tell(&frame.module.before(witness), "testify", &[vec![frame.item], witness.arguments()].concat());
}

/// Leaves all witnesses for the next pass to delete.
pub fn drop_all(module: &Module) {
    module.functions().filter(|it| it.name() == WITNESS).for_each(|it| it.set_effects(Effects::None));
}
