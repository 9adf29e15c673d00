//! The intrinsics of `kernels/builtins/group`, on Vulkan's subgroups.
//!
//! Vulkan promises nothing about which invocations share a subgroup, and promises full ones only along x. So a kernel
//! that uses them is dispatched with each group as one row, and its local ids are worked out from its lane.

use super::Emitter;
use super::builder::{Builder, Prim, Val, id_of};
use crate::analysis::intrinsics::{Combiner, Number, Scan, SubgroupOp};
use crate::analysis::{effects, signature, usage::Usage};
use crate::error::{Result, error};
use crate::llvm::Value;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, GroupOperation, Op, Scope, StorageClass};
use vulcl_interface::{SubgroupUse, Target};

/// A work-item's sub-group and lane, which are read once at the kernel's start.
#[derive(Clone, Copy)]
pub struct Lanes {
    size: u32,
    subgroup: Val,
    lane: Val,
}

/// `None` for a kernel that neither uses sub-groups nor asks for a size.
pub fn plan(kernel: Value, usage: &Usage, target: &Target) -> Result<Option<SubgroupUse>> {
    let (name, required) = (kernel.name(), signature::required_subgroup_size(kernel));
    let sizes: Vec<_> = target.subgroups().into_iter().flat_map(|it| it.sizes()).collect();
    match (required, target.subgroups()) {
        (Some(size), _) if sizes.contains(&size) => Ok(Some(SubgroupUse { size, is_required: true })),
        (None, _) if !usage.sees_subgroups => Ok(None),
        (_, None) => Err(error!("kernel '{name}' needs sub-groups, which the device lacks")),
        (Some(size), _) => Err(error!("kernel '{name}' requires sub-groups of {size}, and the device has {sizes:?}")),
        (None, Some(subgroups)) => Ok(Some(SubgroupUse { size: subgroups.usual, is_required: false })),
    }
}

impl Lanes {
    pub fn new(spirv: &mut Builder, size: u32) -> Self {
        spirv.require(Capability::GroupNonUniform);
        let [subgroup, lane] = [BuiltIn::SubgroupId, BuiltIn::SubgroupLocalInvocationId].map(|input| {
            let word = spirv.ty(Prim::U32);
            let variable = spirv.storage(StorageClass::Input, word);
            spirv.decorate(variable, Decoration::BuiltIn, Some(input.into()));
            spirv.scalar(Op::Load, Prim::U32, vec![id_of(variable)])
        });
        Self { size, subgroup, lane }
    }

    /// The sizes are constant in a pipeline, so the Vulkan driver folds the divisions, and the choices that avoid them.
    pub fn local_id(self, spirv: &mut Builder, group_size: [Val; 3], axis: usize) -> Val {
        let first = spirv.with(Op::IMul, self.subgroup, self.size);
        let linear = spirv.binary(Op::IAdd, first, self.lane);
        let one = spirv.word(1);
        let [before, after] = [&group_size[..axis], &group_size[axis + 1..]]
            .map(|sizes| sizes.iter().fold(one, |product, &size| spirv.binary(Op::IMul, size, product)));
        let steps = spirv.binary(Op::UDiv, linear, before);
        let (wrapped, is_last) =
            (spirv.binary(Op::UMod, steps, group_size[axis]), spirv.compare(Op::IEqual, after, one));
        let id = spirv.select(is_last, steps, wrapped);
        let (is_flat, zero) = (spirv.compare(Op::IEqual, group_size[axis], one), spirv.word(0));
        spirv.select(is_flat, zero, id)
    }
}

impl<'m> Emitter<'_, 'm> {
    pub(super) fn subgroup_operation(&mut self, operation: SubgroupOp, call: Value<'m>) -> Result<Vec<Val>> {
        let lanes = self.launch.lanes.expect("the kernel's usage names sub-groups");
        let scope = Operand::IdScope(self.spirv.word(Scope::Subgroup as u32).id);
        let result = match operation {
            SubgroupOp::Size => self.spirv.word(lanes.size),
            SubgroupOp::Id => lanes.subgroup,
            SubgroupOp::Lane => lanes.lane,
            SubgroupOp::Barrier => {
                let global = effects::fences_global(call.operand(0));
                // lavapipe would count it as a barrier of the whole group.
                match self.target.subgroups().is_some_and(|it| it.in_lockstep) {
                    true => self.fence_within(Scope::Subgroup, global),
                    false => self.barrier(Scope::Subgroup, global),
                }
                return Ok(Vec::new());
            }
            SubgroupOp::Ballot => {
                self.spirv.require(Capability::GroupNonUniformBallot);
                let (predicate, ty) = (self.single(call.operand(0))?, self.spirv.vector(Prim::U32, 4));
                let ballot = self.spirv.result(Op::GroupNonUniformBallot, ty, vec![scope, predicate.into()]);
                let low = self.spirv.member(ballot, Prim::U32, 0);
                let high = if lanes.size > 32 { self.spirv.member(ballot, Prim::U32, 1) } else { self.spirv.word(0) };
                self.spirv.join_words(low, high)
            }
            SubgroupOp::Shuffle => {
                self.spirv.require(Capability::GroupNonUniformShuffle);
                let (value, lane) = (self.single(call.operand(0))?, self.single(call.operand(1))?);
                self.spirv.scalar(Op::GroupNonUniformShuffle, Prim::U32, vec![scope, value.into(), lane.into()])
            }
        };
        Ok(vec![result])
    }

    pub(super) fn subgroup_scan(&mut self, scan: Scan, combiner: Combiner, ty: Number, call: Value<'m>) -> Result<Val> {
        let form = match scan {
            Scan::Reduce => GroupOperation::Reduce,
            Scan::Inclusive => GroupOperation::InclusiveScan,
            Scan::Exclusive => GroupOperation::ExclusiveScan,
        };
        let op = match (combiner, ty) {
            (Combiner::Add, Number::Float) => Op::GroupNonUniformFAdd,
            (Combiner::Mul, Number::Float) => Op::GroupNonUniformFMul,
            (Combiner::Min, Number::Float) => Op::GroupNonUniformFMin,
            (Combiner::Max, Number::Float) => Op::GroupNonUniformFMax,
            (Combiner::Min, Number::Signed) => Op::GroupNonUniformSMin,
            (Combiner::Max, Number::Signed) => Op::GroupNonUniformSMax,
            (Combiner::Min, _) => Op::GroupNonUniformUMin,
            (Combiner::Max, _) => Op::GroupNonUniformUMax,
            (Combiner::Add, _) => Op::GroupNonUniformIAdd,
            (Combiner::Mul, _) => Op::GroupNonUniformIMul,
            (Combiner::And, _) => Op::GroupNonUniformBitwiseAnd,
            (Combiner::Or, _) => Op::GroupNonUniformBitwiseOr,
            (Combiner::Xor, _) => Op::GroupNonUniformBitwiseXor,
        };
        self.spirv.require(Capability::GroupNonUniformArithmetic);
        let scope = Operand::IdScope(self.spirv.word(Scope::Subgroup as u32).id);
        let value = self.single(call.operand(0))?;
        Ok(self.spirv.scalar(op, value.prim, vec![scope, form.into(), value.into()]))
    }
}
