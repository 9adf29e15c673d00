//! Gives built-ins their overloads for generic pointers, which the library lacks.
//!
//! Each is a function that asks for the pointer's address space, and calls the overload for that space. After inlining
//! the space is nearly always known, so `resolve_generic` removes the question and the other calls.

use crate::analysis::intrinsics::SPACE_OF;
use crate::analysis::pointers::space_of;
use crate::llvm::{Effects, Module, Space, Type, Value};
use crate::passes::common::library;

/// How a symbol spells that what a pointer points to is generic.
const GENERIC: &str = "U3AS4";
/// How it spells the other spaces. Replacing the generic one with any of these leaves a symbol's back-references as
/// they are.
const NAMED: [(Space, &str); 3] = [(Space::Global, "U3AS1"), (Space::Local, "U3AS3"), (Space::Private, "")];

/// The symbol's overload for global memory. If the library has that, it can serve the generic one.
pub fn stand_in(symbol: &str) -> String {
    symbol.replace(GENERIC, NAMED[0].1)
}

fn is_generic(value: &Value) -> bool {
    value.ty().space() == Some(Space::Generic)
}

/// Redirects a call to an adapter, if it passes a generic pointer to a function that takes one of a named space.
pub fn adapt<'m>(module: &'m Module, call: Value<'m>) {
    let Some(callee) = call.callee() else { return };
    if !callee.is_declaration() {
        return bridge(module, call, callee);
    }
    let symbol = callee.name();
    if !symbol.contains(GENERIC) || library::defines(&symbol) || !library::defines(&stand_in(&symbol)) {
        return;
    }
    let arguments = call.arguments();
    let Some(position) = arguments.iter().position(is_generic) else { return };
    let known = space_of(arguments[position]);
    module.redirect(call, &format!("{symbol}.{known:?}"));
    let adapter = call.callee().expect("the call is direct");
    if !adapter.is_declaration() {
        return;
    }
    let entry = module.add_block(adapter);
    let overload = |(space, spelling): (Space, &str)| {
        let block = module.add_block(adapter);
        let (at, mut arguments) = (module.at_end(block), adapter.parameters());
        arguments[position] = at.cast_pointer(arguments[position], module.pointer_type(space));
        let named = at.call(&symbol.replacen(GENERIC, spelling, 1), call.ty(), &arguments);
        at.give(named);
        // It may have a second generic pointer.
        adapt(module, named);
        (space as u32, block)
    };
    let wanted = NAMED.into_iter().filter(|&(space, _)| known.is_none_or(|known| known == space));
    let cases: Vec<_> = wanted.map(overload).collect();
    let at = module.at_end(entry);
    if known.is_some() {
        at.jump(cases[0].1);
    } else {
        let space = at.call(SPACE_OF, module.integer_type(32), &[adapter.parameters()[position]]);
        space.callee().expect("the call is direct").set_effects(Effects::None);
        at.switch(space, cases[0].1, &cases[1..]);
    }
}

/// A pointer that names no space is private in an object compiled without generic pointers, and generic in one compiled
/// with them. So a call between two such objects needs casts.
fn bridge<'m>(module: &'m Module, call: Value<'m>, callee: Value<'m>) {
    if call.called_type() == callee.contents() {
        return;
    }
    let (parameters, result) = (callee.parameters(), callee.result_type());
    let ours = call.arguments().into_iter().map(Value::ty).chain([call.ty()]);
    let mut pairs = ours.zip(parameters.iter().map(|it| it.ty()).chain([result]));
    let is_unnamed = |ty: Type| matches!(ty.space(), Some(Space::Private | Space::Generic));
    let is_bridgeable = pairs.all(|(a, b)| a == b || (is_unnamed(a) && is_unnamed(b)));
    if !is_bridgeable || call.arguments().len() != parameters.len() {
        return;
    }
    let name = callee.name().into_owned();
    module.redirect(call, &format!("{name}.bridge"));
    let bridge = call.callee().expect("the call is direct");
    if bridge.is_declaration() {
        let at = module.at_end(module.add_block(bridge));
        let cast = |value: Value<'m>, to| if value.ty() == to { value } else { at.cast_pointer(value, to) };
        let arguments: Vec<_> =
            bridge.parameters().into_iter().zip(&parameters).map(|(ours, theirs)| cast(ours, theirs.ty())).collect();
        at.give(cast(at.call(&name, result, &arguments), call.ty()));
    }
}
