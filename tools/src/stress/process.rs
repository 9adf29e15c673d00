//! Runs a case in a child process, and collects what it reports. A child that dies or falls silent is a finding.

use super::case::Case;
use super::protocol::{Choice, HEARTBEAT, Report, Request, Target};
use super::rule::{Rule, Violation};
use anyhow::{Context, Result, bail};
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

/// How often the time limit is looked at.
const POLL: Duration = Duration::from_millis(50);

/// A child that has missed this many heartbeats is frozen, its watchdog included.
const MISSED_BEATS: u32 = 60;

#[derive(Clone)]
pub struct Runner {
    pub choice: Choice,
    pub deadline: Duration,
    /// Children are ended at this time.
    pub limit: Option<Instant>,
}

#[derive(Default)]
pub struct Outcome {
    pub target: Option<Target>,
    pub violations: Vec<Violation>,
    pub is_finished: bool,
    pub is_cut_off: bool,
}

impl Runner {
    pub fn is_out_of_time(&self) -> bool {
        self.limit.is_some_and(|limit| Instant::now() >= limit)
    }

    pub fn target(&self) -> Result<Target> {
        let Outcome { target, violations, .. } = self.run(None, None)?;
        target.with_context(|| match violations.first() {
            Some(violation) => format!("couldn't list the OpenCL devices: {}", violation.message),
            None => "the time was up before the driver had listed its devices".into(),
        })
    }

    /// Stops early at a violation of `sought`.
    pub fn run(&self, case: Option<&Case>, sought: Option<Rule>) -> Result<Outcome> {
        let (ours, theirs) = UnixStream::pair()?;
        let output = tempfile::tempfile().context("couldn't make a temporary file")?;
        // This name still works when the command's file is replaced during a long run.
        let mut child = Command::new("/proc/self/exe")
            .arg0("vulcl")
            .args(["stress", "--child"])
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()
            .context("couldn't start a child process")?;
        let request = Request { choice: self.choice.clone(), deadline: self.deadline, case: case.cloned() };
        let outcome = self.converse(ours, &request, sought, &mut child, &output);
        child.kill()?;
        // A process that is stuck in a GPU's kernel driver may take any time to die.
        thread::spawn(move || child.wait());
        outcome
    }

    fn converse(
        &self,
        mut socket: UnixStream,
        request: &Request,
        sought: Option<Rule>,
        child: &mut Child,
        output: &File,
    ) -> Result<Outcome> {
        socket.write_all((serde_json::to_string(request)? + "\n").as_bytes()).context("a child didn't start")?;
        socket.set_read_timeout(Some(POLL))?;
        let (mut socket, mut line, mut silence) = (BufReader::new(socket), Vec::new(), Duration::ZERO);
        let mut outcome = Outcome::default();
        let (rule, message) = loop {
            if self.is_out_of_time() {
                return Ok(Outcome { is_cut_off: true, ..outcome });
            }
            // This is checked before the read, so that no report of a child that has exited is missed.
            let death = child.try_wait()?;
            match socket.read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => {
                    silence = Duration::ZERO;
                    match serde_json::from_slice(&std::mem::take(&mut line))? {
                        Report::Target(target) => outcome.target = Some(target),
                        Report::Alive => {}
                        Report::Violation(violation) => outcome.violations.push(violation),
                        Report::Finished => return Ok(Outcome { is_finished: true, ..outcome }),
                        Report::Stopped => return Ok(outcome),
                        Report::Unusable(why) => bail!(why),
                    }
                    if outcome.violations.last().is_some_and(|violation| Some(violation.rule) == sought) {
                        return Ok(outcome);
                    }
                    continue;
                }
                Err(why) if matches!(why.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                _ if death.is_none() => thread::sleep(POLL),
                _ => {}
            }
            silence += POLL;
            if let Some(status) = death {
                break (Rule::Crash, format!("the process ended with {status}{}", last_words(output)?));
            } else if silence > MISSED_BEATS * HEARTBEAT {
                break (Rule::Hang, "the whole process froze".into());
            }
        };
        outcome.violations.push(Violation { rule, step: None, message });
        Ok(outcome)
    }
}

/// The last line that the driver printed, such as a failed assertion.
fn last_words(output: &File) -> Result<String> {
    let mut tail = [0; 400];
    let start = output.metadata()?.len().saturating_sub(tail.len() as u64);
    let length = output.read_at(&mut tail, start)?;
    let text = String::from_utf8_lossy(&tail[..length]);
    Ok(text.trim().lines().last().map_or(String::new(), |line| format!(", after printing {line:?}")))
}
