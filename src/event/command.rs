//! A command as it is enqueued, and as a step of a batch.

use super::{Event, Order, Place};
use crate::error::Result;
use std::sync::Arc;

/// The part of a command's work that goes into one batch, which may be all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portion {
    /// Its share of [`BATCH_WEIGHT`], where that is more than the job's.
    pub weight: u32,
    /// Its step is timed even if its command isn't profiled.
    pub is_timed: bool,
    /// It ends the command. After any other portion, dependants wait, and the command is ready again once it has run.
    pub is_last: bool,
}

/// A command in a batch.
pub struct Step<W> {
    pub work: W,
    /// It may depend on earlier steps of the batch, so those must run first.
    pub is_dependent: bool,
    pub is_profiled: bool,
    /// When it started and ended, on the host's clock.
    pub times: Option<(u64, u64)>,
    /// The error code of a step that ran and went wrong. Only a step that ends on the host may fail so.
    pub failure: Option<i32>,
    /// Nothing of the command is left for a later batch.
    pub is_last: bool,
    /// That of its command.
    pub span: tracing::Span,
    pub(super) node: usize,
}

/// The weight at which a batch is full. A command completes only with its batch, so batches must stay short.
pub const BATCH_WEIGHT: u32 = 256;

pub type HostStep = Box<dyn FnOnce() -> Result<()> + Send>;

/// What a command does.
pub enum Job<W> {
    /// Nothing: it completes when its dependencies have.
    Marker,
    Device {
        work: W,
        /// Its share of [`BATCH_WEIGHT`], at least 1.
        weight: u32,
        /// It does part of its job in `Backend::finish`, so its dependants must wait until it has completed.
        ends_on_host: bool,
    },
    /// Takes microseconds and waits for nothing, so whichever thread finds it ready runs it.
    Quick(HostStep),
    /// Runs on the device queue's worker thread, or on a thread that waits for it. It may wait for the device.
    Slow(HostStep),
}

pub struct Command<'a, W> {
    pub job: Job<W>,
    pub order: &'a Order,
    pub place: Place,
    pub wait_list: &'a [Arc<Event>],
    pub is_profiled: bool,
}
