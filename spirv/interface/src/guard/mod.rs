//! What a kernel with [`Guards`] shares with the driver while it runs. `kernels/builtins/guard.cl` declares the same
//! three records for the kernel's side. All numbers are little-endian.
//!
//! | Record | In the memory of | Contents |
//! |---|---|---|
//! | control | the device | the addresses of the other two, then words that the work-items share |
//! | report | the host | a word that is set where a work-item was stopped, then [`Fault`]s |
//! | signals | the host | a word that the kernel sets when it starts, and flags that the host sets to stop it |

pub mod counters;
pub mod races;

use serde::{Deserialize, Serialize};

/// The code that the compiler adds to kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guards {
    /// Loops end when the host says so.
    pub time_limit: bool,
    /// Accesses out of bounds and divergent barriers are suppressed and reported.
    pub checks: bool,
    /// Data races and reads of unwritten memory are reported. See [`crate::races`].
    pub races: bool,
    /// Objects keep their line tables, so that a kernel can later be compiled with `counters`.
    pub keeps_lines: bool,
    /// Kernels count what they do. See [`crate::counters`].
    pub counters: bool,
}

impl Guards {
    /// Whether there are any of those that the control record serves.
    pub fn any(self) -> bool {
        self.time_limit || self.checks
    }

    /// Whether there are any of those that the instruments' record serves.
    pub fn has_instruments(self) -> bool {
        self.races || self.counters
    }

    pub fn reports_lines(self) -> bool {
        self.checks || self.has_instruments()
    }
}

/// The local memory in which a group's work-items compare their places, and its alignment.
pub const RENDEZVOUS_BYTES: u32 = 8;

pub const STARTED_OFFSET: usize = 0;
/// The index of the last flag, which the host writes before the launch.
pub const LAST_FLAG_OFFSET: usize = 4;
/// A work-item moves on to the next flag each time its polls have grown by at most an eighth, and stays with the last.
/// So on a device that caches them, it soon reads one that isn't cached yet. This many are enough for 2^32 polls.
pub const MOST_FLAGS: usize = 8 * 32;

/// Each flag has a cache line of its own. The record ends where a flag after its last would be.
pub const fn flag_offset(index: usize) -> usize {
    128 * (1 + index)
}

const MOST_FAULTS: usize = 16;
const FAULT_WORDS: usize = 5;
pub const REPORT_BYTES: usize = 8 * (1 + MOST_FAULTS * FAULT_WORDS);

/// The meaning of the numbers in a kernel's faults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Legend {
    pub sites: Vec<Site>,
    pub referents: Vec<Referent>,
    pub races: Option<Box<races::Legend>>,
    pub counters: Option<Box<counters::Legend>>,
}

/// A file and a line, where the program has line tables.
pub type Location = Option<(String, u32)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    pub action: Action,
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    Read,
    Write,
    Atomic,
    Barrier,
    /// The kernel's end, as the place where a work-item is while others are at a barrier.
    End,
}

/// What a pointer points into.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Referent {
    Null,
    Argument(u16),
    /// The name is empty where it isn't known.
    Variable {
        space: String,
        name: String,
        bytes: u64,
    },
}

/// One work-item's first fault. A report has at most one for each site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub site: usize,
    /// For an access, a referent. For a barrier or the end, the site at which the group's first work-item was.
    pub subject: usize,
    /// Of an access, from the start of its referent.
    pub offset: i64,
    pub global_id: [u64; 3],
}

pub struct Report {
    pub was_stopped: bool,
    pub faults: Vec<Fault>,
}

impl Legend {
    /// The control record as a launch begins. It ends with a bit for each site.
    pub fn control(&self, report: u64, signals: u64) -> Vec<u8> {
        let mut bytes = [report, signals, 0].map(u64::to_le_bytes).concat();
        bytes.resize(bytes.len() + 4 * self.sites.len().div_ceil(32), 0);
        bytes
    }
}

impl Report {
    /// `bytes` were [`REPORT_BYTES`] zeros before the launch.
    pub fn read(bytes: &[u8]) -> Self {
        let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let fault = |&[numbers, offset, x, y, z]: &[u64; FAULT_WORDS]| {
            // A site is stored plus one, so that an empty place has none.
            let site = (numbers as u32).checked_sub(1)? as usize;
            Some(Fault { site, subject: (numbers >> 32) as usize, offset: offset as i64, global_id: [x, y, z] })
        };
        Self { was_stopped: words[0] != 0, faults: words[1..].as_chunks().0.iter().filter_map(fault).collect() }
    }
}
