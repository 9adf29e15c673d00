//! The Vulkan validation layer, with synchronisation validation.
//!
//! The layer logs to a named pipe, which no later Vulkan instance can truncate, and which child processes share. The
//! first test process reads it, prints what comes, and counts it.

use crate::scratch::report;
use crate::settings::{is_vulcl, setting};
use std::ffi::{CString, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

/// The pipe, and the bytes read from it so far.
static LOG: Mutex<Option<(File, usize)>> = Mutex::new(None);

/// False where `VULCL_TEST_VALIDATION=0`, or the driver isn't vulcl.
pub fn is_on() -> bool {
    is_vulcl() && setting("VALIDATION").is_none_or(|value| value != "0")
}

/// Makes the pipe, and returns the variables that turn the layer on.
pub(crate) fn prepare(scratch: &Path) -> Vec<(&'static str, OsString)> {
    if !is_on() {
        return Vec::new();
    }
    let pipe = scratch.join("validation");
    let name = CString::new(pipe.as_os_str().as_bytes()).unwrap();
    // SAFETY: `name` is a C string.
    assert_eq!(unsafe { libc::mkfifo(name.as_ptr(), 0o600) }, 0, "couldn't make {}", pipe.display());
    let reader = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&pipe).unwrap();
    *LOG.lock().unwrap() = Some((reader, 0));

    let settings = scratch.join("vk_layer_settings.txt");
    // The filtered message is the hint that copies might be faster outside the general layout, which images keep.
    let text = format!(
        "khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT\n\
         khronos_validation.report_flags = error,warn,perf\n\
         khronos_validation.message_id_filter = UNASSIGNED-CoreValidation-DrawState-InvalidImageLayout\n\
         khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG\n\
         khronos_validation.log_filename = {}\n",
        pipe.display()
    );
    fs::write(&settings, text).unwrap();
    vec![("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation".into()), ("VK_LAYER_SETTINGS_PATH", settings.into())]
}

/// Keeps the pipe from filling up, which would block the layer.
pub(crate) fn start_reading() {
    static STARTED: std::sync::Once = std::sync::Once::new();
    STARTED.call_once(|| {
        if LOG.lock().unwrap().is_some() {
            thread::spawn(|| {
                loop {
                    thread::sleep(Duration::from_millis(500));
                    count();
                }
            });
        }
    });
}

/// Prints any new messages, and returns a number that grows with each.
pub fn count() -> usize {
    let mut log = LOG.lock().unwrap_or_else(PoisonError::into_inner);
    let Some((pipe, total)) = log.as_mut() else { return 0 };
    let mut bytes = Vec::new();
    // An empty pipe ends the read with `WouldBlock`.
    let _ = pipe.read_to_end(&mut bytes);
    report(&String::from_utf8_lossy(&bytes));
    *total += bytes.len();
    *total
}

/// The Vulkan loader passes over a missing layer in silence. Call this while a Vulkan instance exists.
pub fn assert_loaded() {
    assert!(
        !is_on() || fs::read_to_string("/proc/self/maps").unwrap().contains("libVkLayer_khronos_validation"),
        "the Vulkan validation layer isn't loaded: run tools/setup, or set VULCL_TEST_VALIDATION=0"
    );
}
