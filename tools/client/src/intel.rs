//! Mesa's Intel drivers without an Intel GPU: the environment in which a program finds one on the stub of i915.
//!
//! The features, limits and shader compiles are the real driver's. No GPU code runs. See `tools/intel/i915_stub.c`.

use crate::selection::unpacked_drivers;
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, process};

/// Mesa's names of the GPUs that the stub can be, from Ivy Bridge to Lunar Lake.
pub const GPUS: [&str; 7] = ["ivb", "hsw", "bdw", "skl", "tgl", "mtl", "lnl"];

/// The variable that tells the stub which GPU it is.
const GPU: &str = "I915_STUB_PLATFORM";

/// The variable that names a folder with the manifests of another Mesa.
const MESA: &str = "VULCL_INTEL_MESA";

/// The GPU of the stub that this process runs on, if it does.
pub fn current() -> Option<String> {
    env::var(GPU).ok()
}

/// The variables under which a program has `gpu` as its only Vulkan device. They hold while this process lives, also
/// after an `exec`.
pub fn variables(gpu: &str) -> Result<Vec<(&'static str, OsString)>> {
    static STUB: LazyLock<io::Result<File>> = LazyLock::new(stub_in_memory);
    ensure!(GPUS.contains(&gpu), "the stub has no GPU {gpu:?}, only {}", GPUS.join(", "));
    let manifest = manifest(if GPUS[..3].contains(&gpu) { "intel_hasvk" } else { "intel" })?;
    let stub = STUB.as_ref().context("couldn't make the stub's library")?;
    let mut preloaded = OsString::from(format!("/proc/{}/fd/{}", process::id(), stub.as_raw_fd()));
    preloaded.extend(env::var_os("LD_PRELOAD").into_iter().flat_map(|others| [":".into(), others]));
    Ok(vec![(GPU, gpu.into()), ("LD_PRELOAD", preloaded), ("VK_DRIVER_FILES", manifest.into())])
}

/// The library is a file in memory, so that it needs no folder that is writable, executable and free of spaces.
fn stub_in_memory() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"i915_stub.so".as_ptr(), 0) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/i915_stub.so")))?;
    Ok(file)
}

/// The manifest of the driver that `tools/setup` unpacked, or else of the installed one.
fn manifest(driver: &str) -> Result<PathBuf> {
    let installed = ["/etc", "/usr/local/share", "/usr/share"].map(|root| PathBuf::from(root).join("vulkan/icd.d"));
    let folders: Vec<_> = match env::var_os(MESA).filter(|folder| !folder.is_empty()) {
        Some(folder) => vec![std::path::absolute(folder)?],
        None => unpacked_drivers().map(|folder| folder.join("intel")).into_iter().chain(installed).collect(),
    };
    let names = [format!("{driver}_icd.{}.json", env::consts::ARCH), format!("{driver}_icd.json")];
    let mut paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
    paths.find(|path| path.is_file()).with_context(|| {
        format!(
            "Mesa's Intel driver is missing: there is no {} in {folders:?}; install mesa-vulkan-drivers, or name a \
             folder in {MESA}",
            names[1]
        )
    })
}
