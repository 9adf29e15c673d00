//! Queues and events, also when the device is busy, stalled or failing.

mod beside_a_kernel;
mod events;
mod faults;
mod stalls;
