//! The kernels that cases launch, and what each does to a buffer.
//!
//! A buffer always holds a [`Line`], so the model's cost doesn't depend on sizes. Every kernel ends and stays in
//! bounds for any value, given buffers of one size and a group that divides it.

use serde::{Deserialize, Serialize};

pub const MAX_GROUP: usize = 64;

/// The group size of a chain's launches. It divides every buffer's size.
pub const CHAIN_GROUP: usize = 16;

/// One launch in this many of a chain has a callback that reports progress, so that a long chain doesn't look like a
/// hang.
pub const PULSE: u32 = 256;

/// A buffer's contents: an arithmetic sequence of words, modulo 2^32.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub first: u32,
    pub rise: u32,
}

impl Line {
    /// What host memory holds until a read has filled it.
    pub const UNREAD: Self = Self { first: 0xdead_beef, rise: 0 };

    /// What a write of `value` stores. Buffer `n` starts as `Line::of(n)`.
    pub fn of(value: u32) -> Self {
        Self { first: value, rise: value.wrapping_mul(2).wrapping_add(1) }
    }

    pub fn word(self, index: usize) -> u32 {
        self.first.wrapping_add(self.rise.wrapping_mul(index as u32))
    }

    fn times_plus(self, factor: u32, term: u32) -> Self {
        Self { first: self.first.wrapping_mul(factor).wrapping_add(term), rise: self.rise.wrapping_mul(factor) }
    }
}

/// Every kernel takes its buffers, a value and perhaps local memory, in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kernel {
    MixIn,
    Spin,
    Tile,
    BarrierLoop,
    PointerChoice,
    ConstantTable,
}

macro_rules! name_and_source {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../kernels/stress/", $name, ".cl")))
    };
}

impl Kernel {
    fn name_and_source(self) -> (&'static str, &'static str) {
        match self {
            Self::MixIn => name_and_source!("mix_in"),
            Self::Spin => name_and_source!("spin"),
            Self::Tile => name_and_source!("tile"),
            Self::BarrierLoop => name_and_source!("barrier_loop"),
            Self::PointerChoice => name_and_source!("pointer_choice"),
            Self::ConstantTable => name_and_source!("constant_table"),
        }
    }

    pub fn name(self) -> &'static str {
        self.name_and_source().0
    }

    pub fn source(self) -> &'static str {
        self.name_and_source().1
    }

    /// For each of its buffers, whether it writes it.
    pub fn writes(self) -> &'static [bool] {
        match self {
            Self::MixIn => &[true, false],
            Self::PointerChoice => &[true, true],
            _ => &[true],
        }
    }

    pub fn takes_group(self, group: usize) -> bool {
        if self == Self::ConstantTable { group == 4 } else { (1..=MAX_GROUP).contains(&group) }
    }

    pub fn local_bytes(self, value: u32) -> Option<usize> {
        match self {
            Self::Tile => Some(4 * MAX_GROUP + value as usize % 3 * 4096),
            Self::BarrierLoop => Some(256),
            _ => None,
        }
    }

    /// Does to its buffers' lines what a launch does.
    pub fn apply(self, lines: &mut [Line], value: u32) {
        let a = lines[0];
        lines[0] = match self {
            Self::MixIn => {
                let mixed = a.times_plus(31, value.wrapping_add(lines[1].first));
                Line { rise: mixed.rise.wrapping_add(lines[1].rise), ..mixed }
            }
            Self::Spin => (0..=value % 1024).fold(a, |line, iteration| line.times_plus(1_664_525, iteration)),
            Self::Tile => a.times_plus(31, value),
            Self::BarrierLoop => a.times_plus(31, 3 * (value % 8 + 1)),
            Self::PointerChoice => {
                let term = value.wrapping_add(1000);
                lines[1] = lines[1].times_plus(31, term.wrapping_neg());
                a.times_plus(31, term)
            }
            Self::ConstantTable => {
                let table = (3..84).map(|n| (1.0 / f64::from(n)).to_bits());
                let mix = |hash: u32, bits: u64| hash.wrapping_mul(31).wrapping_add((bits ^ bits >> 32) as u32);
                a.times_plus(31, table.fold(value, mix))
            }
        };
    }
}
