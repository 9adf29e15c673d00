//! Intrinsics: the functions without a body whose meaning the compiler knows.
//!
//! Some are LLVM's, some are declared in `kernels/builtins` with the prefix `__vulcl_`, and some are made by passes.
//! Only this module reads their names. All other code matches on an [`Intrinsic`], or asks for its [`Effect`].

mod marker;
mod operations;

pub use marker::{Body, Marker};
pub use operations::*;

use crate::llvm::{Module, Type, Value, symbol};
use std::ffi::CStr;
use vulcl_interface::{Binding, Hidden};

// The symbols by which front ends and passes make calls.
pub const SAMPLER_LITERAL: &str = "__translate_sampler_initializer";
pub const SPACE_OF: &str = "_Z16__vulcl_space_ofPU3AS4Kv";
pub const SUBGROUP_UNSIGNED_MIN: &str = "_Z27__vulcl_subgroup_reduce_minj";
pub const WITNESS: &str = "__vulcl_witness";

/// The mark on a module that makes [`Fact::CorrectRounding32`] true.
pub const CORRECT_ROUNDING: &CStr = c"vulcl.correct_rounding";
/// The mark of a module that was read from SPIR-V.
pub const FROM_SPIRV: &CStr = c"vulcl.from_spirv";
/// Starts the name of a function that stands for what couldn't be translated. The rest is the reason.
pub const UNTRANSLATED: &str = "vulcl.untranslated:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intrinsic {
    Llvm(Llvm),
    /// clang's call for a sampler in the source, with the sampler's bits as the argument.
    SamplerLiteral,
    Printf,
    Fact(Fact),
    Hardware(HardwareOp),
    /// The high half of a product of two integers.
    MulHigh {
        is_signed: bool,
    },
    /// The sum of the products of the bytes of two words. Each word's bytes are signed or not.
    DotProduct {
        are_signed: [bool; 2],
    },
    /// Gives its operand, in such a way that the Vulkan driver can't know it.
    Opaque,
    Launch(Query),
    Barrier,
    /// Orders a work-item's accesses as the whole device sees them.
    Fence,
    /// Orders them as its group sees them.
    GroupFence,
    /// Gives the two words of the device's clock, or of the sub-group's.
    Clock {
        is_of_device: bool,
    },
    Subgroup(SubgroupOp),
    Scan(Scan, Combiner, Number),
    /// The local memory that the work-group collective functions use.
    GroupScratch,
    Image {
        op: ImageOp,
        /// It goes through the image's view of unsigned integers.
        is_raw: bool,
        is_signed: bool,
    },
    SamplerBits,
    /// The number of the address space that a generic pointer is in.
    SpaceOf,
    /// A pointer to the start of one of the guards' or instruments' records, or of a buffer that is reached through a descriptor.
    Record(Binding),
    /// A pointer to a given byte of the group's local memory.
    LocalPointer,
    /// Holds the bounds of an access that LLVM may delete, so that it can still be checked.
    Witness,
    Marker(Marker),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Llvm {
    Float(FloatOp),
    IsFloatClass,
    Integer(IntegerOp),
    Saturating(Sum),
    WithOverflow(Sum),
    ProductWithOverflow {
        is_signed: bool,
    },
    /// Gives -1, 0 or 1.
    Order {
        is_signed: bool,
    },
    Copy {
        may_overlap: bool,
    },
    Fill,
    /// Gives its first operand, and tells LLVM which value is likely.
    Expect,
    /// Only informs LLVM, and becomes no code.
    Hint,
    /// One that isn't part of OpenCL C.
    Unsupported,
}

/// What a call does besides giving its result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Nothing, so it may be moved, repeated or dropped.
    None,
    /// It reads or writes memory or an image, so it may run only where the program runs it.
    Accesses,
    /// It orders accesses or involves other work-items, so the set of work-items that reach it must not change.
    Synchronises,
    /// Its meaning lies in its position, so it must stay there.
    Pinned,
}

impl Intrinsic {
    /// The intrinsic that an instruction calls, if it calls one.
    pub fn of(instruction: Value) -> Option<Self> {
        Self::declared_by(instruction.callee()?)
    }

    pub fn declared_by(function: Value) -> Option<Self> {
        function.is_declaration().then(|| Self::parse(&function.name()))?
    }

    fn parse(symbol: &str) -> Option<Self> {
        if let Some(name) = symbol.strip_prefix("llvm.") {
            return Some(Self::Llvm(Llvm::parse(name).unwrap_or(Llvm::Unsupported)));
        }
        let (name, parameters) = match symbol {
            SAMPLER_LITERAL => return Some(Self::SamplerLiteral),
            "printf" => return Some(Self::Printf),
            _ => symbol::split(symbol),
        };
        let name = name.strip_prefix("__vulcl_")?;
        if let Some(buffer) = name.strip_prefix("buffer_") {
            return Some(Self::Record(buffer.parse().map_or(Binding::Data, Binding::Argument)));
        }
        Some(match (name, name.split_once(['_', '.'])) {
            ("barrier", _) => Self::Barrier,
            ("fence", _) => Self::Fence,
            ("group_fence", _) => Self::GroupFence,
            ("device_clock" | "lanes_clock", _) => Self::Clock { is_of_device: name == "device_clock" },
            ("group_scratch", _) => Self::GroupScratch,
            ("sampler_bits", _) => Self::SamplerBits,
            ("space_of", _) => Self::SpaceOf,
            ("control", _) => Self::Record(Binding::Control),
            ("report", _) => Self::Record(Binding::Report),
            ("signals", _) => Self::Record(Binding::Signals),
            ("instruments", _) => Self::Record(Binding::Instruments),
            ("local_pointer", _) => Self::LocalPointer,
            ("witness", _) => Self::Witness,
            ("opaque", _) => Self::Opaque,
            (_, Some(("dot", signs))) => {
                Self::DotProduct { are_signed: [signs.starts_with('s'), signs.ends_with('s')] }
            }
            ("hardware_mul_hi", _) => Self::MulHigh { is_signed: parameters == "ii" },
            (_, Some(("hardware", op))) => Self::Hardware(HardwareOp::parse(op)?),
            (_, Some(("shared", marker))) => Self::Marker(Marker::parse(marker)?),
            (_, Some(("image", op))) => {
                let (op, sign) = op.split_once('_').unwrap_or((op, ""));
                Self::Image { op: ImageOp::parse(op)?, is_raw: sign == "raw", is_signed: sign == "signed" }
            }
            (_, Some(("subgroup", op))) => match op.split_once('_') {
                Some((scan, op)) => Self::Scan(Scan::parse(scan)?, Combiner::parse(op)?, Number::parse(parameters)?),
                None => Self::Subgroup(SubgroupOp::parse(op)?),
            },
            _ => Query::parse(name).map(Self::Launch).or(Fact::parse(name).map(Self::Fact))?,
        })
    }

    pub fn effect(self) -> Effect {
        use {self::Llvm::*, Intrinsic::*};
        match self {
            Llvm(Float(_) | IsFloatClass | Integer(_) | Saturating(_) | WithOverflow(_) | Expect) => Effect::None,
            Llvm(ProductWithOverflow { .. } | Order { .. }) | DotProduct { .. } | Opaque => Effect::None,
            Fact(_) | Hardware(_) | MulHigh { .. } | Launch(_) | SamplerLiteral | SamplerBits | SpaceOf => Effect::None,
            GroupScratch | Record(_) | LocalPointer | Image { op: ImageOp::Words, .. } => Effect::None,
            Subgroup(SubgroupOp::Size | SubgroupOp::Id | SubgroupOp::Lane) => Effect::None,
            Llvm(Copy { .. } | Fill) | Printf | Image { .. } => Effect::Accesses,
            Barrier | Fence | GroupFence | Subgroup(_) | Scan(..) => Effect::Synchronises,
            Llvm(Hint | Unsupported) | Clock { .. } | Witness | Marker(_) => Effect::Pinned,
        }
    }

    /// Whether two work-items of a group can get different results from equal operands.
    pub fn varies_in_group(self) -> bool {
        matches!(self, Self::Launch(Query::GlobalId | Query::LocalId | Query::CoarsenedId | Query::CoarsenedIsInRange))
            || matches!(self, Self::Clock { .. })
            || (self.sees_subgroups() && self != Self::Subgroup(SubgroupOp::Size))
            || self.effect() == Effect::Accesses
    }

    pub fn sees_subgroups(self) -> bool {
        matches!(self, Self::Subgroup(_) | Self::Scan(..))
    }

    /// Whether it lets a kernel tell how its work-items are grouped.
    pub fn sees_groups(self) -> bool {
        use Query::*;
        matches!(self, Self::Launch(GroupId | LocalId | GroupSize | GroupIdBase | GroupCount | EnqueuedGroupSize))
            || matches!(self, Self::Barrier | Self::GroupScratch)
            || self.sees_subgroups()
    }

    /// The hidden argument that a call of it reads.
    pub fn hidden_argument(self, call: Value) -> Option<Hidden> {
        let query = match self {
            Self::Launch(query) => query,
            Self::Record(Binding::Control) => return Some(Hidden::Control),
            Self::Record(Binding::Instruments) => return Some(Hidden::Instruments),
            Self::Opaque => return Some(Hidden::Dimensions),
            _ => return (self == Self::Printf).then_some(Hidden::Printf),
        };
        match query {
            Query::Dimensions => Some(Hidden::Dimensions),
            Query::RendezvousStart => Some(Hidden::RendezvousStart),
            Query::ArgumentBytes => call.operand(0).bits()?.try_into().ok().map(Hidden::ArgumentBytes),
            Query::Multiplier => call.operand(0).bits()?.try_into().ok().map(Hidden::Multiplier),
            Query::Shift => call.operand(0).bits()?.try_into().ok().map(Hidden::Shift),
            Query::GlobalIdBase => dimension(call).map(Hidden::GlobalIdBase),
            Query::GroupIdBase => dimension(call).map(Hidden::GroupIdBase),
            Query::GlobalOffset => dimension(call).map(Hidden::GlobalOffset),
            Query::GlobalSize => dimension(call).map(Hidden::GlobalSize),
            Query::GroupCount => dimension(call).map(Hidden::GroupCount),
            Query::EnqueuedGroupSize => dimension(call).map(Hidden::EnqueuedGroupSize),
            _ => None,
        }
    }

    pub fn declarations<'m>(self, module: &'m Module) -> impl Iterator<Item = Value<'m>> {
        module.functions().filter(move |&function| Self::declared_by(function) == Some(self))
    }

    pub fn is_called_by(self, instruction: Value) -> bool {
        Self::of(instruction) == Some(self)
    }
}

impl Llvm {
    /// `name` ends in the types of the overload, as in `uadd.sat.v4i32`.
    fn parse(name: &str) -> Option<Self> {
        let is_type = |part: &str| part.chars().nth(1).is_some_and(|c| c.is_ascii_digit());
        let end = name.match_indices('.').map(|(dot, _)| dot).find(|&dot| is_type(&name[dot + 1..]));
        let name = &name[..end.unwrap_or(name.len())];
        Some(match name.split_once('.').unwrap_or((name, "")) {
            ("assume" | "lifetime" | "prefetch" | "sideeffect", _) | (_, "noalias.scope.decl") => Self::Hint,
            ("expect", _) => Self::Expect,
            ("memcpy", "" | "inline") => Self::Copy { may_overlap: false },
            ("memmove", "") => Self::Copy { may_overlap: true },
            ("memset", "" | "inline") => Self::Fill,
            ("is", "fpclass") => Self::IsFloatClass,
            (product @ ("smul" | "umul"), "with.overflow") => {
                Self::ProductWithOverflow { is_signed: product == "smul" }
            }
            (order @ ("scmp" | "ucmp"), "") => Self::Order { is_signed: order == "scmp" },
            (sum, "sat") => Self::Saturating(Sum::parse(sum)?),
            (sum, "with.overflow") => Self::WithOverflow(Sum::parse(sum)?),
            _ => FloatOp::parse(name).map(Self::Float).or(IntegerOp::parse(name).map(Self::Integer))?,
        })
    }
}

impl Query {
    pub fn symbol(self) -> String {
        format!("__vulcl_{}", self.name())
    }

    /// That of a form whose result has another width.
    pub fn symbol_for(self, result: Type) -> String {
        symbol::join(&self.symbol(), &result.suffix())
    }
}

impl HardwareOp {
    pub fn symbol(self, ty: Type) -> String {
        symbol::join(&format!("__vulcl_hardware_{}", self.name()), &ty.suffix())
    }
}

/// The symbol of [`Intrinsic::MulHigh`] without a sign.
pub fn unsigned_high_product(ty: Type) -> String {
    symbol::join("__vulcl_hardware_mul_hi", &ty.suffix())
}

/// The symbol of [`Intrinsic::Opaque`].
pub fn opaque(ty: Type) -> String {
    symbol::join("__vulcl_opaque", &ty.suffix())
}

/// The symbol of [`Intrinsic::Record`] for an argument or the data segment.
pub fn bound_buffer(binding: Binding, pointer: Type) -> String {
    let name = if let Binding::Argument(index) = binding { index.to_string() } else { "data".into() };
    symbol::join(&format!("__vulcl_buffer_{name}"), &format!("{:?}", pointer.space().expect("the type is a pointer")))
}

/// The constant dimension that a call of a [`Query`] asks about.
pub fn dimension(call: Value) -> Option<u8> {
    call.operand(0).bits().filter(|&dimension| dimension < 3).map(|dimension| dimension as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_told_apart_by_their_whole_names() {
        let min = Intrinsic::Scan(Scan::Reduce, Combiner::Min, Number::Unsigned);
        assert_eq!(Intrinsic::parse(SUBGROUP_UNSIGNED_MIN), Some(min));
        assert_eq!(Intrinsic::parse(SPACE_OF), Some(Intrinsic::SpaceOf));
        assert_eq!(["__vulcl_soft_fabs", "_Z4fabsd"].map(Intrinsic::parse), [None; 2]);
        assert_eq!(Llvm::parse("uadd.sat.v4i32"), Some(Llvm::Saturating(Sum::UnsignedAdd)));
        assert_eq!(Llvm::parse("memcpy.p0.p2.i64"), Some(Llvm::Copy { may_overlap: false }));
        assert_eq!(Llvm::parse("assume"), Some(Llvm::Hint));
        assert_eq!(Llvm::parse("umul.fix.i32"), None);
    }
}
