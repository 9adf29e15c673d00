//! Compiled kernels, and how to launch them.
//!
//! A launch fills one *argument block* of [`Kernel::block_bytes`], little-endian. Its first [`Kernel::push_bytes`]
//! are the push constants, from offset 0. Any further bytes go to device memory, 16-byte aligned, at the address
//! given in [`Hidden::Spill`]. Values that differ between the dispatches of one launch are always pushed.

use crate::guard::Legend;
use crate::{Assumptions, Divisor, Facts, IMAGE_WORDS, ImageUse, Number, SubgroupUse};
use serde::{Deserialize, Serialize};

/// The name of each module's one entry point.
pub const ENTRY_POINT: &str = "main";

/// Specialisation constants, all 32-bit: the work-group size of a dispatch in each dimension.
pub const SPEC_GROUP_SIZE: [u32; 3] = [0, 1, 2];

/// Specialisation constant: bytes of local memory, static and argument together. A multiple of 16, and at least 16.
pub const SPEC_LOCAL_BYTES: u32 = 3;

/// Specialisation constant: 1 where groups overhang the range, so that invocations must heed [`Hidden::DispatchItems`].
pub const SPEC_OVERHANGS: u32 = 4;

/// Specialisation constant: the work-items of a group. A kernel with [`Kernel::subgroups`] has them in one row.
pub const SPEC_GROUP_ITEMS: u32 = 6;

/// The addresses that buffers get where addresses are emulated. The lower ones are for null, and for local and private
/// memory.
pub const BOUND_ADDRESSES: std::ops::Range<u64> = 1 << 26..u32::MAX as u64;

/// Specialisation constant: the work-items that each invocation does, up to [`Kernel::most_coarsening`]. A group
/// covers that many times its width in the first dimension.
pub const SPEC_COARSENING: u32 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Executable {
    /// The general variants.
    pub kernels: Vec<Kernel>,
    pub data: DataSegment,
    /// The kernels of a SPIR-V program that need what the device lacks, each with the reason.
    pub left_out: Vec<(String, String)>,
}

/// The variables, constant tables and strings of a program. Kernels get its address in [`Hidden::Data`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DataSegment {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// A power of two, or 0 for an empty segment.
    pub alignment: u64,
    /// Offsets of pointers to which the segment's device address must be added.
    pub relocations: Vec<u64>,
    /// The size of the program's variables in global memory. Unless it is 0, kernels may write to the segment.
    pub variable_bytes: u64,
    /// The name and the bytes of each variable that the host may read and write.
    pub named: Vec<(String, std::ops::Range<usize>)>,
}

/// One variant of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: String,
    pub assumptions: Assumptions,
    /// The usual variant, in a general one. A kernel that has none gets no tuned variants either.
    pub usual: Option<Box<Kernel>>,
    /// The numbers that a tuned variant would gain by knowing.
    pub numbers: Vec<Number>,
    /// Those that [`Hidden::Multiplier`] and [`Hidden::Shift`] belong to.
    pub divisors: Vec<Divisor>,
    /// A whole module for this kernel alone.
    pub spirv: Vec<u32>,
    /// Its storage buffers, which follow its images in descriptor set 0.
    pub bindings: Vec<Binding>,
    pub arguments: Vec<Argument>,
    /// The hidden arguments that the kernel uses, with their offsets in the block.
    pub hidden: Vec<(Hidden, u32)>,
    /// A multiple of 4.
    pub block_bytes: u32,
    /// A multiple of 4, at most the device's limit, and possibly 0.
    pub push_bytes: u32,
    /// Local variables take the bytes from 0 to here; the launch places local arguments after them.
    pub local_bytes: u32,
    /// Private memory that isn't in plain values.
    pub private_bytes: u32,
    /// The part of that private memory which is in [`Hidden::Workspace`], for each work-item of a dispatch.
    pub workspace_bytes: u32,
    pub required_group_size: Option<[u32; 3]>,
    /// Its pipelines need sub-groups of this size, and full ones where the group size allows.
    pub subgroups: Option<SubgroupUse>,
    /// The global size must be a multiple of the group size, as in OpenCL C 1.2.
    pub uniform_groups: bool,
    /// Above 1, it has a second body that does up to this many work-items an invocation. See [`SPEC_COARSENING`].
    pub most_coarsening: u32,
    /// It may use a pointer that isn't derived from a pointer argument: one from memory, a struct or an integer.
    pub finds_pointers: bool,
    /// The answer to `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
    pub legend: Legend,
}

impl Kernel {
    /// Where a hidden argument goes in the block, if the kernel uses it.
    pub fn hidden_offset(&self, wanted: Hidden) -> Option<usize> {
        self.hidden.iter().find(|(hidden, _)| *hidden == wanted).map(|&(_, offset)| offset as usize)
    }

    /// Whether this variant needs nothing that a launch of another variant of the kernel wouldn't have set up.
    pub fn can_stand_in_for(&self, other: &Self) -> bool {
        let needs = |it: &Self| {
            [it.finds_pointers, it.bindings.contains(&Binding::Stray), it.hidden_offset(Hidden::Printf).is_some()]
        };
        self.local_bytes <= other.local_bytes
            && self.workspace_bytes <= other.workspace_bytes
            && self.subgroups.is_none_or(|own| Some(own) == other.subgroups)
            && needs(self).into_iter().zip(needs(other)).all(|(own, others)| others || !own)
    }

    /// Whether it does the same however its work-items are grouped, and heeds [`SPEC_OVERHANGS`].
    pub fn ignores_groups(&self) -> bool {
        self.hidden_offset(Hidden::DispatchItems(0)).is_some()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub type_name: String,
    pub kind: ArgumentKind,
    /// Where its value goes in the block: a multiple of 4.
    pub offset: u32,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    /// The kernel may write through a pointer that it makes of this one.
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// An address, of the device's width.
    Global,
    /// An address, of the device's width.
    Constant,
    /// A 32-bit byte offset into the group's local memory, which must be a multiple of `alignment`.
    Local { alignment: u32 },
    /// The bytes that the application gave.
    Value { bytes: u32 },
    /// [`crate::IMAGE_WORDS`] words, and a descriptor.
    Image(ImageUse),
    /// A word of OpenCL C's `CLK_*` sampler bits.
    Sampler,
}

impl ArgumentKind {
    /// The size of its value in the block.
    pub fn bytes(self, address_bytes: u32) -> u32 {
        match self {
            Self::Global | Self::Constant => address_bytes,
            Self::Local { .. } | Self::Sampler => 4,
            Self::Image(_) => 4 * IMAGE_WORDS,
            Self::Value { bytes } => bytes,
        }
    }
}

/// Memory that a kernel reaches through a descriptor, which starts at the address that the kernel is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Binding {
    /// The buffer that is the argument of this index.
    Argument(u16),
    Spill,
    Data,
    Printf,
    Workspace,
    /// This and the next two are the [`crate::guard`] records.
    Control,
    Report,
    Signals,
    /// The record of [`crate::races`] or of [`crate::counters`].
    Instruments,
    /// A word that the kernel sets where it finds a pointer that leads into none of its other bindings, and so skips an
    /// access. One that an earlier launch stored may do that.
    Stray,
}

/// A value that the launch supplies. The `u8` is a dimension; in an unused one sizes are 1 and offsets 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Hidden {
    /// The global id of this dispatch's first work-item, global offset included.
    GlobalIdBase(u8),
    /// The group id of this dispatch's first group.
    GroupIdBase(u8),
    /// The work-items from this dispatch's first to the end of the range. Only a kernel that can't tell how it is
    /// grouped has it, in all dimensions.
    DispatchItems(u8),
    /// The address of the block's bytes past the push constants.
    Spill,
    /// The address of the program's [`DataSegment`].
    Data,
    /// The address of the launch's [`crate::printf`] buffer.
    Printf,
    /// The address of a buffer for private arrays, which nothing else uses while the dispatch runs.
    Workspace,
    GlobalOffset(u8),
    GlobalSize(u8),
    /// Groups in the whole launch, partial ones included.
    GroupCount(u8),
    /// The group size of the launch, which a dispatch of partial groups falls short of.
    EnqueuedGroupSize(u8),
    Dimensions,
    /// The address of the launch's [`crate::guard`] control record.
    Control,
    /// The offset of [`crate::guard::RENDEZVOUS_BYTES`] of local memory past the kernel's own, or 0 where there is no
    /// room.
    RendezvousStart,
    /// The size of the buffer or local memory that is the argument of this index; 0 for null.
    ArgumentBytes(u16),
    /// This and the next are the [`crate::Reciprocal`] of the divisor of this index.
    Multiplier(u8),
    Shift(u8),
    /// The address of [`Binding::Instruments`].
    Instruments,
}

impl Hidden {
    /// The size of the unsigned integer.
    pub fn bytes(self) -> u32 {
        match self {
            Self::DispatchItems(_) | Self::EnqueuedGroupSize(_) | Self::Dimensions | Self::RendezvousStart => 4,
            Self::Shift(_) => 4,
            _ => 8,
        }
    }
}

impl Number {
    /// What the log and `vulcl compile --variant` call it.
    pub fn name(self, arguments: &[Argument]) -> String {
        match self {
            Self::Argument { index, offset, bytes } => {
                let Argument { name, kind, .. } = &arguments[usize::from(index)];
                let name = if name.is_empty() { format!("argument_{index}") } else { name.clone() };
                if *kind == (ArgumentKind::Value { bytes: bytes.into() }) { name } else { format!("{name}+{offset}") }
            }
            Self::GlobalSize(axis) => format!("get_global_size({axis})"),
            Self::GroupCount(axis) => format!("get_num_groups({axis})"),
            Self::GroupSize(axis) => format!("get_local_size({axis})"),
        }
    }
}

impl Assumptions {
    /// The variant's name in logs and traces: `general`, `usual`, or as in `n=2048,radius=2`.
    pub fn name(&self, arguments: &[Argument]) -> String {
        let Facts { has_small_buffers, has_small_range, .. } = self.facts;
        match (self.facts, self.numbers.is_empty()) {
            (Facts::USUAL, true) => return "usual".into(),
            (facts, true) if facts == Facts::default() => return "general".into(),
            _ => {}
        }
        let is_pointer = |it: &Argument| matches!(it.kind, ArgumentKind::Global | ArgumentKind::Constant);
        let shared =
            arguments.iter().enumerate().filter(|&(index, it)| is_pointer(it) && !self.facts.is_distinct(index));
        let unusual = [(has_small_buffers, "any buffers"), (has_small_range, "any range")];
        let parts = (self.numbers.iter().map(|(number, value)| format!("{}={value}", number.name(arguments))))
            .chain(shared.map(|(_, argument)| format!("{} shared", argument.name)))
            .chain(unusual.into_iter().filter(|&(holds, _)| !holds).map(|(_, words)| words.into()));
        parts.collect::<Vec<_>>().join(",")
    }
}
