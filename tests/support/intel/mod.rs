//! Tests on Mesa's real Intel drivers, over the stub of i915. No GPU code runs there, so a kernel changes no buffer.

mod blind_launch;

use crate::child::{ChildOutput, rerun, role};
use crate::settings::{checks_results, is_vulcl};
use crate::skip::{is_strict, skip};
use std::ffi::OsString;
use vulcl_client::intel;

pub use blind_launch::launch_blindly;
pub use vulcl_client::intel::GPUS as INTEL_GPUS;

/// The variables that give a child process this GPU alone, with no profile. Without Mesa's Intel drivers the test is
/// skipped, or fails with `VULCL_TEST_STRICT=1`.
#[track_caller]
pub fn intel_gpu(gpu: &str) -> Option<Vec<(&'static str, OsString)>> {
    assert!(INTEL_GPUS.contains(&gpu), "the stub has no GPU {gpu}");
    if !is_vulcl() {
        skip("only vulcl runs on the stub");
        return None;
    }
    if !checks_results() {
        skip("it chooses its own GPUs");
        return None;
    }
    match intel::variables(gpu) {
        Ok(variables) => {
            let unset = ["VULCL_DEVICE", "VULCL_DEVICE_PROFILE"].map(|name| (name, OsString::new()));
            Some(variables.into_iter().chain(unset).collect())
        }
        Err(why) => {
            assert!(!is_strict(), "{why:#}");
            skip(&format!("{why:#}"));
            None
        }
    }
}

/// Runs `body` on each of the GPUs, in a child that has these further variables, and checks that it passed. Returns
/// each GPU with what its child printed, or nothing if the test is [skipped](intel_gpu).
///
/// A child runs the test from its start, and exits after `body`. So a test can call this once.
#[track_caller]
pub fn on_intel_gpus<'a>(
    gpus: &[&'a str],
    variables: &[(&str, &str)],
    body: impl FnOnce(&str),
) -> Vec<(&'a str, ChildOutput)> {
    if let Some(gpu) = role() {
        crate::child::finish_with(|| body(&gpu));
    }
    let mut outputs = Vec::new();
    for &gpu in gpus {
        let Some(stub) = intel_gpu(gpu) else { break };
        let output = ChildOutput::of(rerun(gpu).envs(stub).envs(variables.iter().copied())).without_harness();
        let ChildOutput { status, stdout, stderr } = &output;
        assert!(status.success(), "on {gpu}, the child ended with {status}:\n{stdout}{stderr}");
        outputs.push((gpu, output));
    }
    outputs
}
