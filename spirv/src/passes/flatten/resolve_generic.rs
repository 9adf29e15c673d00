//! Answers the questions about a generic pointer's address space, where only one answer is possible.
//!
//! Each answer may let LLVM turn more private objects into values, which shows the space of more pointers.

use crate::analysis::intrinsics::Intrinsic;
use crate::analysis::pointers::space_of;
use crate::error::Result;
use crate::llvm::{Module, Value};
use crate::passes::Build;

pub fn run(module: &mut Module, _: &mut Build) -> Result<()> {
    while answer_questions(module) {
        module.run_passes("function(instsimplify,simplifycfg,adce,sroa)")?;
    }
    Ok(())
}

fn answer_questions(module: &Module) -> bool {
    let calls = Intrinsic::SpaceOf.declarations(module).flat_map(Value::users).filter(|call| call.is_used());
    let answers: Vec<_> = calls.filter_map(|call| Some((call, space_of(call.operand(0))?))).collect();
    answers.iter().for_each(|&(call, space)| call.replace_uses(call.ty().integer(space as u64)));
    !answers.is_empty()
}
