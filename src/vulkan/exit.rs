//! Keeps threads out of a Vulkan driver that exit handlers are taking apart. Handlers run last registered first.

use crate::guest;
use parking_lot::RwLock;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A call that takes longer than this is left running.
const DRAIN_LIMIT: Duration = Duration::from_secs(5);
/// A process that outlives its exit by this much may be waiting for the thread that we hold.
const PAUSE: Duration = Duration::from_secs(1);

/// Each running compilation reads it.
static COMPILING: RwLock<()> = RwLock::new(());
/// The thread that exits, and until when the others wait.
static HELD: OnceLock<(libc::pid_t, Instant)> = OnceLock::new();
/// Each running destruction reads it.
static DESTROYING: RwLock<()> = RwLock::new(());
static KEEPS_ALL: AtomicBool = AtomicBool::new(false);
static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
static HANDLERS_HAVE_RUN: AtomicBool = AtomicBool::new(false);

/// To be called before a device is made, so that our handler runs after those that the device registers.
pub(super) fn before_device() {
    extern "C" fn note() {
        HANDLERS_HAVE_RUN.store(true, Relaxed);
    }
    if !HAS_HANDLER.swap(true, Relaxed) {
        guest::at_exit(note);
    }
}

/// The drivers have been unloaded, and will register their handlers anew.
pub(super) fn after_instance() {
    HAS_HANDLER.store(false, Relaxed);
}

pub(super) fn handlers_have_run() -> bool {
    HANDLERS_HAVE_RUN.load(Relaxed)
}

/// Runs a compilation, which an exit waits for.
pub(super) fn guarded<T>(compile: impl FnOnce() -> T) -> T {
    loop {
        let compiling = COMPILING.read();
        let held = HELD.get().filter(|(exiting, _)| *exiting != guest::thread_id());
        let Some(rest) = held.and_then(|(_, until)| until.checked_duration_since(Instant::now())) else {
            return compile();
        };
        drop(compiling);
        std::thread::sleep(rest);
    }
}

/// Destroys Vulkan objects, which an exit waits for. After that they are left to the system.
pub(super) fn destroy(objects: impl FnOnce()) {
    let _destroying = DESTROYING.read();
    if !KEEPS_ALL.load(Relaxed) {
        objects();
    }
}

/// Lets other threads' destructions and compilations end, and holds back new compilations for a while.
pub fn prepare_for_exit() {
    KEEPS_ALL.store(true, Relaxed);
    drop(DESTROYING.try_write_for(DRAIN_LIMIT));
    let _drained = COMPILING.try_write_for(DRAIN_LIMIT);
    HELD.get_or_init(|| (guest::thread_id(), Instant::now() + PAUSE));
}
