//! The driver inside a host process that exits, forks or runs out of resources.

mod clock_holder;
mod exit;
mod host_state;
mod running_out;
mod threads;
