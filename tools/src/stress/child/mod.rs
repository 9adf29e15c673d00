//! The process that runs one case. Its standard input is a socket to the command. Its main thread never calls OpenCL,
//! and so can report a hang. It runs one case and ends, so all that it makes lives for ever.

mod checks;
mod enqueue;
mod opencl;
mod platform;
mod recordings;
mod resources;
mod steps;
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
    watchdog::watch(deadline)
}

fn serve(request: Request) -> Result<Report> {
    let (device, target) = platform::find(&request.choice)?;
    send(&Report::Target(target));
    if let Some(case) = request.case {
        steps::run(Plan::of(&case)?, device);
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
