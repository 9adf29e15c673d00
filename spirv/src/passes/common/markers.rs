//! Adds and removes the [`Marker`]s of shared calls.

use crate::analysis::intrinsics::{Intrinsic, Marker};
use crate::llvm::{Effects, Inserter, Module, Type, Value};

impl Marker {
    pub fn add<'m>(self, at: &Inserter<'m>, result: Type<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let call = at.call(&self.symbol(), result, arguments);
        // A loop that holds a call only looks short, and mustn't be unrolled.
        ["convergent", "noduplicate"].into_iter().for_each(|attribute| call.add_attribute(attribute));
        call
    }
}

/// Redirects an unused call to a function without effects, so that `dce` deletes it.
pub fn retire(module: &Module, call: Value) {
    let callee = call.callee().expect("the call is direct");
    module.redirect(call, &format!("{}.{}", Marker::Dead.symbol(), callee.name()));
    call.callee().expect("the call is direct").set_effects(Effects::None);
}

/// Lets `dce` delete every marker.
pub fn retire_all(module: &Module) {
    module
        .functions()
        .filter(|&it| matches!(Intrinsic::declared_by(it), Some(Intrinsic::Marker(_))))
        .for_each(|it| it.set_effects(Effects::None));
}

pub fn is_gathered(kernel: Value) -> bool {
    kernel.entry().instructions().any(|instruction| Marker::of(instruction) == Some(Marker::Choice))
}
