//! `vulcl stress`, on vulcl and on a shim that plants faults in it.

mod command;
mod faults;

use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use support::ChildOutput;
use tempfile::TempDir;

/// A folder to run in, and the driver to run on.
struct Bench {
    folder: TempDir,
    /// The shim's fault, where the shim is the driver.
    fault: Option<&'static str>,
}

fn fixture(name: &str) -> PathBuf {
    support::repo_root().join("tests/stress").join(name)
}

impl Bench {
    fn vulcl() -> Self {
        support::platform();
        Self { folder: tempfile::tempdir().unwrap(), fault: None }
    }

    fn shim(fault: &'static str) -> Self {
        let bench = Self { fault: Some(fault), ..Self::vulcl() };
        bench.compile(&["-shared", "-fPIC", "-o", "shim.so", fixture("shim.c").to_str().unwrap()]);
        bench
    }

    fn compile(&self, arguments: &[&str]) {
        let flags = ["-Wall", "-Wextra", "-Werror", "-pthread"];
        ChildOutput::of(Command::new("cc").current_dir(&self.folder).args(flags).args(arguments)).assert_success();
    }

    fn command(&self, program: PathBuf) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_remove("OCL_ICD_VENDORS").env_remove("OCL_ICD_FILENAMES");
        if let Some(fault) = self.fault {
            let shim = self.folder.path().join("shim.so");
            command.env("OCL_ICD_VENDORS", &shim).env("OCL_ICD_FILENAMES", &shim).env("SHIM_FAULT", fault);
            command.env("SHIM_DRIVER", support::driver_dir().join("libvulcl.so"));
        }
        command
    }

    /// `arguments` are parted by spaces. Unless they say otherwise, no slow machine reaches the deadline.
    fn stress(&self, arguments: &str) -> ChildOutput {
        let mut command = self.command(support::driver_dir().join("vulcl"));
        command.arg("stress").args(arguments.split_whitespace());
        if self.fault.is_some() {
            command.args(["--platform", "shim"]);
        }
        if !arguments.contains("--deadline") {
            command.args(["--deadline", "100s"]);
        }
        ChildOutput::of(&mut command)
    }

    /// The summary, whose findings must agree with the exit status.
    #[track_caller]
    fn summary(&self, arguments: &str) -> Value {
        let output = self.stress(&format!("--json {arguments}"));
        let summary: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|why| panic!("{why}: {output:?}"));
        assert_eq!(output.status.code(), Some((!findings(&summary).is_empty()).into()), "{output:?}");
        summary
    }

    #[track_caller]
    fn assert_clean(&self, arguments: &str) -> Value {
        let summary = self.summary(&format!("--shrink-time 0 {arguments}"));
        assert!(findings(&summary).is_empty(), "{summary:#}");
        assert!(!self.folder.path().join("stress-findings").exists());
        summary
    }
}

fn findings(summary: &Value) -> &[Value] {
    summary["findings"].as_array().unwrap()
}
