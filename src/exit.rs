//! The state of a process that is exiting, and the order in which the driver comes to rest.
//!
//! Exit handlers take the Vulkan driver and the application apart while our threads still run. So our own handler,
//! which [`begin`]s the exit, runs before theirs. From then on no Vulkan object is destroyed, and for a while no
//! batch or compilation starts. Nothing is torn down.

use crate::sys::float_mode::DefaultFloatMode;
use crate::sys::{self, fork, late_faults, thread};
use parking_lot::{Condvar, Mutex, RwLock};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A batch or a Vulkan call that takes longer than this is left running.
const DRAIN_LIMIT: Duration = Duration::from_secs(5);
/// A process that outlives its exit by this much may be waiting for the thread that we hold.
const PAUSE: Duration = Duration::from_secs(1);

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static COMPILING: Mutex<Compiling> = Mutex::new(Compiling { running: 0, held: None });
static HAS_CHANGED: Condvar = Condvar::new();
/// Each running destruction holds it for reading, so taking it for writing waits for them all.
static DESTROYING: RwLock<()> = RwLock::new(());
static KEEPS_ALL: AtomicBool = AtomicBool::new(false);
/// These two follow the handlers that Vulkan drivers register.
static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
static HANDLERS_HAVE_RUN: AtomicBool = AtomicBool::new(false);

struct Compiling {
    running: usize,
    /// The exiting thread, and the time until which other threads start no compilation.
    held: Option<(i32, Instant)>,
}

/// To be called before a device is made, so that our handler runs after those that the device registers.
pub fn before_device() {
    extern "C" fn note() {
        HANDLERS_HAVE_RUN.store(true, Relaxed);
    }
    if !HAS_HANDLER.swap(true, Relaxed) {
        sys::at_exit(note);
    }
}

/// The drivers have been unloaded, and will register their handlers anew.
pub fn after_instance() {
    HAS_HANDLER.store(false, Relaxed);
}

pub fn handlers_have_run() -> bool {
    HANDLERS_HAVE_RUN.load(Relaxed)
}

/// Runs a compilation, which an exit waits for.
pub fn guarded<T>(compile: impl FnOnce() -> T) -> T {
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            COMPILING.lock().running -= 1;
            HAS_CHANGED.notify_all();
        }
    }
    let mut compiling = COMPILING.lock();
    while let Some((exiting, until)) = compiling.held
        && exiting != thread::id()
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
pub fn destroy(objects: impl FnOnce()) {
    let _destroying = DESTROYING.read();
    if !KEEPS_ALL.load(Relaxed) {
        objects();
    }
}

/// Whether the Vulkan driver's own exit handlers may have run.
#[inline]
pub fn has_begun() -> bool {
    HAS_BEGUN.load(Relaxed)
}

/// For an exit handler; only the first call counts. `pause_batches` tells whether all that were running have ended.
/// `abandoned` counts the compilations that have passed their time limit, and so aren't waited for.
pub fn begin(pause_batches: impl FnOnce(Duration, Duration) -> bool, abandoned: impl FnOnce() -> usize) {
    if fork::is_cut_off() || HAS_BEGUN.swap(true, Relaxed) {
        return;
    }
    let _float_mode = DefaultFloatMode::enter();
    let batches_have_ended = pause_batches(DRAIN_LIMIT, PAUSE);
    KEEPS_ALL.store(true, Relaxed);
    drop(DESTROYING.try_write_for(DRAIN_LIMIT));
    // A batch that hasn't ended may be compiling too, in a pipeline's first dispatch.
    if !pause_compilations(abandoned()) || !batches_have_ended {
        late_faults::contain();
    }
}

/// For an exit handler that may run before [`begin`], and before handlers of the application's that still need batches.
pub fn rest_compilations(abandoned: impl FnOnce() -> usize) {
    let is_first = !fork::is_cut_off() && COMPILING.lock().held.is_none();
    if is_first && !pause_compilations(abandoned()) {
        late_faults::contain();
    }
}

/// Waits for the running compilations, and holds back new ones for a while. Tells whether none is left running.
fn pause_compilations(abandoned: usize) -> bool {
    let mut compiling = COMPILING.lock();
    compiling.held = Some((thread::id(), Instant::now() + DRAIN_LIMIT + PAUSE));
    HAS_CHANGED.wait_while_for(&mut compiling, |compiling| compiling.running > abandoned, DRAIN_LIMIT);
    compiling.held = Some((thread::id(), Instant::now() + PAUSE));
    HAS_CHANGED.notify_all();
    compiling.running == 0
}
