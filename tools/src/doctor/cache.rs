//! Checks that the cache can be written, and leaves it as it was.

use super::Report;
use std::io::Write;

pub fn check(report: &mut Report) {
    let Some(folder) = vulcl::cache_folder() else {
        return report.note("cache", "it is off, so every run builds anew; VULCL_CACHE_MB and VULCL_CACHE_DIR set it");
    };
    // The driver makes the folder when it first needs it.
    let existing = folder.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(folder);
    match tempfile::tempfile_in(existing).and_then(|mut file| file.write_all(&[0; 4096])) {
        Ok(()) => report.ok("cache", folder.display()),
        Err(why) => report.problem(
            "cache",
            format!("{} can't be written, so every run builds anew: {why}", folder.display()),
            format!(
                "make {} a folder of yours with free space, or name another in VULCL_CACHE_DIR",
                existing.display()
            ),
        ),
    }
}
