//! Tests that can't run on the device at hand.
//!
//! Rust's test harness can't skip a test once it has started, and counts it as passed. So each skip goes into a file,
//! which child processes share, and the first process prints the list when it exits.

use crate::context::{DeviceExt, platform};
use crate::scratch::report;
use crate::settings::setting;
use crate::watchdog::current_test;
use opencl_sys::CL_DEVICE_NAME;
use std::collections::BTreeSet;
use std::io::Write;
use std::{env, fs};

/// The variable that names the file.
pub(crate) const LOG: &str = "VULCL_TEST_SKIP_LOG";

/// Lists the current test as skipped. Where the reason is a feature of the device, use [`skip_without`].
pub fn skip(reason: &str) {
    let line = format!("SKIPPED {}: {reason}\n", current_test());
    let path = env::var_os(LOG).expect("the first test process sets it");
    fs::File::options().create(true).append(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
}

/// Lists the current test as skipped for want of `feature`. With `VULCL_TEST_STRICT=1`, the test fails instead if the
/// device is lavapipe and should have the feature.
#[track_caller]
pub fn skip_without(feature: &str) {
    let device = platform().devices()[0].info_string(CL_DEVICE_NAME);
    if is_strict() && device.starts_with("llvmpipe") {
        let profile = device.rsplit_once(" as ").map(|(_, profile)| profile);
        assert!(profile.is_some_and(|profile| may_remove(profile, feature)), "{device} should have {feature}");
    }
    skip(&format!("the device lacks {feature}"));
}

pub(crate) fn is_strict() -> bool {
    setting("STRICT").is_some_and(|value| value != "0")
}

/// Whether the device has this extension, or feature of OpenCL C. If it hasn't, the test is [skipped](skip_without).
#[must_use]
#[track_caller]
pub fn requires(name: &str) -> bool {
    let device = platform().devices()[0];
    let is_present = device.has_extension(name) || device.has_feature(name);
    if !is_present {
        skip_without(name);
    }
    is_present
}

/// Without a profile, lavapipe 25.0 and 26.2 have all that any test requires.
fn may_remove(profile: &str, feature: &str) -> bool {
    match feature {
        "cl_khr_byte_addressable_store" | "cl_khr_fp64" => false,
        "cl_khr_int64_base_atomics" | "cl_khr_int64_extended_atomics" | "fine-grained shared virtual memory" => true,
        "__opencl_c_read_write_images" => profile != "intel-xe2",
        _ => feature.starts_with("__opencl_c_ext_fp64_") || profile == "intel-gen7",
    }
}

pub(crate) fn print_all() {
    let lines = env::var_os(LOG).and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
    // A test may skip in each of several children.
    report(&String::from_iter(BTreeSet::from_iter(lines.split_inclusive('\n'))));
}
