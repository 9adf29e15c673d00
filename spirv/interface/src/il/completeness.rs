//! Whether a module is all there.
//!
//! SPIR-V has neither a length nor a last instruction, so a module that is cut between two instructions still parses.
//! But its early sections name what its later ones define, and a cut leaves such a name without its definition.

use super::Instruction;
use rspirv::spirv::{Capability, Decoration, LinkageType, Op};
use std::collections::HashSet;

/// `bound` is the header's, which is above every id. The error says what is missing.
pub fn check(instructions: &[Instruction], bound: u32) -> Result<(), String> {
    let ids: HashSet<_> = instructions.iter().map(|it| it.result).filter(|&id| id != 0).collect();
    let functions = defined_functions(instructions)?;
    let variables = instructions.iter().take_while(|it| it.op != Op::Function).filter(|it| it.op == Op::Variable);
    let contents: HashSet<_> = variables.map(|it| it.result).chain(functions.iter().copied()).collect();
    // Some producers leave the name or decoration of what they have deleted. So that counts as a loss only where the
    // header promises more ids too.
    let may_define_any = instructions.iter().any(|it| it.unknown.is_some());
    let lacks_last_id = !ids.contains(&bound.saturating_sub(1)) && bound > 1 && !may_define_any;
    for &Instruction { op, operands, .. } in instructions {
        let missing = match (op, operands) {
            (Op::EntryPoint, [_, function, _, ..]) => Some(function).filter(|id| !functions.contains(id)),
            (Op::EntryPoint, _) => return Err("an entry point lacks its function or its name".into()),
            (Op::FunctionCall, [function, ..]) => Some(function).filter(|id| !ids.contains(id)),
            (Op::Decorate, [id, kind, .., linkage]) if *kind == Decoration::LinkageAttributes as u32 => {
                let is_import = *linkage == LinkageType::Import as u32;
                Some(id)
                    .filter(|id| if is_import { lacks_last_id && !ids.contains(id) } else { !contents.contains(id) })
            }
            (Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate | Op::TypeForwardPointer, [id, ..]) => {
                Some(id).filter(|id| lacks_last_id && !ids.contains(id))
            }
            _ => None,
        };
        if let Some(id) = missing {
            return Err(format!("an Op{op:?} names %{id}, which has no definition"));
        }
    }
    let is_library =
        instructions.iter().any(|it| it.op == Op::Capability && it.operands == [Capability::Linkage as u32]);
    if !is_library && !instructions.iter().any(|it| it.op == Op::EntryPoint) {
        return Err("it has neither an entry point nor the Linkage capability".into());
    }
    if contents.is_empty() && lacks_last_id {
        return Err("it ends before its first function or variable".into());
    }
    Ok(())
}

/// Those that have a body.
fn defined_functions(instructions: &[Instruction]) -> Result<HashSet<u32>, String> {
    let (mut defined, mut open) = (HashSet::new(), None);
    for it in instructions {
        match (it.op, open) {
            (Op::Function, None) => open = Some(it.result),
            (Op::Function, Some(_)) => break,
            (Op::Label, Some(id)) => _ = defined.insert(id),
            (Op::FunctionEnd, _) => open = None,
            _ => {}
        }
    }
    open.map_or(Ok(defined), |id| Err(format!("function %{id} has no end")))
}
