//! The tests of a device that `vulcl doctor --report` makes. Each runs in a child process of its own.

mod clocks;
mod host_memory;
mod language;
mod math;
mod races;
mod time;

use super::session::Session;
use anyhow::{Context, Result};
use clap::ValueEnum;
use opencl_sys::*;
use std::time::Duration;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Test {
    Limits,
    Integers,
    Barriers,
    Memory,
    PrivateArray,
    RacingBytes,
    Poll,
    HostPointers,
    Neighbours,
    FreedPointer,
    Svm,
    Images,
    Floats,
    Doubles,
    Rates,
    Staged,
    Timestamps,
    TimeLimit,
    Events,
    /// This comes last, since it is the likeliest to leave the GPU in a bad way.
    LongLaunch,
}

impl Test {
    /// The setting that the test's child needs.
    pub fn setting(self) -> Option<(&'static str, String)> {
        match self {
            Self::Staged => Some(("VULCL_MEMORY", "staged".into())),
            Self::TimeLimit => Some(("VULCL_KERNEL_TIMEOUT_MS", clocks::LIMIT_MS.to_string())),
            _ => None,
        }
    }
}

/// What a child of the self-test is told.
#[derive(clap::Args)]
pub struct Choice {
    #[arg(long, hide = true)]
    test: Option<Test>,
    /// Cuts the tests that run for a set time to a fiftieth
    #[arg(long, hide = true)]
    pub brief: bool,
}

impl Choice {
    fn time(&self, seconds: u64) -> Duration {
        Duration::from_secs(seconds) / if self.brief { 50 } else { 1 }
    }

    /// Runs in the child.
    pub fn run(&self) -> Result<String> {
        let session = &Session::open()?;
        match self.test.context("no test was named")? {
            Test::Limits => Ok(limits(session)),
            Test::Integers => language::integers(session),
            Test::Barriers => language::barriers(session),
            Test::Memory => language::memory(session),
            Test::PrivateArray => language::private_arrays(session),
            Test::RacingBytes => races::racing_bytes(session),
            Test::Poll => races::poll(session),
            Test::HostPointers => host_memory::host_pointers(session),
            Test::Neighbours => host_memory::neighbours(session),
            Test::FreedPointer => host_memory::freed_pointer(session),
            Test::Svm => host_memory::svm(session),
            Test::Images => language::images(session),
            Test::Floats => math::floats(session),
            Test::Doubles => math::doubles(session),
            Test::Rates => time::rates(session, self.time(1)),
            Test::Staged => time::staged(session, self.time(1)),
            Test::Timestamps => clocks::timestamps(session),
            Test::TimeLimit => clocks::time_limit(session),
            Test::LongLaunch => time::long_launch(session, self.time(8)),
            Test::Events => anyhow::bail!("`vulcl stress` makes this test"),
        }
    }
}

fn limits(session: &Session) -> String {
    let numbers = [
        ("vendor", CL_DEVICE_VENDOR_ID),
        ("compute units", CL_DEVICE_MAX_COMPUTE_UNITS),
        ("MHz", CL_DEVICE_MAX_CLOCK_FREQUENCY),
        ("cache", CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
        ("address bits", CL_DEVICE_ADDRESS_BITS),
        ("memory", CL_DEVICE_GLOBAL_MEM_SIZE),
        ("largest buffer", CL_DEVICE_MAX_MEM_ALLOC_SIZE),
        ("shared with the host", CL_DEVICE_HOST_UNIFIED_MEMORY),
        ("local memory", CL_DEVICE_LOCAL_MEM_SIZE),
        ("largest group", CL_DEVICE_MAX_WORK_GROUP_SIZE),
        ("float flags", CL_DEVICE_SINGLE_FP_CONFIG),
    ];
    let line = |(name, query)| format!("{name} {}", session.number(query));
    let lines = numbers.map(line);
    format!("{}\n{}", lines.join(", "), session.device.info_string(CL_DEVICE_EXTENSIONS))
}
