//! The buffer that `printf` writes, all in little-endian 32-bit words.
//!
//! It opens with three words: the bytes reserved so far, the bytes that there is room for after these three, and the
//! number of calls that were lost. Records follow, back to back. A call that doesn't fit returns -1, counts itself, and
//! lowers the second word to where its record would have begun. So the records take the smaller of the first two.
//!
//! | Words | A record holds |
//! |---|---|
//! | 1 | its size in bytes, this word included |
//! | 2 | the device address of the format string |
//! | the rest | for each argument its [`Shape`], then its lanes, packed and padded to a whole word |
//!
//! Formats and `%s` arguments are addresses, so a kernel may choose between strings at run time. The driver finds
//! the text in its copy of the program's data segment.

pub const RESERVED_OFFSET: u64 = 0;
pub const CAPACITY_OFFSET: u64 = 4;
pub const LOST_OFFSET: u64 = 8;
pub const HEADER_BYTES: u64 = 12;
/// The count of lost calls stops growing at about this number, so it can't wrap around.
pub const MOST_LOST: u32 = 1 << 31;

/// An argument as it was passed: a scalar `char` arrives as an `int`, and a `float` as a `double` on devices that
/// have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub lanes: u8,
    pub lane_bytes: u8,
}

impl Shape {
    pub fn to_word(self) -> u32 {
        u32::from(self.lanes) << 8 | u32::from(self.lane_bytes)
    }

    pub fn from_word(word: u32) -> Self {
        Self { lanes: (word >> 8) as u8, lane_bytes: word as u8 }
    }

    pub fn padded_bytes(self) -> u32 {
        (u32::from(self.lanes) * u32::from(self.lane_bytes)).next_multiple_of(4)
    }
}
