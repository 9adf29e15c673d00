//! Gets tuned variants for the launches of a command buffer that is replayed often.
//!
//! The first replays count in their kernels' histories, as if each launch were enqueued. Once the variants that they
//! have earned are compiled, the command buffer is recorded a second time.

use crate::runtime::command::launch::Launch;
use crate::runtime::{engine::Engine, program::Tuned};
use parking_lot::Mutex;
use std::sync::Arc;

/// A launch that has earned no variant after this many replays goes without.
const COUNTED_REPLAYS: u32 = 256;

pub struct Tuning(Mutex<State>);

enum State {
    /// The replays that are left to count.
    Counting(u32),
    Awaiting(Vec<Arc<Tuned>>),
    Over,
}

impl Tuning {
    pub fn new<'a>(mut launches: impl Iterator<Item = &'a Launch>) -> Self {
        Self(Mutex::new(if launches.any(Launch::may_be_tuned) {
            State::Counting(COUNTED_REPLAYS)
        } else {
            State::Over
        }))
    }

    /// Notes a replay. Tells, once at most, that a new recording would run tuned variants.
    pub fn note<'a>(&self, launches: impl Iterator<Item = &'a Launch>, engine: &Arc<Engine>) -> bool {
        let mut state = self.0.lock();
        if let State::Counting(left) = &mut *state {
            let wanted: Vec<_> = launches.filter(|it| it.may_be_tuned()).map(|it| (it, it.note(engine))).collect();
            *left -= 1;
            if *left == 0 || wanted.iter().all(|(_, tuned)| tuned.is_some()) {
                let earned = wanted.into_iter().filter_map(|(launch, tuned)| Some((launch, tuned?)));
                let mut awaited: Vec<_> = earned.map(|(launch, tuned)| launch.expect(tuned).clone()).collect();
                awaited.sort_unstable_by_key(Arc::as_ptr);
                awaited.dedup_by_key(|tuned| Arc::as_ptr(tuned));
                *state = State::Awaiting(awaited);
            }
        }
        match &*state {
            State::Awaiting(awaited) if !awaited.iter().any(|tuned| tuned.is_pending()) => {
                let gains = awaited.iter().any(|tuned| tuned.ready().is_some());
                *state = State::Over;
                gains
            }
            _ => false,
        }
    }
}
