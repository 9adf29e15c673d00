//! `vulcl profile`: `vulcl run` with `VULCL_TRACE` set. The driver writes the trace and adds it up. Once the program has
//! ended, this adds the ceilings and the verdicts, and writes the files that were asked for.

pub mod ceilings;
mod compare;
mod figures;
mod report;
mod roofline;
mod verdict;

use crate::run::Run;
use anyhow::{Context, Result, ensure};
use bstr::{ByteSlice, ByteVec};
use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use vulcl::profile;

/// Run a program, write a trace of it, and print where its time went and why
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP, mut_arg("command", |it| it.required(false).required_unless_present("compare")))]
pub struct Profile {
    /// The trace, in Chrome's format, which Perfetto opens. %p stands for the process's id
    #[arg(short, long, value_name = "FILE", default_value = "trace.json")]
    output: PathBuf,
    /// Also write the summary as JSON
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Count bytes and operations in some launches, and give each kernel a verdict
    #[arg(long, conflicts_with = "races")]
    counters: bool,
    /// Count, and write a page with the roofline, the verdicts and annotated source
    #[arg(long, value_name = "FILE", conflicts_with = "races")]
    report: Option<PathBuf>,
    /// Run nothing, and show what changed between two summaries
    #[arg(long, num_args = 2, value_names = ["BEFORE", "AFTER"], exclusive = true)]
    compare: Vec<PathBuf>,
    #[command(flatten)]
    run: Run,
}

const AFTER_HELP: &str = "\
The summary goes to stderr when the program exits. The exit status is as for `vulcl run`.

Examples:
  vulcl profile --output trace.json -- ./simulate --steps 100
  vulcl profile --output 'rank-%p.json' -- mpirun -n 4 ./simulate
  vulcl profile --counters --summary before.json --report report.html -- ./simulate
  vulcl profile --compare before.json after.json";

/// What line tables call the source that a program was made from.
const MAIN_FILE: &str = "program.cl";

/// What is to be made of each process's summary.
struct Wishes {
    counts: bool,
    summary: Option<PathBuf>,
    report: Option<PathBuf>,
    title: String,
}

impl Profile {
    pub fn run(self) -> Result<ExitCode> {
        let Self { output, summary, counters, report, compare, run } = self;
        if let [before, after] = &compare[..] {
            crate::print(&compare::text(&read(before)?, &read(after)?))?;
            return Ok(ExitCode::SUCCESS);
        }
        for (what, path) in [("trace", Some(&output)), ("summary", summary.as_ref()), ("report", report.as_ref())] {
            let Some(path) = path else { continue };
            check_writable(path).with_context(|| format!("can't write a {what} to {}", path.display()))?;
            ensure!(what == "trace" || *path != output, "the {what} would replace the trace in {}", path.display());
        }
        // The program may change its directory before it first calls OpenCL.
        let output = std::path::absolute(&output)?;
        let mut variables = vec![("VULCL_TRACE", output.as_os_str())];
        let title = run.command.join(OsStr::new(" ")).to_string_lossy().into();
        let wishes = Wishes { counts: counters || report.is_some(), summary, report, title };
        if !wishes.counts && wishes.summary.is_none() {
            return run.run_with(&variables, None);
        }
        let folder = tempfile::tempdir()?;
        let summaries = folder.path().join("%p");
        variables.push(("VULCL_SUMMARY", summaries.as_os_str()));
        variables.extend(wishes.counts.then_some(("VULCL_COUNTERS", "1".as_ref())));
        run.run_with(&variables, Some(&|| wishes.fulfil(folder.path())))
    }
}

impl Wishes {
    /// `folder` has a summary for each process, named by its id.
    fn fulfil(&self, folder: &Path) -> Result<()> {
        let mut all = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            all.push((entry.file_name(), read(&entry.path())?));
        }
        ensure!(!all.is_empty(), "there is no summary: the program made no OpenCL call, or didn't end by `exit`");
        all.sort_by_key(|(_, it)| Reverse((it.kernels.iter().map(|it| it.total_ns).sum::<u64>(), it.kernels.len())));
        let busy = all.iter().filter(|(_, profile)| !profile.kernels.is_empty()).count().max(1);
        for (rank, (id, profile)) in all.iter_mut().take(busy).enumerate() {
            if self.counts {
                ceilings::add(profile);
                verdict::add(profile);
                let whose = if busy > 1 { format!(" for process {}", id.display()) } else { String::new() };
                eprint!("vulcl: verdicts{whose}\n\n{}", verdict::text(profile));
            }
            let write = |what: &str, path: &Path, contents: String| {
                let path = own_path(path, id, rank == 0);
                fs::write(&path, contents).with_context(|| format!("can't write a {what} to {}", path.display()))?;
                eprintln!("vulcl: the {what} is in {path:?}");
                anyhow::Ok(())
            };
            if let Some(path) = &self.summary {
                write("summary", path, serde_json::to_string_pretty(profile)? + "\n")?;
            }
            if let Some(path) = &self.report {
                write("report", path, report::page(&self.title, profile).into_string())?;
            }
        }
        Ok(())
    }
}

/// A process's file is named as its trace is. The busiest process gets the plain name.
fn own_path(path: &Path, id: &OsStr, is_busiest: bool) -> PathBuf {
    let named = path.as_os_str().as_encoded_bytes().replace("%p", id.as_encoded_bytes()).into_path_buf_lossy();
    let parts: Vec<_> = [id].into_iter().chain(path.extension()).collect();
    let extension: OsString = parts.join(OsStr::new("."));
    if named != path || is_busiest { named } else { path.with_extension(extension) }
}

fn read(path: &Path) -> Result<profile::Profile> {
    let parse = || {
        let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
        ensure!(json["kernels"].is_array(), "it has no list of kernels; `vulcl profile --summary` writes one that has");
        Ok(serde_json::from_value(json)?)
    };
    parse().with_context(|| format!("can't read the summary {}", path.display()))
}

/// Checks that a file can be written now, not after hours of running, and leaves a former one as it is.
fn check_writable(path: &Path) -> Result<()> {
    match fs::metadata(path) {
        Ok(existing) => ensure!(existing.is_file(), "it isn't a regular file"),
        Err(_) => return Ok(File::create_new(path).and_then(|_| fs::remove_file(path))?),
    }
    Ok(File::options().append(true).open(path).map(drop)?)
}
