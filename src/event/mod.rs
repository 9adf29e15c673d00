//! Events, and the threads that move them forward. `docs/manual/events.md` states the promises P1 to P9.
//!
//! [`graph`] is a state machine without threads. [`scheduler`] puts it behind the layer's one lock and does what it
//! asks for: submit a batch, retire one, run a host step. No device call, host step, callback or destructor runs
//! under that lock, and nothing here recurses. The only foreign code that runs under it is [`Backend::portion`] and
//! the subscriber of a traced command.

mod backend;
mod command;
mod graph;
mod label;
mod order;
mod scheduler;
mod status;

pub use backend::{Backend, PollTimes};
pub use command::{BATCH_WEIGHT, Command, HostStep, Job, Portion, Step};
pub use label::Label;
pub use order::{Hints, Order, Place, Priority};
pub use scheduler::{DeviceQueue, Scheduler, StallAlarm};
pub use status::{Event, Times};
