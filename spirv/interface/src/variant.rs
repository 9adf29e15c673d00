//! What a *variant* of a kernel assumes about its launches. The driver runs a variant only where all of that holds.
//!
//! A build makes two variants: the *general* one, which assumes nothing, and the *usual* one. A kernel that is launched
//! often also gets *tuned* ones, for the numbers that it keeps being given.

use serde::{Deserialize, Serialize};

/// An offset into a small buffer fits a signed word, even with [`MOST_DISPLACEMENT`] taken out of it.
pub const SMALL_BUFFER_BYTES: u64 = (1 << 31) - 2 * MOST_DISPLACEMENT;

/// The largest constant that is added to an address apart from its index. GPUs' instructions hold no larger one.
pub const MOST_DISPLACEMENT: u64 = 1 << 23;

/// The alignment of a pointer into a small buffer: that of the widest access.
pub const SMALL_BUFFER_ALIGNMENT: u64 = 16;

/// The most work-items that one dispatch has in a dimension, so its own ids stay well within 32 bits.
pub const DISPATCH_ITEMS: u64 = 1 << 30;

/// The largest global size of a small range. The sum of a dispatch's base and its own id then fits a signed word.
pub const SMALL_RANGE_ITEMS: u64 = 1 << 30;

/// What a launch's buffers and range are like. The default claims nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// A bit for each pointer argument, from [`Self::bit_of`]. It is set where no other argument shares its memory, or
    /// neither of the two is written.
    pub distinct: u64,
    /// Each pointer argument is aligned, and leads into at most [`SMALL_BUFFER_BYTES`]. Where the target binds buffers,
    /// it is also at their start.
    pub has_small_buffers: bool,
    /// There is no global offset, and no global size is above [`SMALL_RANGE_ITEMS`].
    pub has_small_range: bool,
}

impl Facts {
    pub const USUAL: Self = Self { distinct: u64::MAX, has_small_buffers: true, has_small_range: true };

    /// The last bit stands for all the later arguments.
    pub fn bit_of(argument: usize) -> u64 {
        1 << argument.min(63)
    }

    pub fn is_distinct(self, argument: usize) -> bool {
        self.distinct & Self::bit_of(argument) != 0
    }
}

/// An integer that is the same for a whole launch. The `u8` of a size is a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Number {
    /// An argument, or a member of one that is a struct.
    Argument {
        index: u16,
        offset: u16,
        bytes: u8,
    },
    GlobalSize(u8),
    GroupCount(u8),
    GroupSize(u8),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumptions {
    pub facts: Facts,
    /// Their bits, zero-extended.
    pub numbers: Vec<(Number, u64)>,
}

impl Assumptions {
    pub const USUAL: Self = Self { facts: Facts::USUAL, numbers: Vec::new() };
}
