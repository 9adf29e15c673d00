//! What a run did and found, as text and as JSON.

use super::case::Case;
use super::process::Outcome;
use super::protocol::Target;
use super::rule::{Promises, Rule};
use serde::Serialize;
use std::fmt;
use std::path::PathBuf;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub target: Target,
    /// The seed of the first random case.
    pub seed: Option<u64>,
    pub seconds: f64,
    #[serde(flatten)]
    pub counts: Counts,
    /// Cases that the device lacks something for, each with the reason.
    pub skipped: Vec<String>,
    pub findings: Vec<Finding>,
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub cases: u64,
    pub cases_with_findings: u64,
    /// The cases that were still running when the time was up. They aren't among `cases` unless they had a finding.
    pub cases_cut_off: u64,
    /// These three count only cases that ran to their end. A chain is one command.
    pub commands: u64,
    pub chain_launches: u64,
    pub callbacks: u64,
}

/// All violations of one rule that breach the same promises.
#[derive(Serialize)]
pub struct Finding {
    pub kind: &'static str,
    pub promises: Promises,
    pub rule: Rule,
    pub cases: u64,
    /// None where the files of another finding show the same rule broken, with no more promises.
    pub example: Option<Example>,
}

#[derive(Serialize)]
pub struct Example {
    pub origin: String,
    pub message: String,
    pub steps: usize,
    pub steps_before_shrinking: usize,
    pub replay: PathBuf,
    pub program: PathBuf,
    pub picture: PathBuf,
}

impl Counts {
    pub fn add(&mut self, case: &Case, outcome: &Outcome) {
        let has_findings = !outcome.violations.is_empty();
        self.cases += u64::from(has_findings || !outcome.is_cut_off);
        self.cases_with_findings += u64::from(has_findings);
        self.cases_cut_off += u64::from(outcome.is_cut_off);
        if outcome.is_finished {
            self.commands += case.enqueues().count() as u64;
            self.chain_launches += case.enqueues().map(|(_, enqueue)| enqueue.command.links()).sum::<u64>();
            self.callbacks += case.callbacks().count() as u64;
        }
    }
}

impl Summary {
    /// Counts one more case for a finding.
    pub fn add_finding(&mut self, rule: Rule, promises: Promises) -> &mut Finding {
        let place = self.findings.binary_search_by_key(&(promises, rule), |it| (it.promises, it.rule));
        let index = place.unwrap_or_else(|index| {
            self.findings.insert(index, Finding { kind: promises.kind(), promises, rule, cases: 0, example: None });
            index
        });
        self.findings[index].cases += 1;
        &mut self.findings[index]
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Counts { cases, cases_with_findings, cases_cut_off, commands, chain_launches, callbacks } = self.counts;
        writeln!(f, "{}", self.target.lines().join("\n"))?;
        write!(f, "Cases:    {cases} in {:.1} s, {cases_with_findings} with findings", self.seconds)?;
        if cases_cut_off > 0 {
            write!(f, "; {cases_cut_off} cut off when the time was up")?;
        }
        writeln!(f, "{}", self.seed.map_or(String::new(), |seed| format!("; seeds from {seed}")))?;
        writeln!(f, "Ran:      {commands} commands, {chain_launches} launches in chains, {callbacks} callbacks")?;
        self.skipped.iter().try_for_each(|why| writeln!(f, "Skipped:  {why}"))?;
        if self.findings.is_empty() {
            return writeln!(f, "No findings.");
        }
        for (is_promise, heading) in
            [(false, "the specification"), (true, "vulcl's promises, which bind no other driver")]
        {
            let findings: Vec<_> =
                self.findings.iter().filter(|it| (it.promises != Promises::NONE) == is_promise).collect();
            writeln!(f, "\nBreaches of {heading}:{}", if findings.is_empty() { " none" } else { "" })?;
            findings.into_iter().try_for_each(|finding| finding.fmt(f))?;
        }
        Ok(())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let promises = if self.promises == Promises::NONE { String::new() } else { format!(" ({})", self.promises) };
        writeln!(f, "  {}{promises} in {} case{}", self.rule, self.cases, if self.cases == 1 { "" } else { "s" })?;
        let Some(Example { origin, message, steps, steps_before_shrinking, replay, .. }) = &self.example else {
            return Ok(());
        };
        let files = replay.with_extension("{json,c,svg}");
        writeln!(f, "    {message}\n    {}: {steps} steps, from {steps_before_shrinking} in {origin}", files.display())
    }
}
