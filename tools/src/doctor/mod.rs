//! `vulcl doctor`: checks all that stands between a program and a device, and says how to fix what is wrong.
//!
//! This process loads no driver. Whatever might hang or crash runs in a child, with a deadline.

mod cache;
mod child;
mod compiler;
mod devices;
mod kernel;
mod platforms;
mod probe;
mod record;
mod report;
mod self_test;
pub mod session;

use anyhow::Result;
use child::Children;
use report::Report;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// Check the installation, run a kernel, and say how to fix each problem
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Doctor {
    /// How long each check may take before it counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Also test each device for about a minute, and write a file to send us, with nothing private in it
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "vulcl-report.txt")]
    report: Option<PathBuf>,
    #[arg(long, hide = true)]
    probe: Option<probe::Probe>,
    #[command(flatten)]
    choice: self_test::Choice,
}

const AFTER_HELP: &str = "\
The exit status is 1 if there is a problem. A note is no problem.

Examples:
  vulcl doctor
  vulcl doctor --report
  VULCL_DEVICE=intel vulcl doctor --timeout 10";

const REINSTALL: &str = "install vulcl again; in a checkout, run tools/setup";

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(probe) = self.probe {
            return probe.answer(&self.choice);
        }
        let children = Children::new(Duration::from_secs(self.timeout.into()))?;
        let record = self.report.as_deref().map(record::Record::create).transpose()?;
        let mut report = Report::default();
        let driver = platforms::check_driver(&children, &mut report);
        let compiler = compiler::check(&children, &mut report);
        let loader = driver && platforms::check_loader(&children, &mut report);
        platforms::check_registration(&children, &mut report, loader);
        let devices = devices::check(&children, &mut report, compiler && loader);
        cache::check(&mut report);
        if let Some(mut record) = record {
            record.test(&children, &mut report, &self.choice, devices.as_ref(), compiler && loader)?;
            report.ok("report", format!("it is in {}; please read it, and send it to us", record.path.display()));
        }
        Ok(report.conclude())
    }
}
