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
mod report;

use anyhow::Result;
use child::Children;
use report::Report;
use std::process::ExitCode;
use std::time::Duration;

/// Check the installation, run a kernel, and say how to fix each problem
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Doctor {
    /// How long each check may take before it counts as a hang
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[arg(long, hide = true)]
    probe: Option<probe::Probe>,
}

const AFTER_HELP: &str = "\
The exit status is 1 if there is a problem. A note is no problem.

Examples:
  vulcl doctor
  VULCL_DEVICE=intel vulcl doctor --timeout 10";

const REINSTALL: &str = "install vulcl again; in a checkout, run tools/setup";

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(probe) = self.probe {
            return probe.answer();
        }
        let children = Children::new(Duration::from_secs(self.timeout.into()))?;
        let mut report = Report::default();
        let driver = platforms::check_driver(&children, &mut report);
        let compiler = compiler::check(&children, &mut report);
        let loader = driver && platforms::check_loader(&children, &mut report);
        platforms::check_registration(&children, &mut report, loader);
        devices::check(&children, &mut report, compiler && loader);
        cache::check(&mut report);
        Ok(report.conclude())
    }
}
