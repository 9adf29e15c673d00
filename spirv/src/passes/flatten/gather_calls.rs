//! Gives each kernel one copy of every function that it still calls.
//!
//! Each call becomes a marker. One new call takes its arguments from markers, and is inlined. That brings the
//! function's own calls into the kernel, so callers are handled before their callees. What all calls of a function have
//! in common stays known inside it.

use super::resolve_generic;
use crate::analysis::calls::{called_body, levels};
use crate::analysis::intrinsics::{Body, Marker};
use crate::analysis::pointers::space_of;
use crate::error::Result;
use crate::llvm::{Module, Opcode, Space, TypeKind, Value, ValueKind};
use crate::passes::Build;
use crate::passes::common::markers;
use std::collections::HashMap;

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    let (levels, mut bodies) = (levels(module), 0..);
    if levels.is_empty() {
        return Ok(());
    }
    for level in levels {
        for function in level.iter().filter_map(|name| module.function(name)) {
            for calls in groups(function) {
                let kernel = calls[0].block().function();
                if !markers::is_gathered(kernel) {
                    open(module, kernel, bodies.next().expect("numbers don't end"));
                }
                share(module, &calls, bodies.next().expect("numbers don't end"));
            }
        }
        module.run_passes("always-inline")?;
    }
    module.run_passes("function(dce),globaldce")?;
    resolve_generic::run(module, build)
}

/// Groups the calls that can share a copy. They are in one kernel and pass the same images, since an image can't be
/// chosen at run time.
fn groups(function: Value) -> Vec<Vec<Value>> {
    let (mut groups, mut numbers) = (Vec::new(), HashMap::new());
    let is_fixed = |it: &Value| it.ty().kind() == TypeKind::Opaque && it.kind() == ValueKind::Parameter;
    for call in function.users().into_iter().filter(|&user| called_body(user) == Some(function)) {
        let caller = call.block().function();
        if caller.is_kernel() {
            let images: Vec<_> = call.arguments().into_iter().map(|it| Some(it).filter(is_fixed)).collect();
            let number = *numbers.entry((caller, images)).or_insert(groups.len());
            groups.resize_with(groups.len().max(number + 1), Vec::new);
            groups[number].push(call);
        }
    }
    groups
}

/// Gives a kernel an entry block that holds its private objects, and ends in a switch among its bodies.
fn open<'m>(module: &'m Module, kernel: Value<'m>, body: Body) {
    let start = kernel.entry();
    let objects: Vec<_> = start.instructions().filter(|it| it.is(Opcode::LLVMAlloca)).collect();
    Marker::Enter(body).add(&module.before(start.after_phis()), module.void_type(), &[]);
    let entry = module.at_end(module.add_entry(kernel));
    objects.into_iter().filter(|it| it.operand(0).bits().is_some()).for_each(|object| entry.take(object));
    entry.switch(Marker::Choice.add(&entry, module.integer_type(32), &[]), start, &[]);
}

fn share<'m>(module: &'m Module, calls: &[Value<'m>], body: Body) {
    let (kernel, void) = (calls[0].block().function(), module.void_type());
    let start = module.add_block(kernel);
    kernel.entry().terminator().add_case(body as u32, start);
    let at = module.at_end(start);
    Marker::Enter(body).add(&at, void, &[]);

    let (mut arguments, mut types) = (Vec::new(), Vec::new());
    for (index, first) in calls[0].arguments().into_iter().enumerate() {
        let mut all = calls.iter().map(|call| call.operand(index));
        let is_fixed = !matches!(first.kind(), ValueKind::Instruction(_)) && all.clone().all(|it| it == first);
        let space = (first.ty().space() == Some(Space::Generic)).then(|| space_of(first)).flatten();
        let space = space.filter(|&space| all.all(|it| space_of(it) == Some(space)));
        let ty = space.map_or(first.ty(), |space| module.pointer_type(space));
        let passed = if is_fixed { first } else { Marker::Parameter(body, index).add(&at, ty, &[]) };
        arguments.push(if passed.ty() == first.ty() { passed } else { at.cast_pointer(passed, first.ty()) });
        types.push(ty);
    }
    let result = at.copy(calls[0], |operand| operand);
    arguments.into_iter().enumerate().for_each(|(index, argument)| result.set_operand(index, argument));
    result.add_attribute("alwaysinline");
    Marker::Return(body).add(&at, void, Some(result).filter(|it| it.ty() != void).as_slice());
    at.leave();

    for &call in calls {
        let at = module.before(call);
        let cast = |(it, &ty): (Value<'m>, _)| if it.ty() == ty { it } else { at.cast_pointer(it, ty) };
        let arguments: Vec<_> = call.arguments().into_iter().zip(&types).map(cast).collect();
        call.replace_uses(Marker::Call(body).add(&at, call.ty(), &arguments));
        markers::retire(module, call);
    }
}
