//! A compilation's turn on a device where pipelines and submissions must not overlap.
//!
//! Commands gather during a turn, so no enqueue waits for it. A compilation may never end, so its first turn lapses
//! after a while. What it then makes is unfit to run, and is made again from its cache data in a second, short turn.

use super::{Engine, scheduler};
use crate::vulkan::PipelineTurn;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a compilation may keep other work off the device. Most take less, and so need only one turn.
const FIRST_TURN: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Turn(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    None,
    Awaited,
    Held {
        _exclusion: Exclusion,
        lapses: Option<Instant>,
    },
}

/// Keeps both the scheduler's submissions and all others off the device.
struct Exclusion {
    engine: Arc<Engine>,
    device: Option<PipelineTurn>,
}

impl Turn {
    /// Runs `create` in a turn, where the device takes turns. Also tells whether what it made is fit to run.
    pub fn run<T>(&self, engine: &Arc<Engine>, is_first: bool, create: impl FnOnce() -> T) -> (T, bool) {
        if !engine.backend.gpu.takes_turns() {
            return (create(), true);
        }
        *self.0.lock() = State::Awaited;
        // The scheduler comes first, since an enqueue that was submitting would wait for the device's turn.
        scheduler().hold_submissions(engine);
        let exclusion = Exclusion { engine: engine.clone(), device: engine.backend.gpu.pipeline_turn() };
        *self.0.lock() = State::Held { _exclusion: exclusion, lapses: is_first.then(|| Instant::now() + FIRST_TURN) };
        (create(), self.end())
    }

    /// Tells whether it was still held.
    pub fn end(&self) -> bool {
        let former = std::mem::take(&mut *self.0.lock());
        matches!(former, State::Held { .. })
    }

    pub fn end_if_lapsed(&self) {
        let mut state = self.0.lock();
        if matches!(*state, State::Held { lapses: Some(time), .. } if time <= Instant::now()) {
            let former = std::mem::take(&mut *state);
            drop((state, former));
        }
    }

    pub fn is_awaited(&self) -> bool {
        matches!(*self.0.lock(), State::Awaited)
    }
}

impl Drop for Exclusion {
    fn drop(&mut self) {
        // Resuming submits at once.
        self.device = None;
        scheduler().resume_submissions(&self.engine);
    }
}
