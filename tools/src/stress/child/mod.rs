//! The process that runs one case. Its standard input is a socket to the command. Its main thread never calls OpenCL,
//! and so can report a hang. It runs one case and ends, so all that it makes lives for ever.

mod opencl;
mod platform;
mod resources;
mod run;
mod watchdog;

use super::case::Id;
use super::model::Plan;
use super::protocol::{Report, Request};
use super::rule::{Rule, Violation};
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::Duration;

/// Loading a driver and building kernels shows no progress, and may happen in other processes.
const SETUP_DEADLINE: Duration = Duration::from_secs(60);

static PARENT: OnceLock<Mutex<UnixStream>> = OnceLock::new();

pub fn main() -> Result<std::convert::Infallible> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line).context("only `vulcl stress` starts a child")?;
    let parent = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    PARENT.get_or_init(|| parent.into());
    std::panic::set_hook(Box::new(|panic| end(Report::Unusable(format!("the harness {panic}")))));

    let deadline = request.deadline;
    thread::spawn(move || end(serve(request).unwrap_or_else(|why| Report::Unusable(format!("{why:#}")))));
    watchdog::watch(|stalled| match run::RUN.get() {
        Some(run) if stalled >= deadline => run.diagnose(deadline),
        None if stalled >= deadline.max(SETUP_DEADLINE) => {
            stop(Rule::Hang, None, "the driver hung while it was loaded, or made the case's objects".into())
        }
        _ => {}
    })
}

fn serve(request: Request) -> Result<Report> {
    let (device, target) = platform::find(&request.choice)?;
    send(&Report::Target(target));
    if let Some(case) = request.case {
        run::run(Plan::of(&case)?, device);
    }
    Ok(Report::Finished)
}

/// A child whose parent has gone ends too.
fn send(report: &Report) {
    let line = serde_json::to_string(report).expect("a report is plain data") + "\n";
    if PARENT.wait().lock().unwrap().write_all(line.as_bytes()).is_err() {
        exit();
    }
}

fn end(report: Report) -> ! {
    send(&report);
    exit()
}

/// Runs no exit handler, since a driver that hangs would hang there too.
fn exit() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Reports the first violation of each rule. The case goes on, so that a broken promise hides nothing worse.
fn violate(rule: Rule, step: Option<Id>, message: String) {
    static BROKEN: Mutex<BTreeSet<Rule>> = Mutex::new(BTreeSet::new());
    let mut broken = BROKEN.lock().unwrap();
    if broken.insert(rule) {
        send(&Report::Violation(Violation { rule, step, message }));
    }
}

fn stop(rule: Rule, step: Option<Id>, message: String) -> ! {
    violate(rule, step, message);
    end(Report::Stopped)
}
