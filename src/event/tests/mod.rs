//! The event layer on a device that the tests can pause, break and lose.

mod fake;
mod promises;
mod random;
mod stalls;
