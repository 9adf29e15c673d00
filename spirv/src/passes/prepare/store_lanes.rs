//! Makes an assignment to some lanes of a vector in shared memory store only those lanes.
//!
//! clang loads the whole vector, changes it and stores it back, over what other work-items have put in the other lanes.
//! This must see that sequence before any pass has changed it.

use crate::error::Result;
use crate::llvm::{Module, Opcode::*, Space, TypeKind, Value, ValueKind};
use crate::passes::Build;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    for function in module.functions().filter(|function| !function.is_declaration()) {
        for store in function.instructions().filter(|it| it.is(LLVMStore)).collect::<Vec<_>>() {
            let Some(lanes) = changed_lanes(module, store) else { continue };
            let (code, vector, pointer) = (module.before(store), store.operand(0), store.operand(1));
            for lane in lanes {
                let alignment = module.layout().size(vector.ty().lane()).min(store.alignment().into());
                let place = code.element(vector.ty().lane(), pointer, lane);
                code.store(code.lane(vector, lane), place).set_alignment(alignment as u32);
            }
            module.discard(function, [store]);
        }
    }
    module.remove_unreachable_blocks();
    Ok(())
}

/// The indices of the lanes that a store changes, if it puts the others back as they have just been loaded.
fn changed_lanes<'m>(module: &'m Module, store: Value<'m>) -> Option<Vec<Value<'m>>> {
    let (vector, pointer) = (store.operand(0), store.operand(1));
    let TypeKind::Vector(_, count) = vector.ty().kind() else { return None };
    let old = vector
        .operands()
        .next()
        .filter(|old| old.is(LLVMLoad) && old.operand(0) == pointer && old.ty() == vector.ty())?;
    let mut between = old.block().instructions().skip_while(|&it| it != old).skip(1).take_while(|&it| it != store);
    let only_shuffles = between.all(|it| it.is(LLVMShuffleVector) || it == vector);
    if pointer.ty().space() == Some(Space::Private) || store.is_volatile() || !only_shuffles {
        return None;
    }
    match vector.kind() {
        ValueKind::Instruction(LLVMInsertElement) => {
            vector.operand(2).bits().filter(|&lane| lane < count).map(|lane| vec![module.word(lane as u32)])
        }
        ValueKind::Instruction(LLVMShuffleVector) => {
            let changed = (0..).zip(vector.shuffle_mask()).filter(|&(lane, from)| from != Some(lane as usize));
            Some(changed.map(|(lane, _)| module.word(lane)).collect())
                .filter(|lanes: &Vec<_>| lanes.len() < count as usize)
        }
        _ => None,
    }
}
