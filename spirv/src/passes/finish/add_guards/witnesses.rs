//! Turns the witnesses that `witness_accesses` added into checks, where their accesses are gone.

use super::frame::Frame;
use crate::analysis::accesses::Access;
use crate::analysis::intrinsics::Intrinsic;
use crate::analysis::ranges::UpperBounds;
use crate::llvm::{Effects, Module, Value};
use crate::passes::common::origin::Origin;
use std::collections::HashSet;

/// The witnesses that may show a fault which no remaining access would.
pub fn needed<'m>(kernel: Value<'m>, accesses: &[Access<'m>]) -> Vec<Value<'m>> {
    let left: HashSet<_> = accesses.iter().filter(|it| it.may_be_folded()).map(|it| it.instruction).collect();
    let mut bounds = UpperBounds::new(kernel);
    let is_needed = |call: &Value<'m>| {
        let [referent, offset, size, bytes] = [1, 2, 3, 4].map(|index| call.operand(index));
        let origin = Origin { offset, size, referent };
        origin.holds(bytes) == Some(false)
            || (!left.contains(&call.next())
                && bounds.of(offset).and_then(|it| origin.holds_at(it, bytes)) != Some(true))
    };
    kernel.instructions().filter(|&it| Intrinsic::Witness.is_called_by(it)).filter(is_needed).collect()
}

pub fn check<'m>(frame: &Frame<'m>, witness: Value<'m>) {
    frame.call(&frame.module.before(witness), "check_witness", &[vec![frame.item], witness.arguments()].concat());
}

/// Leaves all witnesses for the next pass to delete.
pub fn drop_all(module: &Module) {
    Intrinsic::Witness.declarations(module).for_each(|it| it.set_effects(Effects::None));
}
