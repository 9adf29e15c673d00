//! The scratch folder of a test process, and the ways of reporting and exiting that bypass the test harness.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, process};

/// The process that made the folder, and the folder.
static SCRATCH: OnceLock<(u32, PathBuf)> = OnceLock::new();

pub(crate) fn create() -> &'static Path {
    let folder = tempfile::Builder::new().prefix("vulcl-test-").tempdir().expect("no temporary folder").keep();
    &SCRATCH.get_or_init(|| (process::id(), folder)).1
}

/// False in a forked child.
pub(crate) fn is_ours() -> bool {
    SCRATCH.get().is_some_and(|(owner, _)| *owner == process::id())
}

pub(crate) fn remove() {
    if let Some((_, scratch)) = SCRATCH.get() {
        let _ = fs::remove_dir_all(scratch);
    }
}

/// Writes to the real stderr, past the test harness's capture.
pub(crate) fn report(text: &str) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}

/// Ends the process at once, whatever its threads are doing.
pub(crate) fn fail(why: &str) -> ! {
    report(&format!("\nFAILED: {why}\n"));
    remove();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(101) }
}
