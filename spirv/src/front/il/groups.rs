//! What a work-group or a sub-group does together.

use super::mangle::Argument;
use super::types::{BOOL, INT, SIZE, Ty};
use super::{Instruction, Reader, Val, after, unsupported, word};
use crate::error::Result;
use rspirv::spirv::{GroupOperation, Op, Op::*};

/// For a reduction or scan: whether all work-items take part, and the end of the built-in's name.
fn combination(op: Op) -> Option<(bool, &'static str)> {
    Some(match op {
        GroupIAdd | GroupFAdd => (true, "add"),
        GroupSMin | GroupUMin | GroupFMin => (true, "min"),
        GroupSMax | GroupUMax | GroupFMax => (true, "max"),
        GroupIMulKHR | GroupFMulKHR => (true, "mul"),
        GroupBitwiseAndKHR => (true, "and"),
        GroupBitwiseOrKHR => (true, "or"),
        GroupBitwiseXorKHR => (true, "xor"),
        GroupLogicalAndKHR => (true, "logical_and"),
        GroupLogicalOrKHR => (true, "logical_or"),
        GroupLogicalXorKHR => (true, "logical_xor"),
        GroupNonUniformIAdd | GroupNonUniformFAdd => (false, "add"),
        GroupNonUniformIMul | GroupNonUniformFMul => (false, "mul"),
        GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformFMin => (false, "min"),
        GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax => (false, "max"),
        GroupNonUniformBitwiseAnd => (false, "and"),
        GroupNonUniformBitwiseOr => (false, "or"),
        GroupNonUniformBitwiseXor => (false, "xor"),
        GroupNonUniformLogicalAnd => (false, "logical_and"),
        GroupNonUniformLogicalOr => (false, "logical_or"),
        GroupNonUniformLogicalXor => (false, "logical_xor"),
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn group_operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let group = self.group_kind(word(it, 0)?)?;
        if let Some((is_uniform, operation)) = combination(it.op) {
            let form = match GroupOperation::from_u32(word(it, 1)?) {
                Some(GroupOperation::Reduce) => "reduce",
                Some(GroupOperation::InclusiveScan) => "scan_inclusive",
                Some(GroupOperation::ExclusiveScan) => "scan_exclusive",
                Some(GroupOperation::ClusteredReduce) => "clustered_reduce",
                _ => return unsupported(),
            };
            // A sub-group's non-uniform functions serve for its uniform ones, of which there are fewer.
            let kind =
                if (is_uniform && group == "work_group") || form == "clustered_reduce" { "" } else { "non_uniform_" };
            let is_signed = matches!(it.op, GroupSMin | GroupSMax | GroupNonUniformSMin | GroupNonUniformSMax);
            return self.for_each_lane(&format!("{group}_{kind}{form}_{operation}"), ty, after(it, 2), is_signed);
        }
        let mut ids = after(it, 1);
        let name = match it.op {
            GroupAsyncCopy => return self.async_copy(it, ty),
            GroupBroadcast if group == "work_group" => return self.broadcast(it, ty),
            GroupAll | GroupNonUniformAll => "all",
            GroupAny | GroupNonUniformAny => "any",
            GroupBroadcast | GroupNonUniformBroadcast | GroupNonUniformShuffle => "shuffle",
            GroupNonUniformBroadcastFirst => "broadcast_first",
            GroupNonUniformShuffleXor => "shuffle_xor",
            GroupNonUniformShuffleUp => "shuffle_up",
            GroupNonUniformShuffleDown => "shuffle_down",
            GroupNonUniformRotateKHR if ids.len() > 2 => "clustered_rotate",
            GroupNonUniformRotateKHR => "rotate",
            GroupNonUniformAllEqual => "non_uniform_all_equal",
            GroupNonUniformElect => "elect",
            GroupNonUniformBallot => "ballot",
            GroupNonUniformInverseBallot => "inverse_ballot",
            GroupNonUniformBallotBitExtract => "ballot_bit_extract",
            GroupNonUniformBallotFindLSB => "ballot_find_lsb",
            GroupNonUniformBallotFindMSB => "ballot_find_msb",
            GroupNonUniformBallotBitCount => {
                match ids.split_off_first().and_then(|&form| GroupOperation::from_u32(form)) {
                    Some(GroupOperation::InclusiveScan) => "ballot_inclusive_scan",
                    Some(GroupOperation::ExclusiveScan) => "ballot_exclusive_scan",
                    _ => "ballot_bit_count",
                }
            }
            _ => return unsupported(),
        };
        let name = format!("{group}_{name}");
        if ["shuffle", "broadcast", "rotate"].iter().any(|mover| name.contains(mover)) {
            return self.for_each_lane(&name, ty, ids, false);
        }
        let values = self.operands(ids)?;
        Ok(self.with_ints_for_bools(&name, ty, values, false))
    }

    /// The instructions of `SPV_INTEL_subgroups`.
    pub(super) fn intel_subgroup_operation(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let values = self.operands(it.operands)?;
        let data = if *ty == Ty::Void { values.last().map_or(Ty::Void, |it| it.ty.clone()) } else { ty.clone() };
        let unit = match data.bits() {
            8 => "uc",
            16 => "us",
            32 => "ui",
            _ => "ul",
        };
        let name = match it.op {
            SubgroupShuffleINTEL => "shuffle".into(),
            SubgroupShuffleDownINTEL => "shuffle_down".into(),
            SubgroupShuffleUpINTEL => "shuffle_up".into(),
            SubgroupShuffleXorINTEL => "shuffle_xor".into(),
            SubgroupBlockReadINTEL | SubgroupImageBlockReadINTEL => format!("block_read_{unit}{}", data.width()),
            SubgroupBlockWriteINTEL | SubgroupImageBlockWriteINTEL => format!("block_write_{unit}{}", data.width()),
            _ => return unsupported(),
        };
        let takes_image = matches!(it.op, SubgroupImageBlockReadINTEL | SubgroupImageBlockWriteINTEL);
        let argument = |(index, value): (usize, Val)| match value.ty {
            Ty::Pointer(..) => Argument::pointer(value, if *ty == Ty::Void { "" } else { "K" }, data.lane(), false),
            _ => Argument::number(value, takes_image && index == 1),
        };
        let arguments: Vec<_> = values.into_iter().enumerate().map(argument).collect();
        Ok(self.built_in(&format!("intel_sub_group_{name}"), ty, arguments))
    }

    /// Calls a built-in for each lane of a vector, since these built-ins take only scalars.
    fn for_each_lane(&mut self, name: &str, ty: &Ty, ids: &[u32], is_signed: bool) -> Result<Val> {
        let values = self.operands(ids)?;
        let Some((value, rest)) = values.split_first() else { return unsupported() };
        let results: Vec<_> = (self.lanes(value).into_iter())
            .map(|lane| self.with_ints_for_bools(name, ty.lane(), [&[lane], rest].concat(), is_signed))
            .collect();
        Ok(self.gather(ty, results))
    }

    /// All operands but the first are lanes, or counts of them.
    fn with_ints_for_bools(&mut self, name: &str, ty: &Ty, values: Vec<Val>, is_signed: bool) -> Val {
        let argument = |(index, value): (usize, Val)| match index {
            0 if value.ty == BOOL => Argument::signed(self.resize(value, &INT, false)),
            0 => Argument::number(value, is_signed),
            _ => Argument::number(self.resize(value, &INT, false), index == 1 && name.ends_with("rotate")),
        };
        let arguments: Vec<_> = values.into_iter().enumerate().map(argument).collect();
        if *ty != BOOL {
            return self.built_in(name, ty, arguments);
        }
        let answer = self.built_in(name, &INT, arguments);
        self.is_nonzero(&answer)
    }

    fn broadcast(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let (value, place) = (self.operand(it, 1)?, self.operand(it, 2)?);
        let place = self.resize(place.clone(), &place.ty.of(SIZE), false);
        let place = self.lanes(&place);
        let results: Vec<_> = (self.lanes(&value).into_iter())
            .map(|lane| {
                let arguments: Vec<_> = [lane].into_iter().chain(place.clone()).map(Argument::unsigned).collect();
                self.built_in("work_group_broadcast", ty.lane(), arguments)
            })
            .collect();
        Ok(self.gather(ty, results))
    }

    fn async_copy(&mut self, it: Instruction, ty: &Ty) -> Result<Val> {
        let Ok([target, source, count, stride, event]) = <[Val; 5]>::try_from(self.operands(after(it, 1))?) else {
            return unsupported();
        };
        // Only the size of an element matters.
        let element = self.pointee(&target.ty)?;
        let element = element.of(Ty::Int(element.bits()));
        let [count, stride] = [count, stride].map(|value| Argument::unsigned(self.resize(value, &SIZE, false)));
        let [target, source] =
            [(target, ""), (source, "K")].map(|(it, kind)| Argument::pointer(it, kind, &element, false));
        Ok(self.built_in(
            "async_work_group_strided_copy",
            ty,
            [target, source, count, stride, Argument::unsigned(event)],
        ))
    }
}
