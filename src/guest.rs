//! What a thread sets up when it enters the driver, which is a guest in someone else's process: the floating-point
//! modes that Rust expects, and a log that leaves the host's global subscriber alone.

use crate::sys::{float_mode::DefaultFloatMode, fork, thread};
use std::{io, sync::LazyLock, thread::JoinHandle};
use tracing::{Dispatch, dispatcher::DefaultGuard};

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

/// Starts a thread of the driver's, which logs as calls do.
pub fn spawn<T: Send + 'static>(name: &str, run: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    thread::spawn(name, || {
        let _inside = enter();
        run()
    })
}
