//! The `VULCL_TEST_*` variables, and where the files under test are.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The variable `VULCL_TEST_<name>`.
pub(crate) fn setting(name: &str) -> Option<OsString> {
    env::var_os(format!("VULCL_TEST_{name}")).filter(|value| !value.is_empty())
}

/// False where `VULCL_TEST_ICD` has selected another driver.
pub fn is_vulcl() -> bool {
    setting("ICD").is_none()
}

/// False where `VULCL_TEST_RESULTS=0`, for a device that runs no GPU code.
pub fn checks_results() -> bool {
    setting("RESULTS").is_none_or(|value| value != "0")
}

/// The folder of `libvulcl.so`, `vulcl-compile` and `vulcl`.
pub fn driver_dir() -> PathBuf {
    match setting("DRIVER_DIR") {
        Some(folder) => std::path::absolute(folder).unwrap(),
        // Tests are in `target/checked/release/deps`.
        None => env::current_exe().unwrap().ancestors().nth(2).unwrap().into(),
    }
}

pub fn repo_root() -> PathBuf {
    match setting("ROOT") {
        Some(folder) => std::path::absolute(folder).unwrap(),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into(),
    }
}
