//! Calls back into the application. Its code runs only on the callback thread, where no lock of ours is held.

use super::scheduler;
use crate::sys::{self, float_mode::DefaultFloatMode};
use parking_lot::Mutex;
use std::sync::Weak;

/// Something that hears of errors which no call returns.
pub trait Listener: Send + Sync + 'static {
    fn report(&self, message: &str);
}

/// Runs the application's code on the callback thread.
pub fn defer(callback: impl FnOnce() + Send + 'static) {
    scheduler().defer(|| {
        let _span = tracing::debug_span!(target: "vulcl::event", "callback").entered();
        // Modes that one callback sets mustn't reach the next.
        let _float_mode = DefaultFloatMode::enter();
        callback();
    });
}

/// Tells of a failure that no call returns, and that few programs would notice: in the log, on stderr, and to the
/// context's callback.
pub fn announce(context: &Weak<impl Listener>, message: String) {
    tracing::error!("{message}");
    sys::tell_user(&message);
    if let Some(context) = context.upgrade() {
        defer(move || context.report(&message));
    }
}

/// An object's destructor callbacks. When this is dropped they become due, the last registered first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.lock().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).rev().for_each(defer);
    }
}
