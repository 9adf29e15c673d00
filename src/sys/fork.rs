//! What the child of a `fork` may do.
//!
//! A child has none of its parent's threads, and a Vulkan instance doesn't survive the fork. Listing devices leaves
//! neither behind, so until the first context is made a child can go on as its parent would have.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

/// How many [`Unforkable`]s there are.
static UNFORKABLE: AtomicUsize = AtomicUsize::new(0);
static IS_CUT_OFF: AtomicBool = AtomicBool::new(false);
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// To be called once, by the first call into the driver.
pub fn watch() {
    extern "C" fn in_child() {
        IS_CUT_OFF.fetch_or(UNFORKABLE.load(Relaxed) > 0, Relaxed);
        GENERATION.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only touches atomics, and the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// Whether this process was forked while something [`Unforkable`] existed, and so can't use the driver.
#[inline]
pub fn is_cut_off() -> bool {
    IS_CUT_OFF.load(Relaxed)
}

/// How many forks lie between the process that loaded the driver and this one.
pub fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Held by whatever a child couldn't go on with.
pub struct Unforkable(());

impl Unforkable {
    pub fn new() -> Self {
        UNFORKABLE.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Unforkable {
    fn drop(&mut self) {
        UNFORKABLE.fetch_sub(1, Relaxed);
    }
}
