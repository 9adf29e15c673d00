//! The environment of a test process. It is set before `main`, while there is one thread.

use crate::{child, validation};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, process};
use vulcl_client::selection;

/// The process that made the scratch folder, and the folder.
static SCRATCH: OnceLock<(u32, PathBuf)> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = prepare;

extern "C" fn prepare() {
    // A child inherits all this, with the changes that its parent chose.
    if child::role().is_some() {
        return;
    }
    let scratch = tempfile::Builder::new().prefix("vulcl-test-").tempdir().expect("no temporary folder").keep();
    let library = setting("ICD").map_or_else(|| driver_dir().join("libvulcl.so"), PathBuf::from);
    let mut variables = selection::variables(&library);
    variables.push(("VULCL_CACHE_DIR", scratch.join("cache").into()));
    // A report helps where a test hangs, and mustn't reach the stderr of one that is merely slow.
    variables.push(("VULCL_STALL_REPORT_MS", "120000".into()));
    // Mesa, PoCL and the validation layer keep their caches here.
    variables.push(("XDG_CACHE_HOME", scratch.clone().into()));
    variables.extend(validation::prepare(&scratch));
    // SAFETY: no other thread exists before `main`.
    unsafe {
        env::remove_var(selection::FILENAMES);
        variables.into_iter().for_each(|(name, value)| env::set_var(name, value));
    }
    SCRATCH.get_or_init(|| (process::id(), scratch));
    // SAFETY: `finish` is a plain function that lives as long as the process.
    unsafe { libc::atexit(finish) };
}

extern "C" fn finish() {
    if SCRATCH.get().is_some_and(|(owner, _)| *owner == process::id()) {
        if validation::count() > 0 {
            fail("the Vulkan validation layer gave messages");
        }
        remove_scratch();
    }
}

fn remove_scratch() {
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
    remove_scratch();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(101) }
}

/// The variable `VULCL_TEST_<name>`.
pub(crate) fn setting(name: &str) -> Option<OsString> {
    env::var_os(format!("VULCL_TEST_{name}")).filter(|value| !value.is_empty())
}

/// False where `VULCL_TEST_ICD` has selected another driver.
pub fn is_vulcl() -> bool {
    setting("ICD").is_none()
}

/// The folder of `libvulcl.so`, `vulcl-compile` and `vulcl`.
pub fn driver_dir() -> PathBuf {
    match setting("DRIVER_DIR") {
        Some(folder) => std::path::absolute(folder).unwrap(),
        // Tests are in `target/release/deps`.
        None => env::current_exe().unwrap().ancestors().nth(2).unwrap().into(),
    }
}

/// The major version of the LLVM that the compiler was built with.
pub fn llvm_version() -> u32 {
    let output = child::ChildOutput::of(process::Command::new(driver_dir().join("vulcl-compile")).arg("--version"));
    output.stdout.split_whitespace().last().and_then(|word| word.parse().ok()).expect("the compiler names its LLVM")
}

pub fn repo_root() -> PathBuf {
    match setting("ROOT") {
        Some(folder) => std::path::absolute(folder).unwrap(),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into(),
    }
}

/// `cargo test` doesn't build the driver for us, so compare it with the sources that Cargo lists beside it.
pub(crate) fn assert_driver_is_fresh() {
    if !is_vulcl() || setting("DRIVER_DIR").is_some() {
        return;
    }
    const ADVICE: &str = "run `cargo build --release --workspace`, and test with --release";
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    for name in ["libvulcl.so", "vulcl-compile"] {
        let product = driver_dir().join(name);
        let Some(built) = modified(&product) else { fail(&format!("{} is missing: {ADVICE}", product.display())) };
        let rule = fs::read_to_string(product.with_extension("d")).unwrap_or_default();
        if let Some(source) = rule.split_whitespace().skip(1).find(|source| modified(source.as_ref()) > Some(built)) {
            fail(&format!("{name} is older than {source}: {ADVICE}"));
        }
    }
}
