//! `vulcl stress`. See `docs/manual/stress.md`.
//!
//! `generate` and `replay` give cases, and `model` says what each must show. `search` has `process` run
//! each in a `child`, and `evidence` shrinks and saves what they find. This process never loads an OpenCL driver.

mod case;
mod child;
mod evidence;
mod generate;
mod kernels;
mod model;
mod process;
mod progress;
mod protocol;
mod replay;
mod rule;
mod search;
mod summary;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::RangedU64ValueParser as Ranged;
use generate::Shape;
use generate::scenarios::Scenario;
use humantime::parse_duration;
use process::Runner;
use protocol::{Choice, Target};
use search::{Origin, Origins, Search, State};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use summary::{Counts, Summary};

/// The exit status where the test couldn't be made. A finding gives 1.
pub const NOT_RUN: u8 = 2;

const DEFAULT_DURATION: Duration = Duration::from_secs(30);

/// Test any OpenCL driver's events and callbacks with random programs
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP, group = clap::ArgGroup::new("named").multiple(true))]
pub struct Stress {
    /// The platform's number, or part of its name or vendor [default: the vulcl beside this command]
    #[arg(long, value_name = "NAME")]
    platform: Option<String>,
    /// The device's number, or part of its name [default: 0]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Stop after this time, shrinking included [default: 30s, unless the cases are counted or named]
    #[arg(long, value_name = "TIME", value_parser = parse_positive)]
    duration: Option<Duration>,
    /// Stop after this many random cases
    #[arg(long, value_name = "N", conflicts_with = "named", value_parser = Ranged::<usize>::new().range(1..))]
    cases: Option<usize>,
    /// Start no case after the first finding
    #[arg(long)]
    stop_at_first: bool,
    /// The first random case's seed; each later case takes the next [default: a random one]
    #[arg(long, value_name = "N", conflicts_with = "named")]
    seed: Option<u64>,
    /// The most host threads in a random case
    #[arg(long, value_name = "N", default_value_t = 4, conflicts_with = "named")]
    #[arg(value_parser = Ranged::<usize>::new().range(1..=model::MAX_THREADS as u64))]
    threads: usize,
    /// About the most commands in a random case
    #[arg(long, value_name = "N", default_value_t = 2000, conflicts_with = "named")]
    #[arg(value_parser = Ranged::<usize>::new().range(1..=5000))]
    commands: usize,
    /// Test only what the specification demands, and none of vulcl's promises
    #[arg(long)]
    portable: bool,
    /// Go straight to the random cases
    #[arg(long, conflicts_with = "named")]
    no_scenarios: bool,
    /// Run only these scenarios
    #[arg(long, value_name = "NAME", group = "named", value_delimiter = ',')]
    scenario: Vec<Scenario>,
    /// Run only these replay files
    #[arg(long, value_name = "FILE", group = "named", num_args = 1..)]
    replay: Vec<PathBuf>,
    /// Run the scenarios or replay files this many times [default: 1]
    #[arg(long, value_name = "N", requires = "named", value_parser = Ranged::<usize>::new().range(1..))]
    repeat: Option<usize>,
    /// A case hangs when it makes no progress for this time
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_positive)]
    deadline: Duration,
    /// The most time for shrinking one finding; 0 turns shrinking off
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = parse_duration)]
    shrink_time: Duration,
    /// How many cases run at once [default: half the cores, at most 4]
    #[arg(long, short, value_name = "N", value_parser = Ranged::<usize>::new().range(1..=256))]
    jobs: Option<usize>,
    /// Where findings are saved; it is made at the first one
    #[arg(long, short, value_name = "FOLDER", default_value = "stress-findings")]
    output: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true)]
    child: bool,
}

const AFTER_HELP: &str = "\
It runs five scenarios and then random cases, each in a child process. A finding is shrunk, and
saved as a replay file, a C program and a picture. The exit status is 0 with no finding, 1 with
one, and 2 if the test couldn't be made.

Examples:
  vulcl stress
  vulcl stress --platform nvidia --duration 5m --json > nvidia.json
  vulcl stress --platform pocl --portable --seed 0 --cases 20
  vulcl stress --platform intel --scenario nested-callbacks,long-chain
  vulcl stress --replay stress-findings/hang-1.json --repeat 100";

fn parse_positive(text: &str) -> Result<Duration> {
    let time = parse_duration(text)?;
    ensure!(!time.is_zero(), "it must be more than 0");
    Ok(time)
}

impl Stress {
    pub fn run(self) -> Result<ExitCode> {
        if self.child {
            match child::main()? {}
        }
        let began = Instant::now();
        let named = self.named()?;
        let duration = self.duration.or((named.is_empty() && self.cases.is_none()).then_some(DEFAULT_DURATION));
        let (runner, target) = self.connect(duration.and_then(|duration| began.checked_add(duration)))?;
        let seed = named.is_empty().then(|| self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000_000)));
        let origins = match seed {
            Some(seed) => self.random(seed, &target),
            None => {
                let count = named.len().saturating_mul(self.repeat.unwrap_or(1));
                Box::new(named.into_iter().cycle().take(count))
            }
        };
        eprintln!("Testing {} on {}", target.platform, target.device);

        let (skipped, findings) = (Vec::new(), Vec::new());
        let summary =
            Summary { target: target.clone(), seed, seconds: 0.0, counts: Counts::default(), skipped, findings };
        let search = Search {
            runner,
            target,
            output: self.output,
            shrink_time: self.shrink_time,
            is_portable: self.portable,
            stops_at_first: self.stop_at_first,
            bar: progress::bar(origins.size_hint().1, began, duration),
            state: State { origins, summary, shown: Vec::new() }.into(),
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let searched = search.run(self.jobs.unwrap_or((cores / 2).clamp(1, 4)));
        search.bar.finish_and_clear();

        let summary = Summary { seconds: began.elapsed().as_secs_f64(), ..search.state.into_inner().unwrap().summary };
        crate::print(&if self.json { serde_json::to_string_pretty(&summary)? + "\n" } else { summary.to_string() })?;
        searched?;
        ensure!(summary.counts.cases > 0, "no case ran to its end, so nothing was tested");
        Ok(u8::from(!summary.findings.is_empty()).into())
    }

    fn connect(&self, limit: Option<Instant>) -> Result<(Runner, Target)> {
        let choice = Choice { platform: self.platform.clone(), device: self.device.clone() };
        let runner = Runner { choice, deadline: self.deadline, limit };
        if self.platform.is_some() {
            return runner.target().map(|target| (runner, target));
        }
        let library = crate::select_driver()?;
        ensure!(library.is_file(), "the driver, {}, is missing; --platform tests another", library.display());
        // Some loaders ignore the selection, and may list another vulcl that is installed.
        let target = runner.target()?;
        ensure!(
            std::fs::canonicalize(&target.library).ok() == Some(library.canonicalize()?),
            "the loader gave {}, not {}; `--platform vulcl` tests that one",
            target.library,
            library.display()
        );
        Ok((runner, target))
    }

    fn named(&self) -> Result<Vec<Origin>> {
        let replays = self.replay.iter().map(|path| Ok(Origin::Replay(path.clone(), replay::open(path)?.into())));
        self.scenario.iter().map(|&scenario| Ok(Origin::Scenario(scenario))).chain(replays).collect()
    }

    fn random(&self, seed: u64, target: &Target) -> Origins {
        let Self { threads, commands, portable, .. } = *self;
        let Target { has_out_of_order, has_svm, has_command_buffers, .. } = *target;
        let shape = Shape { threads, commands, is_portable: portable, has_out_of_order, has_svm, has_command_buffers };
        let seeds =
            (0..self.cases.unwrap_or(usize::MAX)).map(move |n| Origin::Seed(seed.wrapping_add(n as u64), shape));
        let scenarios = if self.no_scenarios { &[] } else { Scenario::value_variants() };
        Box::new(scenarios.iter().copied().map(Origin::Scenario).chain(seeds))
    }
}
