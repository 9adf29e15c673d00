//! Runs cases, several at once, until they or the time run out. The first violation of a rule is shrunk and saved.

use super::evidence::Evidence;
use super::generate::scenarios::Scenario;
use super::generate::{Shape, generate};
use super::kernels::Kernel;
use super::model::Plan;
use super::process::Runner;
use super::protocol::Target;
use super::rule::{Promises, Rule, Violation};
use super::summary::Summary;
use anyhow::Result;
use clap::ValueEnum;
use indicatif::ProgressBar;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

/// Where a case comes from.
#[derive(Clone)]
pub enum Origin {
    Seed(u64, Shape),
    Scenario(Scenario),
    Replay(PathBuf, Box<Plan>),
}

pub type Origins = Box<dyn Iterator<Item = Origin> + Send>;

pub struct Search {
    pub runner: Runner,
    pub target: Target,
    pub output: PathBuf,
    pub shrink_time: Duration,
    pub is_portable: bool,
    pub stops_at_first: bool,
    pub bar: ProgressBar,
    pub state: Mutex<State>,
}

pub struct State {
    pub origins: Origins,
    pub summary: Summary,
    /// What has been saved, or is being shrunk.
    pub shown: Vec<(Rule, Promises)>,
}

impl Origin {
    fn open(self) -> (String, Plan) {
        match self {
            Self::Seed(seed, shape) => (format!("seed {seed}"), generate(seed, shape)),
            Self::Scenario(scenario) => {
                let name = scenario.to_possible_value().expect("no scenario is hidden");
                (format!("scenario {}", name.get_name()), scenario.plan())
            }
            Self::Replay(path, plan) => (path.display().to_string(), *plan),
        }
    }
}

impl Search {
    pub fn run(&self, jobs: usize) -> Result<()> {
        thread::scope(|scope| {
            let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(|| self.work().inspect_err(|_| self.stop()))).collect();
            jobs.into_iter().try_for_each(|job| job.join().expect("a job panicked"))
        })
    }

    fn stop(&self) {
        self.state.lock().unwrap().origins = Box::new(std::iter::empty());
    }

    fn next(&self) -> Option<Origin> {
        self.state.lock().unwrap().origins.next().filter(|_| !self.runner.is_out_of_time())
    }

    fn work(&self) -> Result<()> {
        while let Some((origin, plan)) = self.next().map(Origin::open) {
            if let Some(why) = self.obstacle(&plan) {
                let (skipped, why) = (&mut self.state.lock().unwrap().summary.skipped, format!("{origin}: {why}"));
                skipped.extend((!skipped.contains(&why)).then_some(why));
                continue;
            }
            let mut outcome = self.runner.run(Some(&plan.case), None)?;
            outcome.violations.retain(|it| !self.is_portable || it.rule.breach(plan.relies_on) == Promises::NONE);
            self.state.lock().unwrap().summary.counts.add(&plan.case, &outcome);
            for violation in outcome.violations {
                if self.stops_at_first {
                    self.stop();
                }
                self.record(&origin, &plan, violation)?;
            }
            self.show_progress();
        }
        Ok(())
    }

    fn obstacle(&self, plan: &Plan) -> Option<String> {
        let uses_doubles = plan.case.enqueues().any(|(_, it)| it.command.kernel() == Some(Kernel::ConstantTable));
        if uses_doubles && !self.target.has_doubles {
            Some("the device has no doubles".into())
        } else if plan.case.uses_svm() && !self.target.has_svm {
            Some("the device has no shared virtual memory".into())
        } else if !plan.case.recordings.is_empty() && !self.target.has_command_buffers {
            Some("the device doesn't have version 0.9.8 of cl_khr_command_buffer".into())
        } else if plan.case.queues.iter().any(|queue| queue.out_of_order) && !self.target.has_out_of_order {
            Some("the device has no out-of-order queues".into())
        } else {
            (self.is_portable && plan.relies_on != Promises::NONE).then(|| format!("it relies on {}", plan.relies_on))
        }
    }

    fn record(&self, origin: &str, plan: &Plan, violation: Violation) -> Result<()> {
        let (rule, breach) = (violation.rule, violation.rule.breach(plan.relies_on));
        {
            let State { summary, shown, .. } = &mut *self.state.lock().unwrap();
            if shown.iter().any(|&(other, its)| other == rule && breach.contains(its)) {
                summary.add_finding(rule, breach);
                return Ok(());
            }
            shown.push((rule, breach));
        }
        self.bar.suspend(|| eprintln!("{origin}: {rule}, a breach of {breach}: {}", violation.message));
        // Shrinking gets at most a third of the time left, so that later findings get their turn.
        let left = self.runner.limit.map_or(Duration::MAX, |limit| limit.saturating_duration_since(Instant::now()));
        let time = self.shrink_time.min(left / 3);
        let evidence = Evidence { plan: plan.clone(), violation }.shrink(&self.runner, time)?;
        let example = evidence.save(&self.output, &self.target, origin, plan.case.steps.len());

        let State { summary, shown, .. } = &mut *self.state.lock().unwrap();
        // The smaller case may rely on fewer promises.
        shown.push((rule, evidence.breach()));
        summary.add_finding(rule, evidence.breach()).example.get_or_insert(example?);
        Ok(())
    }

    fn show_progress(&self) {
        let counts = &self.state.lock().unwrap().summary.counts;
        self.bar.set_position(counts.cases);
        self.bar
            .set_message(format!("{} commands, {} cases with findings", counts.commands, counts.cases_with_findings));
    }
}
