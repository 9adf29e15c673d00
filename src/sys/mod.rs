//! Every call to the operating system that the standard library has no portable form of: the seam for a port.
//!
//! rustix makes the calls that it has, and does so through the C library. MPI libraries and sanitizers watch `mmap`
//! and `munmap` there, and must see ours.

pub mod child;
pub mod clock;
pub mod drm;
pub mod environment;
pub mod file;
pub mod float_mode;
pub mod fork;
pub mod headroom;
pub mod late_faults;
pub mod memory;
pub mod processor;
pub mod stdio;
pub mod thread;

pub use stdio::tell_user;

/// Has `handler` called when the process exits. Handlers run last registered first.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(handler) };
}
