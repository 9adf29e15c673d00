//! The locks, atomics, threads and time that the event layer is built on.
//!
//! The layer names them only through this module, so that `tests/model` can compile the same source over a model
//! checker's.

pub use crate::guest::spawn;
pub use parking_lot::{Condvar, Mutex, MutexGuard};
pub use std::panic::catch_unwind;
pub use std::sync::atomic;
pub use std::thread::sleep;
pub use std::thread_local;
pub use std::time::Instant;
