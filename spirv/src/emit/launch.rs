//! The ids and sizes of the launch, as a kernel sees them.

use super::builder::{Builder, Prim, Val, id_of};
use super::subgroup::Lanes;
use crate::analysis::intrinsics::{Intrinsic, Query, dimension};
use crate::analysis::usage::Usage;
use crate::llvm::Value;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};
use std::collections::HashMap;
use vulcl_interface::{
    Argument, ArgumentKind, Hidden, SPEC_COARSENING, SPEC_GROUP_ITEMS, SPEC_GROUP_SIZE, SPEC_OVERHANGS, SubgroupUse,
};

/// Whether a kernel does the same however its work-items are grouped.
pub fn ignores_groups(usage: &Usage, arguments: &[Argument]) -> bool {
    let is_local = |argument: &Argument| matches!(argument.kind, ArgumentKind::Local { .. });
    !usage.sees_groups && usage.local_variables.is_empty() && !arguments.iter().any(is_local)
}

pub struct Launch {
    group_size: [Val; 3],
    overhangs: Val,
    /// The work-items of an invocation of a kernel that has a coarsened body.
    coarsening: Option<Val>,
    pub most_coarsening: u32,
    inputs: HashMap<BuiltIn, Word>,
    pub hidden: HashMap<Hidden, Val>,
    pub lanes: Option<Lanes>,
}

impl Launch {
    pub fn new(spirv: &mut Builder, default_group_size: [u32; 3], subgroups: Option<SubgroupUse>) -> Self {
        let group_size = [0, 1, 2].map(|d| spirv.specialisation(SPEC_GROUP_SIZE[d], default_group_size[d]));
        let triple = spirv.vector(Prim::U32, 3);
        let lanes = subgroups.map(|it| Lanes::new(spirv, it.size));
        let items = default_group_size.into_iter().fold(1, u32::saturating_mul);
        let row = lanes.map(|_| [spirv.specialisation(SPEC_GROUP_ITEMS, items), spirv.word(1), spirv.word(1)]);
        let size = spirv.declare_unique(
            Op::SpecConstantComposite,
            Some(triple),
            row.unwrap_or(group_size).map(Into::into).into(),
        );
        spirv.decorate(size, Decoration::BuiltIn, Some(BuiltIn::WorkgroupSize.into()));
        let overhangs = spirv.specialisation(SPEC_OVERHANGS, 0);
        Self {
            group_size,
            overhangs,
            coarsening: None,
            most_coarsening: 1,
            inputs: HashMap::new(),
            hidden: HashMap::new(),
            lanes,
        }
    }

    pub fn hidden(&self, which: Hidden) -> Val {
        self.hidden[&which]
    }

    pub fn has(&self, which: Hidden) -> bool {
        self.hidden.contains_key(&which)
    }

    /// The result of an intrinsic that asks about the launch.
    pub fn query(&mut self, spirv: &mut Builder, query: Query, call: Value) -> Option<Val> {
        let input = match query {
            Query::GlobalId => BuiltIn::GlobalInvocationId,
            Query::GroupId => BuiltIn::WorkgroupId,
            Query::LocalId => BuiltIn::LocalInvocationId,
            Query::GroupSize => return Some(self.group_size[usize::from(dimension(call)?)]),
            Query::IsCoarsened => {
                let wanted = self.coarsening(spirv);
                return Some(spirv.compare_with(Op::INotEqual, wanted, 1u32));
            }
            Query::CoarsenedId => return Some(self.coarsened_id(spirv, call.operand(0).bits()?)),
            Query::CoarsenedIsInRange => {
                let item = call.operand(0).bits()?;
                let (id, wanted) = (self.coarsened_id(spirv, item), self.coarsening(spirv));
                let is_inside = spirv.compare(Op::ULessThan, id, *self.hidden.get(&Hidden::DispatchItems(0))?);
                let is_inside = self.unless_overhanging(spirv, is_inside);
                let is_wanted = spirv.compare_with(Op::UGreaterThan, wanted, item as u32);
                return Some(spirv.binary(Op::LogicalAnd, is_wanted, is_inside));
            }
            _ => return Intrinsic::Launch(query).hidden_argument(call).map(|which| self.hidden(which)),
        };
        Some(self.id(spirv, input, dimension(call)?))
    }

    /// Whether this invocation lies within the launch's range. Where groups don't overhang, the Vulkan driver folds it
    /// to true.
    pub fn is_in_range(&mut self, spirv: &mut Builder) -> Val {
        let mut is_inside = spirv.constant(Prim::Bool, 1);
        for axis in 0..3 {
            let id = self.id(spirv, BuiltIn::GlobalInvocationId, axis);
            let is_before_end = spirv.compare(Op::ULessThan, id, self.hidden(Hidden::DispatchItems(axis)));
            is_inside = spirv.binary(Op::LogicalAnd, is_inside, is_before_end);
        }
        self.unless_overhanging(spirv, is_inside)
    }

    fn unless_overhanging(&self, spirv: &mut Builder, is_inside: Val) -> Val {
        let fits = spirv.compare_with(Op::IEqual, self.overhangs, 0u32);
        spirv.binary(Op::LogicalOr, fits, is_inside)
    }

    fn coarsening(&mut self, spirv: &mut Builder) -> Val {
        *self.coarsening.get_or_insert_with(|| spirv.specialisation(SPEC_COARSENING, 1))
    }

    /// The id of one of a coarsened invocation's work-items. They lie a group's width apart, so that neighbouring
    /// invocations still reach neighbouring addresses.
    fn coarsened_id(&mut self, spirv: &mut Builder, item: u64) -> Val {
        self.most_coarsening = self.most_coarsening.max(item as u32 + 1);
        let [own, group] = [BuiltIn::LocalInvocationId, BuiltIn::WorkgroupId].map(|input| self.id(spirv, input, 0));
        let (coarsening, item) = (self.coarsening(spirv), spirv.constant(Prim::U32, item));
        let span = spirv.binary(Op::IMul, coarsening, self.group_size[0]);
        let start = spirv.binary(Op::IMul, group, span);
        let apart = spirv.binary(Op::IMul, item, self.group_size[0]);
        let first = spirv.binary(Op::IAdd, own, start);
        spirv.binary(Op::IAdd, first, apart)
    }

    pub fn group_items(&self, spirv: &mut Builder) -> Val {
        let [x, y, z] = self.group_size;
        let plane = spirv.binary(Op::IMul, x, y);
        spirv.binary(Op::IMul, plane, z)
    }

    /// A number that no other invocation of the dispatch has, and that is lower than their count.
    pub fn number_in_dispatch(&mut self, spirv: &mut Builder) -> Val {
        let mut number = spirv.word(0);
        for axis in (0..3).rev() {
            let count = self.input(spirv, BuiltIn::NumWorkgroups, axis);
            let before = spirv.binary(Op::IMul, number, count);
            let group = self.id(spirv, BuiltIn::WorkgroupId, axis);
            number = spirv.binary(Op::IAdd, before, group);
        }
        for axis in (0..3).rev() {
            let before = spirv.binary(Op::IMul, number, self.group_size[usize::from(axis)]);
            let item = self.id(spirv, BuiltIn::LocalInvocationId, axis);
            number = spirv.binary(Op::IAdd, before, item);
        }
        number
    }

    fn id(&mut self, spirv: &mut Builder, input: BuiltIn, axis: u8) -> Val {
        if let Some(lanes) = self.lanes.filter(|_| input != BuiltIn::WorkgroupId) {
            let local = lanes.local_id(spirv, self.group_size, axis.into());
            if input == BuiltIn::LocalInvocationId {
                return local;
            }
            let group = self.id(spirv, BuiltIn::WorkgroupId, axis);
            let first = spirv.binary(Op::IMul, group, self.group_size[usize::from(axis)]);
            return spirv.binary(Op::IAdd, first, local);
        }
        self.input(spirv, input, axis)
    }

    fn input(&mut self, spirv: &mut Builder, input: BuiltIn, axis: u8) -> Val {
        let triple = spirv.vector(Prim::U32, 3);
        let variable = *self.inputs.entry(input).or_insert_with(|| {
            let variable = spirv.storage(StorageClass::Input, triple);
            spirv.decorate(variable, Decoration::BuiltIn, Some(input.into()));
            variable
        });
        let ids = spirv.result(Op::Load, triple, vec![id_of(variable)]);
        spirv.member(ids, Prim::U32, axis.into())
    }
}
