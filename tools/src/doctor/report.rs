//! The doctor's findings, printed as they are made.

use std::fmt::Display;
use std::process::ExitCode;

#[derive(Default)]
pub struct Report {
    problems: usize,
    verdicts: Vec<String>,
}

impl Report {
    pub fn ok(&mut self, subject: &str, finding: impl Display) {
        self.line("ok", subject, finding);
    }

    /// Something unusual that the user may have intended.
    pub fn note(&mut self, subject: &str, finding: impl Display) {
        self.line("note", subject, finding);
    }

    pub fn problem(&mut self, subject: &str, finding: impl Display, fix: impl Display) {
        self.problems += 1;
        self.line("PROBLEM", subject, format!("{finding:#}\nFix: {fix}"));
    }

    /// Each finding so far as its verdict and subject alone, since the rest may be private.
    pub fn verdicts(&self) -> &[String] {
        &self.verdicts
    }

    fn line(&mut self, verdict: &str, subject: &str, finding: impl Display) {
        let head = format!("{verdict:9}{subject:14}");
        let finding = finding.to_string().replace('\n', &format!("\n{}", " ".repeat(head.len())));
        show(&format!("{head}{finding}\n"));
        self.verdicts.push(format!("  {}", head.trim_end()));
    }

    pub fn conclude(self) -> ExitCode {
        show(&match self.problems {
            0 => "\nNo problems.\n".into(),
            1 => "\n1 problem.\n".into(),
            count => format!("\n{count} problems.\n"),
        });
        if self.problems == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// A failure to print is ignored, since the exit status still gives the verdict.
fn show(text: &str) {
    let _ = crate::print(text);
}
