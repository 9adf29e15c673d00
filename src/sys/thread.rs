//! Threads that the host's signals never land on.

use super::{fork, headroom};
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle};
use std::{cell::Cell, io, sync::LazyLock};

/// What C gives a thread. Callbacks are the application's code, and are written for that much.
pub const STACK_BYTES: usize = 8 << 20;

/// The address space that a thread may take. glibc reserves 64 MiB for its allocations, and never gives that back.
pub const ADDRESS_BYTES: usize = STACK_BYTES + (64 << 20);

/// How many threads the process can run at once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The system's number for the calling thread. It works in exit handlers too.
pub fn id() -> i32 {
    // The thread that forks has another number in the child.
    thread_local!(static KNOWN: Cell<Option<(u32, i32)>> = const { Cell::new(None) });
    let known = KNOWN.get().filter(|(generation, _)| *generation == fork::generation());
    let known = known.unwrap_or_else(|| (fork::generation(), rustix::thread::gettid().as_raw_pid()));
    KNOWN.set(Some(known));
    known.1
}

/// The name that `ps` shows for `self` or `thread-self`.
pub fn system_name(of: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(format!("/proc/{of}/comm")).unwrap_or_default()).trim_end().into()
}

pub fn spawn<T: Send + 'static>(name: &str, run: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    // The C library aborts when a new thread finds no memory for its variables.
    headroom::ensure(STACK_BYTES).map_err(io::Error::other)?;
    // A thread inherits the mask, so there is no moment at which it could take a signal.
    let _blocked = BlockedSignals::new();
    Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(run)
}

/// As [`spawn`], for a thread that borrows from its caller and runs none of the application's code.
pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    run: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    let _blocked = BlockedSignals::new();
    Builder::new().name(name.into()).spawn_scoped(scope, run)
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
