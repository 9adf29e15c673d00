//! Local memory: one array for the whole group, with the kernel's variables first and its arguments after them.

use super::cell::Unit;
use super::offset::Offset;
use crate::analysis::usage::Usage;
use crate::emit::builder::{Builder, Prim, Val, id_of};
use crate::emit::data;
use crate::error::{Result, error};
use crate::llvm::{Layout, Space, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};
use std::collections::HashMap;
use vulcl_interface::{SPEC_LOCAL_BYTES, Target};

/// More than any device has. The launch checks against the real limit.
const MAX_STATIC_BYTES: u64 = 1 << 30;

pub struct Local {
    pub static_bytes: u32,
    /// The array's one element type, where the device can't see the same bytes as several types.
    pub only_unit: Option<Unit>,
    total_bytes: Val,
    views: HashMap<Unit, Word>,
}

impl Local {
    pub fn plan<'m>(
        spirv: &mut Builder,
        usage: &Usage<'m>,
        layout: Layout<'m>,
        target: &Target,
        offsets: &mut HashMap<Value<'m>, Offset>,
    ) -> Result<Self> {
        let mut variables = usage.local_variables.clone();
        // The most aligned go first, so that little is lost to padding.
        variables.sort_by_key(|&variable| std::cmp::Reverse(data::alignment_of(variable, layout)));
        let mut end = 0u64;
        for variable in variables {
            let start = end.next_multiple_of(data::alignment_of(variable, layout).into());
            end = start + layout.size(variable.contents());
            if variable.ty().space() != Some(Space::Local) || end > MAX_STATIC_BYTES {
                return Err(error!("variable '{}' fits in no device's local memory", variable.name()));
            }
            offsets.insert(variable, Offset::at(start as u32));
        }
        let static_bytes = end as u32;
        let word = Unit::scalar(if usage.wide_local_atomics { Prim::U64 } else { Prim::U32 });
        Ok(Self {
            static_bytes,
            only_unit: (!target.explicit_local_layout).then_some(word),
            total_bytes: spirv.specialisation(SPEC_LOCAL_BYTES, static_bytes.next_multiple_of(16).max(16)),
            views: HashMap::new(),
        })
    }

    /// A pointer to an element of the array, seen as an array of `unit`.
    pub fn element(&mut self, spirv: &mut Builder, unit: Unit, index: Val) -> Word {
        let ty = unit.ty(spirv);
        let is_block = self.only_unit.is_none();
        let view = *self.views.entry(unit).or_insert_with(|| declare_view(spirv, unit, self.total_bytes, is_block));
        let pointer = spirv.pointer(StorageClass::Workgroup, ty);
        let member = is_block.then(|| spirv.word(0).into());
        spirv.result(Op::AccessChain, pointer, [id_of(view)].into_iter().chain(member).chain([index.into()]).collect())
    }
}

fn declare_view(spirv: &mut Builder, unit: Unit, total_bytes: Val, is_block: bool) -> Word {
    let (element, word, size) = (unit.ty(spirv), spirv.ty(Prim::U32), spirv.word(unit.bytes()));
    let division = vec![Operand::LiteralSpecConstantOpInteger(Op::UDiv), total_bytes.into(), size.into()];
    let length = spirv.declare(Op::SpecConstantOp, Some(word), division);
    if !is_block {
        let array = spirv.declare(Op::TypeArray, None, vec![id_of(element), id_of(length)]);
        return spirv.storage(StorageClass::Workgroup, array);
    }
    spirv.require(Capability::WorkgroupMemoryExplicitLayoutKHR);
    match unit.prim {
        Prim::U8 => spirv.require(Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR),
        Prim::U16 => spirv.require(Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR),
        _ => {}
    }
    let block = spirv.array_block(element, unit.bytes(), length);
    let view = spirv.storage(StorageClass::Workgroup, block);
    spirv.decorate(view, Decoration::Aliased, None);
    view
}
