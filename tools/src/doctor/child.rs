//! Runs the doctor's children, each with a deadline.
//!
//! Their streams are files, not pipes, so that nothing which a child leaves running can hold the doctor up.

use super::probe::Probe;
use anyhow::{Context, Error, Result, bail, ensure};
use clap::ValueEnum;
use serde::de::DeserializeOwned;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use vulcl_client::selection;

const POLL_PERIOD: Duration = Duration::from_millis(5);

pub struct Children {
    /// The driver that is being examined.
    pub library: PathBuf,
    executable: PathBuf,
    limit: Duration,
}

impl Children {
    pub fn new(limit: Duration) -> Result<Self> {
        Ok(Self { library: crate::driver_library()?, executable: std::env::current_exe()?, limit })
    }

    /// This command, without the cache, whose hits would hide a broken compiler.
    pub fn vulcl(&self) -> Command {
        let mut command = Command::new(&self.executable);
        command.env("VULCL_CACHE_MB", "0").env_remove("VULCL_TRACE");
        command
    }

    /// A probe in the environment that the user's programs have.
    pub fn probe(&self, probe: Probe) -> Command {
        let mut command = self.vulcl();
        command.args(["doctor", "--probe", probe.to_possible_value().expect("no probe is skipped").get_name()]);
        command
    }

    /// A probe in the environment that `vulcl run` makes.
    pub fn selected(&self, probe: Probe) -> Command {
        let mut command = self.probe(probe);
        command.env_remove(selection::FILENAMES).envs(selection::variables(&self.library));
        command
    }

    /// The outer error is a crash or a hang, and the inner one is the probe's own.
    pub fn ask<T: DeserializeOwned>(&self, probe: &mut Command) -> Result<Result<T, String>> {
        Ok(self.ask_and_hear(probe)?.0)
    }

    /// As [`Self::ask`], where the two kinds of error are reported alike.
    pub fn answer<T: DeserializeOwned>(&self, probe: &mut Command) -> Result<T> {
        self.ask(probe)?.map_err(Error::msg)
    }

    /// As [`Self::ask`], with what the probe printed.
    pub fn ask_and_hear<T: DeserializeOwned>(&self, probe: &mut Command) -> Result<(Result<T, String>, String)> {
        let mut answer = scratch_file()?;
        let said = self.output(probe.stdin(answer.try_clone()?))?;
        answer.rewind()?;
        Ok((vulcl_interface::read_frame(answer).context("it exited without an answer")?, said))
    }

    /// What a command wrote to its two streams, if it succeeded in time.
    pub fn output(&self, command: &mut Command) -> Result<String> {
        let mut streams = scratch_file()?;
        command.stdout(streams.try_clone()?).stderr(streams.try_clone()?);
        let mut child = command.spawn().context("it can't be started")?;
        let started = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() > self.limit {
                // It isn't waited for, since a process that is stuck in a kernel driver may never end.
                child.kill()?;
                bail!("it hung: there was no answer in {} s", self.limit.as_secs());
            }
            std::thread::sleep(POLL_PERIOD);
        };
        let mut bytes = Vec::new();
        streams.rewind().and_then(|()| streams.read_to_end(&mut bytes))?;
        let text = String::from_utf8_lossy(&bytes).trim().to_owned();
        let how = if status.code().is_some() { "failed" } else { "crashed" };
        ensure!(status.success(), "{}", format!("it {how} ({status})\n{text}").trim_end());
        Ok(text)
    }
}

fn scratch_file() -> Result<File> {
    tempfile::tempfile().context("there is no room for a temporary file; set TMPDIR")
}
