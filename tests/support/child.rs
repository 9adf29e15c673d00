//! Reruns the current test in a child process: for settings that the driver reads once, stdout, exits and crashes.

use crate::watchdog::watch_current_test;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::{env, thread};

const ROLE: &str = "VULCL_TEST_ROLE";

/// Separates what the test harness prints from what the test prints.
const MARK: &str = "\n-- the child's output --\n";

#[derive(Debug)]
pub struct ChildOutput {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl ChildOutput {
    /// Runs `command` to its end.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output =
            command.output().unwrap_or_else(|why| panic!("{} didn't start: {why}", command.get_program().display()));
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status: output.status, stdout, stderr }
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert!(self.status.success(), "the child ended with {}:\n{}{}", self.status, self.stdout, self.stderr);
        self
    }

    pub(crate) fn without_harness(self) -> Self {
        let Self { status, stdout, stderr } = self;
        let (_, own) = stdout.split_once(MARK).unwrap_or_else(|| panic!("the child didn't start:\n{stdout}{stderr}"));
        Self { status, stdout: own.into(), stderr }
    }
}

/// What the parent passed to [`rerun`], in a child.
pub fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// A command that runs the current test again, alone, where [`role`] returns `role`.
pub fn rerun(role: &str) -> Command {
    rerun_test(thread::current().name().expect("only a test's own thread can rerun it"), role)
}

fn rerun_test(test: &str, role: &str) -> Command {
    watch_current_test();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture", "--test-threads=1"]).env(ROLE, role).stdin(Stdio::null());
    // SAFETY: `prctl` is a plain system call, which is safe between fork and exec.
    unsafe {
        // A hung child must not outlive the test.
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        })
    };
    command
}

/// Runs `body` in a child that has these further variables, and returns what `body` printed.
///
/// The child runs the test from its start, and exits after `body`. So a test can call this once; for several children
/// use [`rerun`] and [`role`].
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> ChildOutput {
    test_in_child(thread::current().name().expect("only a test's own thread can rerun it"), variables, body)
}

/// As [`in_child`], for a harness that doesn't name threads after tests.
pub fn test_in_child(test: &str, variables: &[(&str, &str)], body: impl FnOnce()) -> ChildOutput {
    if role().is_some() {
        finish_with(body);
    }
    ChildOutput::of(rerun_test(test, "in_child").envs(variables.iter().copied())).without_harness()
}

/// Ends a child after `body`, whose output [`ChildOutput::without_harness`] then finds.
pub(crate) fn finish_with(body: impl FnOnce()) -> ! {
    print!("{MARK}");
    body();
    std::io::stdout().flush().unwrap();
    process::exit(0)
}
