//! The generic address space, before code is emitted.
//!
//! The library has no generic overloads. A call of one gets a function that asks the pointer's space and calls the
//! overload for that. After inlining the space is nearly always known, and the question and the other calls go.

use crate::error::Result;
use crate::llvm::{Effects, Module, Opcode::*, Space, Type, Value, ValueKind};
use std::collections::HashSet;

/// How a symbol spells that what a pointer points to is generic.
const GENERIC: &str = "U3AS4";
/// The same for the other spaces. Putting one in its place leaves a symbol's back-references as they are.
const NAMED: [(Space, &str); 3] = [(Space::Global, "U3AS1"), (Space::Local, "U3AS3"), (Space::Private, "")];

/// `__vulcl_space_of` of `kernels/builtins/memory/generic.cl`.
const SPACE_OF: &str = "_Z16__vulcl_space_ofPU3AS4Kv";

/// An overload that the library has if it can serve this symbol.
pub fn stand_in(symbol: &str) -> String {
    symbol.replace(GENERIC, NAMED[0].1)
}

fn is_generic(value: &Value) -> bool {
    value.ty().space() == Some(Space::Generic)
}

/// Gives a call something to reach, where it passes a generic pointer to a function that takes named ones.
pub fn adapt<'m>(module: &'m Module, call: Value<'m>, is_built_in: fn(&str) -> bool) {
    let Some(callee) = call.callee() else { return };
    if !callee.is_declaration() {
        return bridge(module, call, callee);
    }
    let symbol = callee.name();
    if !symbol.contains(GENERIC) || is_built_in(&symbol) || !is_built_in(&stand_in(&symbol)) {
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
        adapt(module, named, is_built_in);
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

/// A pointer that names no space is private in an object compiled without the feature, and generic in one with it.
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

/// After inlining: answers the questions about pointers that can come from only one space. Each answer may free more
/// pointers from memory.
pub fn resolve(module: &mut Module) -> Result<()> {
    while answer_questions(module) {
        module.run_passes("function(instsimplify,simplifycfg,adce,sroa)")?;
    }
    Ok(())
}

fn answer_questions(module: &Module) -> bool {
    let calls = module.functions().find(|it| it.name() == SPACE_OF).map(Value::users).unwrap_or_default();
    let answers: Vec<_> = calls
        .into_iter()
        .filter(|call| call.is_used())
        .filter_map(|call| Some((call, space_of(call.operand(0))?)))
        .collect();
    answers.iter().for_each(|&(call, space)| call.replace_uses(call.ty().integer(space as u64)));
    !answers.is_empty()
}

/// The one space of all that a generic pointer may be made from, null aside.
pub fn space_of(pointer: Value) -> Option<Space> {
    use ValueKind::{Expression, Instruction};
    let (mut pending, mut seen, mut found) = (vec![pointer], HashSet::from([pointer]), None);
    while let Some(pointer) = pending.pop() {
        let parents: Vec<_> = match pointer.kind() {
            ValueKind::Zero => continue,
            _ if !is_generic(&pointer) => {
                let space = pointer.ty().space().filter(|space| NAMED.iter().any(|named| named.0 == *space))?;
                (*found.get_or_insert(space) == space).then_some(Vec::new())?
            }
            Instruction(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMFreeze)
            | Expression(LLVMGetElementPtr | LLVMAddrSpaceCast) => vec![pointer.operand(0)],
            Instruction(LLVMSelect) => pointer.operands().skip(1).collect(),
            Instruction(LLVMPHI) => pointer.operands().collect(),
            _ => return None,
        };
        pending.extend(parents.into_iter().filter(|&parent| seen.insert(parent)));
    }
    found
}
