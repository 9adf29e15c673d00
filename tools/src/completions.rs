//! `vulcl completions`.

use anyhow::Result;
use clap::CommandFactory;
use std::process::ExitCode;

/// Print a shell's completions for this command
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Completions {
    shell: clap_complete::Shell,
}

const AFTER_HELP: &str = "\
An installed vulcl has those for bash, zsh and fish in place already.

Examples:
  source <(vulcl completions bash)
  vulcl completions fish > ~/.config/fish/completions/vulcl.fish";

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "vulcl", &mut script);
        crate::print(str::from_utf8(&script)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
