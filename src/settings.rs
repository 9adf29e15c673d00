//! Every `VULCL_*` environment variable, in one table. `docs/manual/settings.md` documents them.

use crate::sys;
use std::{cmp::Reverse, path::PathBuf, str::FromStr, sync::LazyLock, time::Duration};
use vulcl_interface::{Miscompiles, guard::Guards};

/// A path is bytes, and every other setting is text.
macro_rules! read {
    (PathBuf, $variable:literal) => {
        read_bytes($variable).map(PathBuf::from)
    };
    ($type:ty, $variable:literal) => {
        read($variable)
    };
}

macro_rules! settings {
    ($($(#[doc = $doc:literal])+ $field:ident: $type:tt = $variable:literal;)+) => {
        /// A field is `None` where its variable is unset, empty or unreadable.
        #[derive(Debug)]
        pub struct Settings {
            $($(#[doc = $doc])+ pub $field: Option<$type>,)+
        }

        const VARIABLES: &[&str] = &[$($variable),+];

        static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
            std::env::vars_os().filter_map(|(name, _)| advice_on(name.to_str()?)).for_each(|it| sys::tell_user(&it));
            Settings { $($field: read!($type, $variable),)+ }
        });
    };
}

settings! {
    /// Which spans and messages go to stderr, in `EnvFilter` syntax.
    log: String = "VULCL_LOG";
    /// The file that a trace is written to.
    trace: PathBuf = "VULCL_TRACE";
    /// Milliseconds after which a wait without progress is reported; 0 turns reports off.
    stall_report_ms: u64 = "VULCL_STALL_REPORT_MS";
    /// The devices to offer, in order: numbers or parts of names, between commas.
    device: String = "VULCL_DEVICE";
    /// The type that every device reports, for programs that insist on one.
    device_type: DeviceType = "VULCL_DEVICE_TYPE";
    /// The generation of Intel GPUs that every device is cut down to.
    device_profile: Profile = "VULCL_DEVICE_PROFILE";
    /// The compiler's executable, in place of the `vulcl-compile` beside the driver.
    compiler: PathBuf = "VULCL_COMPILER";
    /// The clang that the compiler runs.
    clang: PathBuf = "VULCL_CLANG";
    /// Seconds after which a build, or the compilation of a pipeline, fails.
    build_timeout_s: u64 = "VULCL_BUILD_TIMEOUT_S";
    /// Mebibytes past which a build fails.
    build_memory_mb: u64 = "VULCL_BUILD_MEMORY_MB";
    /// Instructions that inlining may add to a kernel before its calls share functions.
    inline_budget: u32 = "VULCL_INLINE_BUDGET";
    /// The faults of the Vulkan driver's compiler to work around, in place of those that it is known for.
    workarounds: Miscompiles = "VULCL_WORKAROUNDS";
    /// Whether kernels get variants for what their launches know.
    variants: Variants = "VULCL_VARIANTS";
    /// Where compiled programs and pipelines are cached.
    cache_dir: PathBuf = "VULCL_CACHE_DIR";
    /// The cache's size in mebibytes; 0 turns it off.
    cache_mb: u64 = "VULCL_CACHE_MB";
    /// Where buffers live, in place of what suits the device.
    memory: MemoryMode = "VULCL_MEMORY";
    /// Milliseconds after which a running kernel is stopped; 0 is no limit.
    kernel_timeout_ms: u64 = "VULCL_KERNEL_TIMEOUT_MS";
    /// Whether a device without doubles gets them in software.
    software_doubles: Switch = "VULCL_SOFTWARE_DOUBLES";
    /// Milliseconds that one submission should take at most; 0 is no limit.
    slice_ms: u64 = "VULCL_SLICE_MS";
    /// Whether a helper process keeps an NVIDIA GPU's clock up while the program works.
    hold_clock: Switch = "VULCL_HOLD_CLOCK";
    /// Whether kernels check their accesses and barriers.
    check: Switch = "VULCL_CHECK";
    /// Whether kernels look for data races, and for reads of unwritten memory.
    races: Switch = "VULCL_RACES";
    /// Mebibytes that one launch's shadow memory may take.
    shadow_mb: u64 = "VULCL_SHADOW_MB";
    /// A file that also gets each report of a check, a race or a time limit.
    findings: PathBuf = "VULCL_FINDINGS";
    /// The file that a trace's summary is written to.
    summary: PathBuf = "VULCL_SUMMARY";
    /// Whether some launches count what they do, for that summary.
    counters: Switch = "VULCL_COUNTERS";
}

const PREFIX: &str = "VULCL_";
/// The variables of the tests, and of the `vulcl` command.
const OTHER_PREFIXES: [&str; 2] = ["VULCL_TEST_", "VULCL_INTEL_MESA"];

const DEFAULT_BUILD_TIMEOUT_S: u64 = 600;

impl Settings {
    /// For a build, and for the Vulkan driver's compilation of one pipeline.
    pub fn build_time_limit(&self) -> Duration {
        Duration::from_secs(self.build_timeout_s.unwrap_or(DEFAULT_BUILD_TIMEOUT_S))
    }

    pub fn time_limit(&self) -> Option<Duration> {
        self.kernel_timeout_ms.filter(|&limit| limit > 0).map(Duration::from_millis)
    }

    pub fn guards(&self) -> Guards {
        let (checks, races) = (self.check == Some(Switch::On), self.races == Some(Switch::On));
        Guards { time_limit: self.time_limit().is_some(), checks, races, keeps_lines: self.counts(), counters: false }
    }

    /// A kernel has one record for instruments, and races come first.
    pub fn counts(&self) -> bool {
        self.counters == Some(Switch::On) && self.races != Some(Switch::On)
    }
}

/// Makes an enum of the words that a setting takes. `is_same` compares a word with the text that was given.
macro_rules! choices {
    ($(#[$doc:meta])* $type:ident { $($(#[$own_doc:meta])* $variant:ident = $word:literal),+ $(,)? }
        is_same: $is_same:path, error: $error:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $type {
            $($(#[$own_doc])* $variant,)+
        }

        impl $type {
            const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                [$($word),+][self as usize]
            }
        }

        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Self::ALL.iter().copied().find(|it| $is_same(it.name(), text)).ok_or_else(|| $error.into())
            }
        }
    };
}

choices! {
    Switch { Off = "0", On = "1" }
    is_same: str::eq, error: "it must be 0 or 1"
}

choices! {
    Variants {
        Off = "0",
        On = "1",
        /// Each launch waits for a variant that is tuned to all its numbers.
        Eager = "eager",
    }
    is_same: str::eq, error: "it must be 0, 1 or eager"
}

choices! {
    MemoryMode {
        /// In memory that the host reads and writes directly, as on an integrated GPU.
        Shared = "shared",
        /// In the device's own memory, behind staged copies, as on a discrete GPU.
        Staged = "staged",
    }
    is_same: str::eq, error: "it must be shared or staged"
}

choices! {
    DeviceType { Cpu = "cpu", Gpu = "gpu", Accelerator = "accelerator" }
    is_same: str::eq_ignore_ascii_case, error: "expected cpu, gpu or accelerator"
}

choices! {
    /// A generation of Intel GPUs. The oldest is the least.
    Profile { Gen7 = "intel-gen7", Gen8 = "intel-gen8", Gen9 = "intel-gen9", Gen12 = "intel-gen12", Xe2 = "intel-xe2" }
    is_same: str::eq,
    error: format!("it must be one of {}", Profile::ALL.iter().map(|it| it.name()).collect::<Vec<_>>().join(", "))
}

/// The settings as they were at the first call.
pub fn get() -> &'static Settings {
    &SETTINGS
}

/// What to say of a variable that looks like a setting, and isn't one.
fn advice_on(name: &str) -> Option<String> {
    let capitals = name.to_ascii_uppercase();
    let own = capitals.strip_prefix(PREFIX).filter(|_| !VARIABLES.contains(&name))?;
    if OTHER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        return None;
    }
    let likeness = |variable: &str| strsim::sorensen_dice(own, &variable[PREFIX.len()..]);
    let typos = |variable: &str| strsim::damerau_levenshtein(&capitals, variable);
    let same_start = |variable: &str| variable.bytes().zip(capitals.bytes()).take_while(|(a, b)| a == b).count();
    let near = VARIABLES.iter().filter(|it| typos(it) <= 2).min_by_key(|it| (typos(it), Reverse(same_start(it))));
    let alike = VARIABLES.iter().filter(|it| likeness(it) > 0.4).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = near.or(alike).map_or(String::new(), |variable| format!("; did you mean {variable}?"));
    Some(format!("ignoring {}, which is no setting{hint}", name.escape_debug()))
}

fn read_bytes(variable: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(variable).filter(|value| !value.is_empty())
}

fn read<T: FromStr<Err: std::fmt::Display>>(variable: &str) -> Option<T> {
    let text = read_bytes(variable)?.to_string_lossy().into_owned();
    text.parse().inspect_err(|why| sys::tell_user(&format!("ignoring {variable}={text:?}: {why}"))).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_misspelt_variable_gets_the_right_one() {
        let cases = [("VULCL_RACE", "RACES"), ("VULCL_LGO", "LOG"), ("vulcl_check", "CHECK")];
        for (given, meant) in cases.into_iter().chain([("VULCL_KERNEL_TIMEOUT", "KERNEL_TIMEOUT_MS")]) {
            assert!(super::advice_on(given).unwrap().ends_with(&format!("did you mean VULCL_{meant}?")), "{given}");
        }
        assert_eq!(super::advice_on("VULCL_XYZZY").unwrap(), "ignoring VULCL_XYZZY, which is no setting");
        assert_eq!(["VULCL_LOG", "VULCL_TEST_SEEDS", "PATH"].map(super::advice_on), [None, None, None]);
    }

    #[test]
    fn the_manual_lists_every_variable_and_no_other() {
        let rows = include_str!("../docs/manual/settings.md").lines().filter(|line| line.starts_with("| `VULCL_"));
        let mut listed: Vec<_> = rows.filter_map(|row| row.split('`').nth(1)).collect();
        let mut variables = super::VARIABLES.to_vec();
        listed.sort_unstable();
        variables.sort_unstable();
        assert_eq!(listed, variables);
    }
}
