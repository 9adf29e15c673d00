//! Chooses the small buffers that a kernel reaches through descriptors, on a device that also has addresses.

use crate::analysis::accesses::Access;
use crate::analysis::aliases::Origins;
use crate::analysis::pointers::is_in_segment;
use crate::llvm::{Opcode, Space, Value, ValueKind};
use std::collections::{HashMap, HashSet};
use vulcl_interface::{Binding, Facts};

/// The binding of each object that gets one.
///
/// Vulkan drivers don't expect a descriptor and an address to lead to the same memory. So an object is bound only if
/// each access that may touch it can touch nothing else, and so has a descriptor to use.
pub fn choose<'m>(
    kernel: Value<'m>,
    accesses: &[Access<'m>],
    origins: &mut Origins<'m>,
    facts: Facts,
    most: usize,
) -> HashMap<Value<'m>, Binding> {
    let parameters = kernel.parameters();
    let binding = |object: &Value<'m>| match object.kind() {
        _ if !is_in_segment(*object) => None,
        ValueKind::Parameter => Some(Binding::Argument(parameters.iter().position(|it| it == object)? as u16)),
        _ => Some(Binding::Data),
    };
    let (mut chosen, mut addressed) = (Vec::new(), HashSet::new());
    for Access { pointer, instruction, .. } in accesses {
        // The emitter has atomics on floats only for addresses.
        let needs_address = passes_through_generic(*pointer) || is_float_update(*instruction);
        match (origins.of(*pointer), pointer.ty().space()) {
            (_, Some(Space::Local | Space::Private)) => {}
            (None, _) => return HashMap::new(),
            (Some([only]), Some(Space::Global | Space::Constant)) if !needs_address => {
                chosen.extend(binding(only).map(|binding| (*only, binding)));
            }
            (Some(objects), _) => addressed.extend(objects.iter().filter_map(binding)),
        }
    }
    let mut bindings = HashSet::new();
    for &(_, binding) in &chosen {
        if bindings.len() < most && !addressed.contains(&binding) {
            bindings.insert(binding);
        }
    }
    addressed.extend(chosen.iter().map(|&(_, binding)| binding).filter(|binding| !bindings.contains(binding)));
    let may_overlap =
        |binding: &Binding| matches!(*binding, Binding::Argument(index) if !facts.is_distinct(index.into()));
    let has_addressed_overlap = addressed.iter().any(may_overlap);
    chosen.retain(|(_, binding)| bindings.contains(binding) && !(has_addressed_overlap && may_overlap(binding)));
    chosen.into_iter().collect()
}

fn is_float_update(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMAtomicRMW) && instruction.ty().is_floating()
}

/// Whether a pointer was cast to another address space and back, on any way from its object.
fn passes_through_generic(pointer: Value) -> bool {
    let (mut pending, mut seen) = (vec![pointer], HashSet::new());
    while let Some(next) = pending.pop() {
        if next.ty() != pointer.ty() {
            return true;
        }
        let parents = crate::analysis::pointers::parents(next).unwrap_or_default();
        pending.extend(parents.into_iter().filter(|&parent| seen.insert(parent)));
    }
    false
}
