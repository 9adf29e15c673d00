//! Turns a violation into files: it shrinks the case, then saves the replay file, the C program and the picture.

mod c_program;
mod picture;

use super::generate::shrink;
use super::model::Plan;
use super::process::Runner;
use super::protocol::Target;
use super::replay;
use super::rule::{Promises, Violation};
use super::summary::Example;
use anyhow::{Context, Result};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Evidence {
    pub plan: Plan,
    pub violation: Violation,
}

impl Evidence {
    pub fn breach(&self) -> Promises {
        self.violation.rule.breach(self.plan.relies_on)
    }

    /// The smallest case found in `time` that still shows the violation.
    pub fn shrink(self, runner: &Runner, time: Duration) -> Result<Self> {
        let rule = self.violation.rule;
        let reproduce = |runner: &Runner, plan: &Plan| {
            let outcome = runner.run(Some(&plan.case), Some(rule))?;
            anyhow::Ok(outcome.violations.into_iter().find(|violation| violation.rule == rule))
        };
        // Most of the time would go to waiting out deadlines, so candidates get a short one.
        let hasty =
            Runner { deadline: runner.deadline / 20, limit: Instant::now().checked_add(time), ..runner.clone() };
        let mut best = None;
        let case = shrink::shrink(&self.plan, &mut |plan| {
            let violation = (!hasty.is_out_of_time()).then(|| reproduce(&hasty, plan).ok())??;
            Some(violation.map(|violation| best = Some(violation)).is_some())
        });
        let plan = Plan::of(&case)?;
        if rule.is_stall() && best.is_some() {
            best = reproduce(runner, &plan)?;
        }
        Ok(best.map_or(self, |violation| Self { plan, violation }))
    }

    pub fn save(&self, folder: &Path, target: &Target, origin: &str, steps_before: usize) -> Result<Example> {
        let Violation { rule, step, message } = &self.violation;
        let mut note = vec![format!("{rule}, a breach of {}: {message}", self.breach())];
        note.extend(target.lines());
        note.push(format!("Found in {origin} by vulcl stress {}", env!("CARGO_PKG_VERSION")));
        let save = || {
            let replay = reserve(folder, &rule.to_string())?;
            let [program, picture] = ["c", "svg"].map(|extension| replay.with_extension(extension));
            fs::write(&replay, replay::to_text(&self.plan.case, &note))?;
            fs::write(&program, c_program::write(&self.plan, *rule, target, &note))?;
            fs::write(&picture, picture::draw(&self.plan, *step, &note))?;
            let (origin, message, steps) = (origin.into(), message.clone(), self.plan.case.steps.len());
            anyhow::Ok(Example {
                origin,
                message,
                steps,
                steps_before_shrinking: steps_before,
                replay,
                program,
                picture,
            })
        };
        save().with_context(|| format!("couldn't save a finding in {}", folder.display()))
    }
}

/// Makes the first `NAME-N.json` that no earlier finding has.
fn reserve(folder: &Path, name: &str) -> std::io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("{name}-{number}.json"));
        let is_taken = ["c", "svg"].iter().any(|extension| path.with_extension(extension).exists());
        match (!is_taken).then(|| File::create_new(&path)) {
            Some(Ok(_)) => return Ok(path),
            Some(Err(why)) if why.kind() != ErrorKind::AlreadyExists => return Err(why),
            _ => {}
        }
    }
}
