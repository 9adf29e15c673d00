//! `vulcl profile`: `vulcl run` with `VULCL_TRACE` set. The driver writes the trace and the summary.

use crate::run::Run;
use anyhow::{Context, Result, ensure};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Run a program, write a trace of it, and print where its time went
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Profile {
    /// The trace, in Chrome's format, which Perfetto opens. %p stands for the process's id
    #[arg(short, long, value_name = "FILE", default_value = "trace.json")]
    output: PathBuf,
    #[command(flatten)]
    run: Run,
}

const AFTER_HELP: &str = "\
The summary goes to stderr when the program exits. The exit status is as for `vulcl run`.

Examples:
  vulcl profile --output trace.json -- ./simulate --steps 100
  vulcl profile --output 'rank-%p.json' -- mpirun -n 4 ./simulate";

impl Profile {
    pub fn run(self) -> Result<ExitCode> {
        // The program may change its directory before it first calls OpenCL.
        let output = std::path::absolute(&self.output)?;
        check_writable(&output).with_context(|| format!("can't write a trace to {}", self.output.display()))?;
        self.run.run_with(&[("VULCL_TRACE", output.as_os_str())])
    }
}

/// Checks that the trace can be written now, not after hours of running, and leaves a former trace as it is.
fn check_writable(path: &Path) -> Result<()> {
    match fs::metadata(path) {
        Ok(existing) => ensure!(existing.is_file(), "it isn't a regular file"),
        Err(_) => return Ok(File::create_new(path).and_then(|_| fs::remove_file(path))?),
    }
    Ok(File::options().append(true).open(path).map(drop)?)
}
