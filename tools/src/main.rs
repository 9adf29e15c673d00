//! The `vulcl` command. It finds the driver and the compiler beside its own executable.

mod compile;
mod completions;
mod doctor;
mod info;
mod install;
mod profile;
mod run;
mod stress;

use clap::Parser;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use vulcl_client::selection;

/// OpenCL on any Vulkan device
#[derive(Parser)]
#[command(name = "vulcl", version, after_help = EXAMPLES)]
enum Command {
    Run(run::Run),
    Profile(profile::Profile),
    Info(info::Info),
    Compile(compile::Compile),
    Doctor(doctor::Doctor),
    Install(install::Install),
    Uninstall(install::Uninstall),
    Completions(completions::Completions),
    Stress(stress::Stress),
    /// Print the first device's ceilings as JSON, for `vulcl profile`
    #[command(hide = true)]
    Ceilings,
}

const EXAMPLES: &str = "\
Examples:
  vulcl doctor
  vulcl run -- clinfo
  vulcl stress --duration 1m
  vulcl compile saxpy.cl --disassemble";

const LIBRARY: &str = "libvulcl.so";

fn main() -> ExitCode {
    let (outcome, failure) = match Command::parse() {
        Command::Run(run) => (run.run(), run::NOT_SELECTED),
        Command::Profile(profile) => (profile.run(), run::NOT_SELECTED),
        Command::Info(info) => (info.run(), 1),
        Command::Compile(compile) => (compile.run(), 1),
        Command::Doctor(doctor) => (doctor.run(), 1),
        Command::Install(install) => (install.run(), 1),
        Command::Uninstall(uninstall) => (uninstall.run(), 1),
        Command::Completions(completions) => (completions.run(), 1),
        Command::Stress(stress) => (stress.run(), stress::NOT_RUN),
        Command::Ceilings => (profile::ceilings::print(), 1),
    };
    outcome.unwrap_or_else(|why| {
        eprintln!("vulcl: {why:#}");
        failure.into()
    })
}

fn driver_library() -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(LIBRARY))
}

/// Sets the variables that select the driver, and returns its path.
fn select_driver() -> io::Result<PathBuf> {
    let library = driver_library()?;
    // SAFETY: commands call this before they load a driver, so there is one thread.
    unsafe {
        std::env::remove_var(selection::FILENAMES);
        selection::variables(&library).into_iter().for_each(|(name, value)| std::env::set_var(name, value));
    }
    Ok(library)
}

/// A reader that has seen enough, as `head` does, is no error.
fn print(text: &str) -> io::Result<()> {
    io::stdout()
        .write_all(text.as_bytes())
        .or_else(|why| (why.kind() == io::ErrorKind::BrokenPipe).then_some(()).ok_or(why))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    fn assert_examples(command: &mut clap::Command, name: &str) {
        assert!(command.get_about().is_some(), "`{name}` doesn't say what it does");
        let help = command.render_help().to_string();
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(name), "the help of `{name}` has no example of it");
        for inner in command.get_subcommands_mut().filter(|it| !it.is_hide_set() && it.get_name() != "help") {
            assert_examples(inner, &format!("{name} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_subcommand_has_help_with_an_example() {
        super::Command::command().debug_assert();
        assert_examples(&mut super::Command::command(), "vulcl");
    }
}
