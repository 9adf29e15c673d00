//! The kernel's side of a launch: the argument block, and the ids and sizes of the dispatch.

use super::Emitter;
use super::builder::{Builder, Prim, Val, id_of};
use super::memory::Access;
use super::scalars::Piece;
use super::subgroup::Lanes;
use super::usage::Usage;
use crate::error::{Result, error};
use crate::llvm::Value;
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};
use std::collections::{BTreeSet, HashMap};
use vulcl_interface::{
    Argument, ArgumentKind, Binding, Hidden, IMAGE_WORDS, SPEC_COARSENED, SPEC_GROUP_ITEMS, SPEC_GROUP_SIZE,
    SPEC_OVERHANGS, SubgroupUse, Target,
};

/// Far above the 1,024 bytes that OpenCL asks for. Every word of the block is an instruction.
const MAX_BLOCK_BYTES: u64 = 1 << 16;

/// Where everything is in the argument block.
pub struct Block {
    pub hidden: Vec<(Hidden, u32)>,
    pub bytes: u32,
    pub push_bytes: u32,
}

fn argument_bytes(kind: ArgumentKind, address_bytes: u32) -> u32 {
    match kind {
        ArgumentKind::Global | ArgumentKind::Constant => address_bytes,
        ArgumentKind::Local { .. } | ArgumentKind::Sampler => 4,
        ArgumentKind::Image(_) => 4 * IMAGE_WORDS,
        ArgumentKind::Value { bytes } => bytes,
    }
}

impl Block {
    /// Assigns the arguments' offsets. [`Hidden`]'s order puts first what must be pushed.
    pub fn lay_out(hidden: &BTreeSet<Hidden>, arguments: &mut [Argument], target: &Target) -> Result<Self> {
        let (push_limit, address_bytes) = (target.push_constant_bytes, target.address_bytes());
        let mut end = 0u64;
        let mut place = |bytes: u32| {
            let offset = end.next_multiple_of(if bytes.is_multiple_of(8) { 8 } else { 4 });
            end = (offset + u64::from(bytes)).next_multiple_of(4);
            offset as u32
        };
        let placed = hidden.iter().map(|&value| (value, place(value.bytes()))).collect();
        arguments.iter_mut().for_each(|argument| argument.offset = place(argument_bytes(argument.kind, address_bytes)));
        if end > MAX_BLOCK_BYTES {
            return Err(error!("a kernel's arguments take {end} bytes, and the most is {MAX_BLOCK_BYTES}"));
        }
        if end > push_limit.into() && !hidden.contains(&Hidden::Spill) {
            return Self::lay_out(&(hidden | &BTreeSet::from([Hidden::Spill])), arguments, target);
        }
        Ok(Self { hidden: placed, bytes: end as u32, push_bytes: (end as u32).min(push_limit / 4 * 4) })
    }
}

/// The hidden argument that a call of an intrinsic reads.
pub fn hidden_argument(intrinsic: &str, call: Value) -> Option<Hidden> {
    let of_dimension = match intrinsic {
        "dimensions" => return Some(Hidden::Dimensions),
        "control" => return Some(Hidden::Control),
        "board_start" => return Some(Hidden::RendezvousStart),
        "argument_bytes" => return Some(Hidden::ArgumentBytes(call.operand(0).bits()?.try_into().ok()?)),
        "global_id_base" => Hidden::GlobalIdBase,
        "group_id_base" => Hidden::GroupIdBase,
        "global_offset" => Hidden::GlobalOffset,
        "global_size" => Hidden::GlobalSize,
        "group_count" => Hidden::GroupCount,
        "enqueued_group_size" => Hidden::EnqueuedGroupSize,
        _ => return None,
    };
    dimension(call).map(of_dimension)
}

fn dimension(call: Value) -> Option<u8> {
    call.operand(0).bits().filter(|&dimension| dimension < 3).map(|dimension| dimension as u8)
}

/// Whether a kernel does the same however its work-items are grouped.
pub fn ignores_groups(usage: &Usage, arguments: &[Argument]) -> bool {
    let is_local = |argument: &Argument| matches!(argument.kind, ArgumentKind::Local { .. });
    !usage.sees_groups && usage.local_variables.is_empty() && !arguments.iter().any(is_local)
}

pub struct Launch {
    group_size: [Val; 3],
    overhangs: Val,
    pub can_coarsen: bool,
    inputs: HashMap<BuiltIn, Word>,
    hidden: HashMap<Hidden, Val>,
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
        Self { group_size, overhangs, can_coarsen: false, inputs: HashMap::new(), hidden: HashMap::new(), lanes }
    }

    pub fn hidden(&self, which: Hidden) -> Val {
        self.hidden[&which]
    }

    pub fn has(&self, which: Hidden) -> bool {
        self.hidden.contains_key(&which)
    }

    /// The result of an intrinsic that asks about the launch.
    pub fn query(&mut self, spirv: &mut Builder, intrinsic: &str, call: Value) -> Option<Val> {
        let input = match intrinsic {
            "dispatch_global_id" => BuiltIn::GlobalInvocationId,
            "dispatch_group_id" => BuiltIn::WorkgroupId,
            "dispatch_local_id" => BuiltIn::LocalInvocationId,
            "dispatch_group_size" => return Some(self.group_size[usize::from(dimension(call)?)]),
            "has_twins" => {
                self.can_coarsen = true;
                let wanted = spirv.specialisation(SPEC_COARSENED, 0);
                return Some(spirv.compare_with(Op::INotEqual, wanted, 0u32));
            }
            "twin_id" => return Some(self.twin_id(spirv, call.operand(0).bits()?)),
            "twin_is_in_range" => {
                let id = self.twin_id(spirv, call.operand(0).bits()?);
                let is_inside = spirv.compare(Op::ULessThan, id, *self.hidden.get(&Hidden::DispatchItems(0))?);
                return Some(self.unless_overhanging(spirv, is_inside));
            }
            _ => return hidden_argument(intrinsic, call).map(|which| self.hidden(which)),
        };
        Some(self.id(spirv, input, dimension(call)?))
    }

    /// Whether this invocation is a work-item. Where groups don't overhang, the Vulkan driver folds it to true.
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

    /// Twins lie a group's width apart, so that neighbouring invocations still reach neighbouring addresses.
    fn twin_id(&mut self, spirv: &mut Builder, twin: u64) -> Val {
        let [own, group] = [BuiltIn::GlobalInvocationId, BuiltIn::WorkgroupId].map(|input| self.id(spirv, input, 0));
        let [start, apart] =
            [group, spirv.constant(Prim::U32, twin)].map(|it| spirv.binary(Op::IMul, it, self.group_size[0]));
        let first = spirv.binary(Op::IAdd, own, start);
        spirv.binary(Op::IAdd, first, apart)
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

impl<'m> Emitter<'_, 'm> {
    /// Reads the whole block. Vulkan drivers move each read to where it is needed, or drop it.
    pub(super) fn receive_arguments(&mut self, kernel: Value<'m>, arguments: &[Argument], block: &Block) -> Result<()> {
        if block.bytes == 0 {
            return Ok(());
        }
        let (word, length) = (self.spirv.ty(Prim::U32), self.spirv.word(block.push_bytes / 4));
        let pushed = self.spirv.array_block(word, 4, length.id);
        let pushed = self.spirv.storage(StorageClass::PushConstant, pushed);
        let read = |this: &mut Self, offset: u32, bytes: u32| -> Vec<Piece> {
            (offset..offset + bytes).step_by(4).map(|offset| this.block_word(pushed, block, offset)).collect()
        };
        for &(which, offset) in &block.hidden {
            let words = read(self, offset, which.bytes());
            let value = self.spirv.recut(&words, [8 * which.bytes()])[0].value;
            self.launch.hidden.insert(which, value);
        }
        for ((index, parameter), argument) in kernel.parameters().into_iter().enumerate().zip(arguments) {
            // A pointer that was stored by an earlier launch may lead into a buffer that this one doesn't name.
            let is_bound = self.memory.binds(parameter);
            let bytes = argument_bytes(argument.kind, self.layout.address_bytes());
            let words = read(self, argument.offset, if parameter.is_used() || is_bound { bytes } else { 0 });
            if let ArgumentKind::Image(usage) = argument.kind {
                self.images.receive(parameter, usage, words.iter().map(|word| word.value).collect());
            } else if is_bound {
                self.receive_buffer(parameter, Binding::Argument(index as u16), words[0].value);
            } else if !parameter.is_used() {
                continue;
            } else if let ArgumentKind::Local { .. } = argument.kind {
                self.memory.receive_local_argument(parameter, words[0].value);
            } else if kernel.by_value_type(index).is_some() {
                let copy = self.pointer(parameter)?;
                self.store_bytes(&copy, &words, Access::aligned(4));
            } else {
                let scalars = self.scalars(parameter.ty())?;
                self.values.insert(parameter, self.spirv.scalars_of(&words, &scalars));
            }
        }
        self.receive_data();
        Ok(())
    }

    fn block_word(&mut self, pushed: Word, block: &Block, offset: u32) -> Piece {
        if let Some(spilled) = offset.checked_sub(block.push_bytes) {
            let pointer = self.in_record(Binding::Spill, Hidden::Spill, spilled.into());
            return self.load_bytes(&pointer, 4, Access::aligned(4))[0];
        }
        let word = self.spirv.ty(Prim::U32);
        let pointer = self.spirv.pointer(StorageClass::PushConstant, word);
        let path = [0, offset / 4].map(|index| self.spirv.word(index).into());
        let pointer = self.spirv.result(Op::AccessChain, pointer, [&[id_of(pushed)], &path[..]].concat());
        Piece { value: self.spirv.scalar(Op::Load, Prim::U32, vec![id_of(pointer)]), bits: 32 }
    }
}
