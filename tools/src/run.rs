//! `vulcl run`. The program replaces this process, so its exit status and signals are its own, and no file is made.
//! Only where something is left to do after it does this process wait, and pass signals on.

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use clap::builder::PossibleValuesParser;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Arc;
use vulcl_client::intel;

/// The statuses of our own failures are those of `env` and `timeout`.
pub const NOT_SELECTED: u8 = 125;
const NOT_EXECUTABLE: u8 = 126;
const NOT_FOUND: u8 = 127;

/// DPC++'s own list hides the OpenCL devices of all vendors but Intel, and admits other back ends than OpenCL.
const SYCL_DEVICES: (&str, &str) = ("SYCL_DEVICE_ALLOWLIST", "BackendName:opencl");

pub const LOADER_ADVICE: &str = "put the folder of ocl-icd's or Khronos's libOpenCL.so.1 first in LD_LIBRARY_PATH";

/// Run a program with vulcl as its only OpenCL platform
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub struct Run {
    /// Suppress and report kernels' accesses out of bounds and divergent barriers (VULCL_CHECK=1)
    #[arg(long)]
    check: bool,
    /// Report kernels' data races, and their reads of unwritten local and private memory (VULCL_RACES=1)
    #[arg(long)]
    pub races: bool,
    /// Exit with N if a check, a race or a time limit reported anything
    #[arg(long, value_name = "N")]
    error_exitcode: Option<u8>,
    /// Use Mesa's driver for this Intel GPU, on a stub that executes no GPU code, so results are wrong
    #[arg(long, value_name = "GPU", value_parser = PossibleValuesParser::new(intel::GPUS))]
    on_stub: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

const AFTER_HELP: &str = "\
The exit status is the program's, or 125 if vulcl couldn't be selected, 126 if the program
couldn't start, and 127 if it wasn't found.

Examples:
  vulcl run -- clinfo --list
  vulcl run --check -- ./simulate
  vulcl run --races --error-exitcode 3 -- ./simulate
  vulcl run --on-stub tgl -- clinfo
  VULCL_LOG=warn vulcl run -- python3 simulate.py --steps 100";

impl Run {
    pub fn run(self) -> Result<ExitCode> {
        self.run_with(&[], None)
    }

    /// The variables are the program's alone: the driver that this process loads to check on doesn't see them.
    pub fn run_with(
        self,
        variables: &[(&str, &OsStr)],
        afterwards: Option<&dyn Fn() -> Result<()>>,
    ) -> Result<ExitCode> {
        let library = crate::select_driver()?;
        ensure!(library.is_file(), "the driver, {}, is missing", library.display());

        let (program, arguments) = self.command.split_first().expect("clap requires a program");
        check_selection(&linked_loader(program).unwrap_or(vulcl_client::SYSTEM_LOADER.into()))?;
        let switches = [(self.check, "VULCL_CHECK"), (self.races, "VULCL_RACES")];
        let switches = switches.into_iter().filter_map(|(is_on, name)| is_on.then_some((name, "1")));
        let stub = self.on_stub.as_deref().map(intel::variables).transpose()?.unwrap_or_default();
        let sycl = std::env::var_os(SYCL_DEVICES.0).is_none().then_some(SYCL_DEVICES);
        let findings = self.error_exitcode.map(|_| tempfile::NamedTempFile::new()).transpose()?;
        let mut command = Command::new(program);
        command.args(arguments).envs(variables.iter().copied()).envs(switches).envs(sycl).envs(stub);
        command.envs(findings.as_ref().map(|file| ("VULCL_FINDINGS", file.path())));
        let waits = findings.is_some() || afterwards.is_some();
        let status = match if waits { wait_for(command) } else { Err(command.exec()) } {
            Ok(status) => status,
            Err(why) => {
                eprintln!("vulcl: couldn't run {}: {why}", program.display());
                return Ok(if why.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }.into());
            }
        };
        let has_findings = findings.is_some_and(|file| file.as_file().metadata().is_ok_and(|it| it.len() > 0));
        let finished = afterwards.map_or(Ok(()), |work| work());
        match (self.error_exitcode.filter(|_| has_findings), status.success()) {
            (None, true) => finished.map(|()| ExitCode::SUCCESS),
            (code, _) => {
                finished.unwrap_or_else(|why| eprintln!("vulcl: {why:#}"));
                // A shell reports a signal in this way too.
                let own = status.code().or(status.signal().map(|signal| 128 + signal));
                Ok(code.or(own.map(|code| code as u8)).unwrap_or(NOT_SELECTED).into())
            }
        }
    }
}

fn wait_for(mut command: Command) -> io::Result<ExitStatus> {
    let mut signals = SignalsInfo::<WithOrigin>::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut program = command.spawn()?;
    loop {
        if let Some(status) = program.try_wait()? {
            // From now on Ctrl-C is for this process.
            for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
                signal_hook::flag::register_conditional_default(signal, Arc::new(true.into()))?;
            }
            return Ok(status);
        }
        for signal in signals.wait().filter(|origin| origin.signal != SIGCHLD) {
            // A terminal's keys reach the program by themselves.
            if signal.process.is_some() {
                // SAFETY: the program hasn't been waited for, so the id is still its own.
                unsafe { libc::kill(program.id() as libc::pid_t, signal.signal) };
            }
        }
    }
}

/// The ICD loader that `program` links, which its run path may make another than the system's.
fn linked_loader(program: &OsStr) -> Option<OsString> {
    let listing = Command::new("ldd").arg("--").arg(which::which(program).ok()?).output().ok()?.stdout;
    let line = listing.lines().find(|line| line.trim_ascii_start().starts_with(b"libOpenCL.so"))?;
    Some(OsStr::from_bytes(line.split_once_str(" => ")?.1.rsplit_once_str(" (")?.0).into())
}

/// Some loaders ignore the variables, and the program would run on another driver without a word.
fn check_selection(loader: &OsStr) -> Result<()> {
    let opened = vulcl_client::load(loader).context("no OpenCL loader (install ocl-icd-libopencl1)");
    let loader = loader.display();
    match opened.map(|()| vulcl_client::platform_names()).as_deref() {
        // A program may bring a loader and open it itself.
        Err(why) => eprintln!("vulcl: couldn't check that vulcl is selected: {why:#}"),
        Ok(names @ [_, ..]) if names.iter().all(|name| name == "vulcl") => {}
        Ok([first, others @ ..]) if first == "vulcl" => {
            eprintln!("vulcl: {loader} lists vulcl first, but also {others:?}; to hide them, {LOADER_ADVICE}");
        }
        Ok([]) => bail!("couldn't select vulcl: {loader} lists no platform; see `vulcl doctor`"),
        Ok(names) => bail!("couldn't select vulcl: {loader} lists {names:?}; {LOADER_ADVICE}"),
    }
    Ok(())
}
