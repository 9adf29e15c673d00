//! The environment of a test process. It is set before `main`, while there is one thread.

use crate::settings::{driver_dir, setting};
use crate::{child, scratch, skip, validation};
use std::env;
use std::path::PathBuf;
use vulcl_client::selection;

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = prepare;

extern "C" fn prepare() {
    // A child inherits all this, with the changes that its parent chose.
    if child::role().is_some() {
        return;
    }
    let scratch = scratch::create();
    let library = setting("ICD").map_or_else(|| driver_dir().join("libvulcl.so"), PathBuf::from);
    let mut variables = selection::variables(&library);
    variables.push(("VULCL_CACHE_DIR", scratch.join("cache").into()));
    // A report helps where a test hangs, and mustn't reach the stderr of one that is merely slow.
    variables.push(("VULCL_STALL_REPORT_MS", "120000".into()));
    // Mesa, PoCL and the validation layer keep their caches here.
    variables.push(("XDG_CACHE_HOME", scratch.into()));
    variables.push((skip::LOG, scratch.join("skipped").into()));
    variables.extend(validation::prepare(scratch));
    // SAFETY: no other thread exists before `main`.
    unsafe {
        env::remove_var(selection::FILENAMES);
        variables.into_iter().for_each(|(name, value)| env::set_var(name, value));
    }
    // SAFETY: `finish` is a plain function that lives as long as the process.
    unsafe { libc::atexit(finish) };
}

extern "C" fn finish() {
    if scratch::is_ours() {
        skip::print_all();
        if validation::count() > 0 {
            scratch::fail("the Vulkan validation layer gave messages");
        }
        scratch::remove();
    }
}
