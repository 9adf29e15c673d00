//! Starting a thread, polling, and surviving a panic: what all the scheduler's threads need.

use crate::error::{Result, error};
use crate::sync::{self, Instant};
use std::panic::AssertUnwindSafe;

/// Calls `done` until it says so, at least once and at most until the deadline. Tells whether it did.
pub(super) fn poll_until(deadline: Instant, mut done: impl FnMut() -> bool) -> bool {
    while !done() {
        if Instant::now() >= deadline {
            return false;
        }
        // A yield would give away milliseconds on a busy machine.
        std::hint::spin_loop();
    }
    true
}

pub(super) fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<()> {
    sync::spawn(name, run).map(drop).map_err(|why| error!(CL_OUT_OF_HOST_MEMORY, "a thread didn't start: {why}"))
}

/// A fault of ours must fail a command, rather than end a thread that others wait for.
pub(super) fn without_panic<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    sync::catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(error!(CL_OUT_OF_RESOURCES, "internal error in vulcl")))
}
