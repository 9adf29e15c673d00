//! Manners in someone else's process: logging without the global subscriber, threads that take no signals, and exit.

use crate::float_mode::DefaultFloatMode;
use crate::{fork, headroom};
use std::cell::Cell;
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{JoinHandle, Scope, ScopedJoinHandle};
use tracing::Dispatch;
use tracing::dispatcher::DefaultGuard;

/// What C gives a thread. Callbacks are the application's code, and are written for that much.
pub const STACK_BYTES: usize = 8 << 20;

static EXITING: AtomicBool = AtomicBool::new(false);

/// Made by the first call into the driver, which is also when a fork begins to matter.
static LOG: LazyLock<Option<Dispatch>> = LazyLock::new(|| {
    fork::watch();
    crate::trace::subscriber()
});

/// A thread's stay in the driver's code.
pub struct Inside {
    _log: Option<DefaultGuard>,
    _float_mode: DefaultFloatMode,
}

/// Until the guard drops, this thread has the default floating-point modes. Its spans go to vulcl's own subscriber
/// where `VULCL_LOG` or `VULCL_TRACE` is set, and otherwise to the subscriber of a Rust host, if there is one.
#[inline]
pub fn enter() -> Inside {
    let _float_mode = DefaultFloatMode::enter();
    Inside { _log: LOG.as_ref().map(tracing::dispatcher::set_default), _float_mode }
}

/// How many threads the process can run at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The system's number for the calling thread. It works in exit handlers too.
pub fn thread_id() -> libc::pid_t {
    // The thread that forks has another number in the child.
    thread_local!(static KNOWN: Cell<Option<(u32, libc::pid_t)>> = const { Cell::new(None) });
    let known = KNOWN.get().filter(|(generation, _)| *generation == fork::generation());
    // SAFETY: the call has no preconditions.
    let known = known.unwrap_or_else(|| (fork::generation(), unsafe { libc::gettid() }));
    KNOWN.set(Some(known));
    known.1
}

/// Notes that the process has begun to exit. Tells whether that is news.
pub fn begin_exit() -> bool {
    !EXITING.swap(true, Relaxed)
}

/// Whether the Vulkan driver's own exit handlers may have run.
#[inline]
pub fn is_exiting() -> bool {
    EXITING.load(Relaxed)
}

/// Has `handler` called when the process exits.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(handler) };
}

/// Writes a line to stderr, whatever the log's level.
pub fn tell_user(message: &str) {
    // `eprintln!` would panic on a closed stderr.
    let _ = writeln!(std::io::stderr(), "vulcl: {message}");
}

/// Starts a thread of the driver's. It logs as calls do, and the host's signals never land on it.
pub fn spawn<T: Send + 'static>(
    name: &str,
    run: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    // The C library aborts when a new thread finds no memory for its variables.
    headroom::ensure(STACK_BYTES).map_err(std::io::Error::other)?;
    // A thread inherits the mask, so there is no moment at which it could take a signal.
    let _blocked = BlockedSignals::new();
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(|| {
        let _inside = enter();
        run()
    })
}

/// As [`spawn`], for a helper that borrows from its caller and runs none of the application's code.
pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    run: impl FnOnce() -> T + Send + 'scope,
) -> std::io::Result<ScopedJoinHandle<'scope, T>> {
    let _blocked = BlockedSignals::new();
    std::thread::Builder::new().name(name.into()).spawn_scoped(scope, run)
}

/// Holds the calling thread's former mask.
struct BlockedSignals(libc::sigset_t);

impl BlockedSignals {
    fn new() -> Self {
        // SAFETY: a zeroed `sigset_t` is valid, and the calls get pointers to live ones.
        unsafe {
            let (mut all, mut former) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            // A fault in a callback must still reach the host's handler.
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP, libc::SIGSYS] {
                libc::sigdelset(&mut all, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut former);
            Self(former)
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is one that `pthread_sigmask` filled.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
