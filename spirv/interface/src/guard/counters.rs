//! The record of a kernel that counts what it does. `kernels/builtins/instruments/counters.cl` is the kernel's side.
//!
//! Each work-item has *counters*, mostly of how often it ran a block, and adds them to the totals at its end. A few
//! *rows* of neighbouring work-items also store their *probes*: the first address of each access, and a hash of the ways
//! that each branch went. A probe is 0 where the work-item didn't get there.
//!
//! | Part | Words |
//! |---|---|
//! | header | the distance between the rows that are probed |
//! | totals | two for each counter, in each of [`STRIPES`] copies |
//! | probes | one for each probe, for each work-item of [`ROWS`] rows |

use crate::guard::Location;
use serde::{Deserialize, Serialize};

/// Groups add to different copies of the totals, so that their atomics wait less.
pub const STRIPES: usize = 16;
pub const ROWS: usize = 16;
pub const ROW_ITEMS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    pub counters: usize,
    pub tallies: Vec<Tally>,
    pub probes: Vec<(Location, Probe)>,
}

/// Each count of a counter stands for this amount of a quantity on a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub counter: usize,
    pub location: Location,
    pub quantity: Quantity,
    pub amount: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quantity {
    /// This and the next three are of global memory.
    BytesRead,
    BytesWritten,
    Accesses,
    Atomics,
    LocalAccesses,
    /// Operations on floating-point numbers of any width.
    Flops,
    /// This and the next are parts of those.
    DoubleFlops,
    Functions,
    Branches,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Probe {
    Access { writes: bool, bytes: u32 },
    Branch,
}

impl Legend {
    pub fn record_bytes(&self) -> usize {
        4 * (self.first_probe() + ROWS * ROW_ITEMS * self.probes.len())
    }

    fn first_probe(&self) -> usize {
        1 + 2 * STRIPES * self.counters
    }

    /// For a launch of this many work-items, as if all its groups were whole.
    pub fn header(items: u64) -> [u8; 4] {
        ((items / (ROWS * ROW_ITEMS) as u64).clamp(1, u32::MAX.into()) as u32).to_le_bytes()
    }

    /// `record` has the words that a launch left.
    pub fn total(&self, record: &[u32], counter: usize) -> u64 {
        let stripe = |stripe| &record[1 + 2 * (stripe * self.counters + counter)..];
        (0..STRIPES).map(stripe).map(|words| u64::from(words[1]) << 32 | u64::from(words[0])).sum()
    }

    pub fn rows(&self, record: &[u32], probe: usize) -> [[u32; ROW_ITEMS]; ROWS] {
        let word = |item: usize| record[self.first_probe() + item * self.probes.len() + probe];
        std::array::from_fn(|row| std::array::from_fn(|item| word(row * ROW_ITEMS + item)))
    }
}
