//! The tests of a device that `vulcl doctor --report` makes. Each runs in a child process of its own.

mod language;
mod math;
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
    HostPointers,
    Svm,
    Images,
    Floats,
    Doubles,
    Rates,
    Events,
    /// This comes last, since it is the likeliest to leave the GPU in a bad way.
    LongLaunch,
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
            Test::HostPointers => language::host_pointers(session),
            Test::Svm => language::svm(session),
            Test::Images => language::images(session),
            Test::Floats => math::floats(session),
            Test::Doubles => math::doubles(session),
            Test::Rates => time::rates(session, self.time(1)),
            Test::LongLaunch => time::long_launch(session, self.time(8)),
            Test::Events => anyhow::bail!("`vulcl stress` makes this test"),
        }
    }
}

fn limits(session: &Session) -> String {
    let numbers = [
        ("vendor", CL_DEVICE_VENDOR_ID),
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
