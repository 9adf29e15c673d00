//! The `vulcl` command. It finds the driver and the compiler beside its own executable.

mod compile;
mod run;
mod selection;

use clap::Parser;
use std::process::ExitCode;

/// OpenCL on any Vulkan device
#[derive(Parser)]
#[command(name = "vulcl", version, after_help = EXAMPLES)]
enum Command {
    Run(run::Run),
    Compile(compile::Compile),
}

const EXAMPLES: &str = "\
Examples:
  vulcl info
  vulcl run -- clinfo
  vulcl compile saxpy.cl --disassemble";

fn main() -> ExitCode {
    let (outcome, failure) = match Command::parse() {
        Command::Run(run) => (run.run(), run::NOT_SELECTED),
        Command::Compile(compile) => (compile.run(), 1),
    };
    outcome.unwrap_or_else(|why| {
        eprintln!("vulcl: {why:#}");
        failure.into()
    })
}

fn set_variables(variables: Vec<(&str, std::ffi::OsString)>) {
    for (name, value) in variables {
        // SAFETY: commands call this before they load a driver, so there is one thread.
        unsafe { std::env::set_var(name, value) };
    }
}
