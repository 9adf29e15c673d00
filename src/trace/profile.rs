//! A run's summary as data. `docs/manual/profiling.md` describes its JSON. Times are in nanoseconds.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// From the first OpenCL call.
    pub duration_ns: u64,
    /// Those with the most time first.
    pub kernels: Vec<Kernel>,
    /// By the kind of command.
    pub transfers: BTreeMap<String, Transfer>,
    pub builds: Total,
    pub cache_hits: u64,
    pub pipelines: Total,
    pub callbacks: Total,
    pub waits: Total,
    pub failed_commands: u64,
    /// By the numbers of `vulcl info`.
    pub devices: BTreeMap<u64, Activity>,
    /// What the host sent that it had sent before. Only a run with counters looks for it.
    pub repeated_bytes: u64,
    pub repeated_copies: u64,
    /// The programs of the kernels that were counted.
    pub sources: Vec<String>,
    /// What `vulcl profile` has to say of the whole program.
    pub advice: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Total {
    pub count: u64,
    pub total_ns: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Transfer {
    #[serde(flatten)]
    pub total: Total,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Activity {
    /// From its first command to its last.
    pub duration_ns: u64,
    pub idle_ns: u64,
    /// From the end of a command to the start of a kernel.
    pub median_gap_ns: u64,
    /// `vulcl profile` measures them.
    pub ceilings: Option<Ceilings>,
}

/// The most that a device does in a second.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ceilings {
    pub bytes: f64,
    pub flops: f64,
    /// `None` without doubles.
    pub double_flops: Option<f64>,
    pub functions: f64,
    pub local_accesses: f64,
    /// The time of a kernel that does next to nothing.
    pub launch_ns: f64,
    pub has_software_doubles: bool,
    pub compute_units: u64,
    /// The work-items that run in step.
    pub lanes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// As people read it, and as `clCreateKernel` takes it.
    pub name: String,
    pub symbol: String,
    /// Programs are numbered in the order of their first use, and so are kernels that have one name.
    pub program: usize,
    pub namesake: Option<usize>,
    pub device: u64,
    pub launches: u64,
    /// Those that were neither first nor counted. The next five are of these, or of the first ones if there are none.
    pub timed_launches: u64,
    pub total_ns: u64,
    pub min_ns: u64,
    pub median_ns: u64,
    pub max_ns: u64,
    /// Of all kernels' `total_ns`, from 0 to 1.
    pub share: f64,
    /// The first launch of each pipeline.
    pub first_launches: u64,
    pub first_ns: u64,
    /// The Vulkan driver's compilations.
    pub compile_ns: u64,
    /// The global and the group size of the longest launch.
    pub shape: String,
    pub has_other_shapes: bool,
    /// Registers and spills, in the Vulkan driver's words.
    pub statistics: String,
    #[serde(flatten)]
    pub counts: Option<Counts>,
    /// These two come from `vulcl profile`.
    pub verdict: String,
    pub advice: Vec<String>,
}

impl Kernel {
    /// Its name for a line of text, as in `run #2`.
    pub fn label(&self) -> String {
        format!("{}{}", self.name.escape_debug(), self.namesake.map_or(String::new(), |number| format!(" #{number}")))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// Of a mean launch.
    #[serde(flatten)]
    pub work: Work,
    pub counted_launches: u64,
    /// Each launch had the range and the integer arguments of one that was counted.
    pub is_complete: bool,
    /// What the launches in `total_ns` did in a second.
    pub per_second: Work,
    /// The size of the buffers that are its arguments.
    pub buffer_bytes: u64,
    /// An index into the profile's sources.
    pub source: Option<usize>,
    pub lines: Vec<Line>,
}

macro_rules! work {
    ($($(#[$doc:meta])* $field:ident,)+) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct Work {
            $($(#[$doc])* pub $field: u64,)+
        }

        impl Work {
            /// The sum of several, each times a weight.
            pub fn weighted(terms: impl Iterator<Item = (Self, f64)> + Clone) -> Self {
                Self { $($field: terms.clone().map(|(it, weight)| it.$field as f64 * weight).sum::<f64>().round() as u64,)+ }
            }
        }
    };
}

work! {
    /// This and the next three are of global memory.
    bytes_read,
    bytes_written,
    accesses,
    atomics,
    local_accesses,
    flops,
    /// This and the next are parts of `flops`.
    double_flops,
    functions,
    branches,
}

impl Work {
    pub fn bytes(&self) -> u64 {
        self.bytes_read + self.bytes_written
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Line {
    /// Empty, and 0, where the program has no line tables.
    pub file: String,
    pub line: u32,
    #[serde(flatten)]
    pub work: Work,
    /// The worst of its accesses to global memory.
    pub stride: Option<Stride>,
    /// The percentage of rows of 32 neighbouring work-items that didn't all branch alike.
    pub divergence: Option<u32>,
}

/// How far apart the addresses of neighbouring work-items are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stride {
    /// `None` where that varies.
    pub bytes: Option<i64>,
    pub median_distance: u64,
    pub access_bytes: u32,
    pub writes: bool,
}

impl Stride {
    /// Whether each work-item needs a cache line of its own, and uses little of it.
    pub fn is_wasteful(&self) -> bool {
        self.median_distance >= 64.max(4 * u64::from(self.access_bytes))
    }
}

/// What one counted launch did.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub class: u64,
    pub buffer_bytes: u64,
    pub lines: Vec<Line>,
}

pub fn time(nanoseconds: u64) -> String {
    format!("{:.1?}", std::time::Duration::from_nanos(nanoseconds))
}
