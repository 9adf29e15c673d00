//! Loads single lanes of a vector from memory to which the kernel stores single lanes, as in `force[i].x += dx`.
//!
//! LLVM keeps memory in a register only where all its accesses have one type.

use crate::analysis::aliases::Origins;
use crate::analysis::effects::effect;
use crate::error::Result;
use crate::llvm::{Module, Opcode::*, Value};
use crate::passes::Build;
use crate::passes::common::optimiser;
use std::collections::HashSet;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    for kernel in optimiser::kernels(module) {
        let (mut origins, mut stored) = (Origins::default(), HashSet::new());
        for store in kernel.instructions().filter(|it| it.is(LLVMStore)) {
            let objects = origins.of(store.operand(1)).unwrap_or_default();
            stored.extend(objects.iter().map(|&object| (object, store.operand(0).ty())));
        }
        let is_lane = |user: &Value| {
            user.is(LLVMExtractElement)
                && user.operand(1).bits().is_some_and(|lane| lane < user.operand(0).ty().member_count())
        };
        for load in kernel.instructions().filter(|&it| it.is(LLVMLoad) && effect(it).is_some()).collect::<Vec<_>>() {
            let (lanes, ty) = (load.users(), load.ty().lane());
            let mut objects = origins.of(load.operand(0)).unwrap_or_default().iter();
            if !lanes.iter().all(is_lane) || !objects.any(|&object| stored.contains(&(object, ty))) {
                continue;
            }
            for lane in lanes {
                let code = module.before(load);
                let index = module.word(lane.operand(1).bits().unwrap_or_default() as u32);
                let loaded = code.load(ty, code.element(ty, load.operand(0), index));
                loaded.set_alignment(module.layout().size(ty).min(load.alignment().into()) as u32);
                lane.replace_uses(loaded);
            }
        }
    }
    optimiser::run(module, "dce", |_| true)
}
