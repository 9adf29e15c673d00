//! Keeps threads out of a Vulkan driver that exit handlers are taking apart. Handlers run last registered first.

use crate::guest;
use parking_lot::{Condvar, Mutex, RwLock};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A call that takes longer than this is left running.
const DRAIN_LIMIT: Duration = Duration::from_secs(5);
/// A process that outlives its exit by this much may be waiting for the thread that we hold.
const PAUSE: Duration = Duration::from_secs(1);

static COMPILING: Mutex<Compiling> = Mutex::new(Compiling { running: 0, held: None });
static HAS_CHANGED: Condvar = Condvar::new();
/// Each running destruction reads it.
static DESTROYING: RwLock<()> = RwLock::new(());
static KEEPS_ALL: AtomicBool = AtomicBool::new(false);
static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
static HANDLERS_HAVE_RUN: AtomicBool = AtomicBool::new(false);

struct Compiling {
    running: usize,
    /// The thread that exits, and until when the others wait.
    held: Option<(libc::pid_t, Instant)>,
}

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
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            COMPILING.lock().running -= 1;
            HAS_CHANGED.notify_all();
        }
    }
    let mut compiling = COMPILING.lock();
    while let Some((exiting, until)) = compiling.held
        && exiting != guest::thread_id()
        && Instant::now() < until
    {
        HAS_CHANGED.wait_until(&mut compiling, until);
    }
    compiling.running += 1;
    drop(compiling);
    let _running = Running;
    compile()
}

/// Destroys Vulkan objects, which an exit waits for. After that they are left to the system.
pub(super) fn destroy(objects: impl FnOnce()) {
    let _destroying = DESTROYING.read();
    if !KEEPS_ALL.load(Relaxed) {
        objects();
    }
}

/// Lets other threads' destructions and compilations end, but for those that were `abandoned`, and holds back new
/// compilations for a while. Tells whether none is left running.
pub fn prepare_for_exit(abandoned: usize) -> bool {
    KEEPS_ALL.store(true, Relaxed);
    drop(DESTROYING.try_write_for(DRAIN_LIMIT));
    let mut compiling = COMPILING.lock();
    compiling.held = Some((guest::thread_id(), Instant::now() + DRAIN_LIMIT + PAUSE));
    HAS_CHANGED.wait_while_for(&mut compiling, |compiling| compiling.running > abandoned, DRAIN_LIMIT);
    compiling.held = Some((guest::thread_id(), Instant::now() + PAUSE));
    HAS_CHANGED.notify_all();
    compiling.running == 0
}
