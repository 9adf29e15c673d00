//! Tells LLVM what the variant assumes of its launch: its numbers, the ranges of its ids, and its buffers' alignment.

use crate::analysis::intrinsics::{Intrinsic, Query, dimension};
use crate::analysis::{numbers, signature};
use crate::error::Result;
use crate::llvm::{Module, Space, Value};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::HashMap;
use vulcl_interface::{DISPATCH_ITEMS, Number, SMALL_BUFFER_ALIGNMENT, SMALL_RANGE_ITEMS};

pub fn run(module: &mut Module, build: &mut Build) -> Result<()> {
    for kernel in optimiser::kernels(module) {
        let mut known: HashMap<_, _> = build.assumptions.numbers.iter().copied().collect();
        let required = signature::group_size(kernel, "reqd_work_group_size");
        // Otherwise the last groups may be smaller.
        if let Some(sizes) = required.filter(|_| signature::needs_uniform_groups(kernel)) {
            known.extend((0..).map(Number::GroupSize).zip(sizes.map(u64::from)));
        }
        for (value, number) in numbers::all(kernel, module.layout()) {
            known.get(&number).into_iter().for_each(|&bits| value.replace_uses(value.ty().integer(bits)));
        }
        let largest_group = required.unwrap_or([build.target.most_group_items; 3]);
        for call in kernel.instructions().collect::<Vec<_>>() {
            let Some(Intrinsic::Launch(query)) = Intrinsic::of(call) else { continue };
            let Some(axis) = (query != Query::Dimensions).then(|| dimension(call)).flatten() else { continue };
            let group = known.get(&Number::GroupSize(axis)).copied().unwrap_or(largest_group[usize::from(axis)].into());
            let global = known.get(&Number::GlobalSize(axis)).copied().unwrap_or(u64::MAX);
            bound(
                module,
                call,
                query,
                [group.clamp(1, DISPATCH_ITEMS), global],
                build.assumptions.facts.has_small_range,
            );
        }
        for (index, parameter) in kernel.parameters().into_iter().enumerate() {
            let is_aligned = match parameter.ty().space() {
                Some(Space::Global | Space::Constant) => build.assumptions.facts.has_small_buffers,
                space => space == Some(Space::Local),
            };
            if is_aligned && kernel.pointee_alignment(index) < Some(SMALL_BUFFER_ALIGNMENT as u32) {
                parameter.set_alignment(SMALL_BUFFER_ALIGNMENT as u32);
            }
        }
    }
    Ok(())
}

/// `group` and `global` are upper bounds of those sizes in the call's dimension.
fn bound<'m>(module: &'m Module, call: Value<'m>, query: Query, [group, global]: [u64; 2], has_small_range: bool) {
    let narrow = |least, most| {
        let (code, word) = (module.before(call), module.integer_type(32));
        let narrow = code.pure_call(&query.symbol_for(word), word, &call.arguments());
        narrow.set_range(least, most);
        call.replace_uses(code.resize(narrow, call.ty(), false));
    };
    match query {
        Query::LocalId => call.set_range(0, group - 1),
        Query::GroupSize => call.set_range(1, group),
        Query::GlobalId | Query::GroupId => call.set_range(0, global.clamp(1, DISPATCH_ITEMS) - 1),
        _ if !has_small_range => {}
        Query::GlobalOffset => call.replace_uses(call.ty().integer(0)),
        Query::GlobalIdBase | Query::GroupIdBase => narrow(0, global.clamp(1, SMALL_RANGE_ITEMS) - 1),
        Query::GlobalSize | Query::GroupCount => narrow(1, global.clamp(1, SMALL_RANGE_ITEMS)),
        _ => {}
    }
}
