//! The `vulcl` command. It finds the driver and the compiler beside its own executable.

mod compile;
mod info;
mod profile;
mod run;
mod selection;
mod stress;

use clap::Parser;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// OpenCL on any Vulkan device
#[derive(Parser)]
#[command(name = "vulcl", version, after_help = EXAMPLES)]
enum Command {
    Run(run::Run),
    Profile(profile::Profile),
    Info(info::Info),
    Compile(compile::Compile),
    Stress(stress::Stress),
}

const EXAMPLES: &str = "\
Examples:
  vulcl info
  vulcl run -- clinfo
  vulcl stress --duration 1m
  vulcl compile saxpy.cl --disassemble";

fn main() -> ExitCode {
    let (outcome, failure) = match Command::parse() {
        Command::Run(run) => (run.run(), run::NOT_SELECTED),
        Command::Profile(profile) => (profile.run(), run::NOT_SELECTED),
        Command::Info(info) => (info.run(), 1),
        Command::Compile(compile) => (compile.run(), 1),
        Command::Stress(stress) => (stress.run(), stress::NOT_RUN),
    };
    outcome.unwrap_or_else(|why| {
        eprintln!("vulcl: {why:#}");
        failure.into()
    })
}

/// Sets the variables that select the driver, and returns its path.
fn select_driver() -> io::Result<PathBuf> {
    let library = std::env::current_exe()?.with_file_name("libvulcl.so");
    for (name, value) in selection::variables(&library) {
        // SAFETY: commands call this before they load a driver, so there is one thread.
        unsafe { std::env::set_var(name, value) };
    }
    Ok(library)
}

/// A reader that has seen enough, as `head` does, is no error.
fn print(text: &str) -> io::Result<()> {
    io::stdout()
        .write_all(text.as_bytes())
        .or_else(|why| (why.kind() == io::ErrorKind::BrokenPipe).then_some(()).ok_or(why))
}
