//! A compilation's turn on a device whose driver can't create pipelines while work is submitted.
//!
//! Commands gather in the scheduler during a turn, so no enqueue waits for it. A compilation may never end, so its
//! first turn lapses after a while. A pipeline that was finished outside a turn is unfit to run, and is made again
//! from its cache data in a second, short turn.

use super::{Engine, scheduler};
use crate::vulkan::PipelineTurn;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a compilation may keep other work off the device. Most take less, and so need only one turn.
const FIRST_TURN: Duration = Duration::from_millis(250);

pub struct Turn {
    pub engine: Arc<Engine>,
    state: Mutex<State>,
}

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
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, state: Mutex::default() }
    }

    /// Runs `create` in a turn, where the device takes turns. Also tells whether what it made is fit to run.
    pub fn run<T>(&self, is_first: bool, create: impl FnOnce() -> T) -> (T, bool) {
        let engine = &self.engine;
        if !engine.gpu.description.quirks.pipelines_race_with_submissions {
            return (create(), true);
        }
        *self.state.lock() = State::Awaited;
        // The scheduler is held first. Otherwise an enqueue that submits would block until the turn ends.
        scheduler().hold_submissions(&engine.device_queue);
        let exclusion = Exclusion { engine: engine.clone(), device: engine.gpu.pipeline_turn() };
        *self.state.lock() =
            State::Held { _exclusion: exclusion, lapses: is_first.then(|| Instant::now() + FIRST_TURN) };
        (create(), self.end())
    }

    /// Runs `create` outside any turn. Also tells whether what it made is fit to run.
    pub fn skip<T>(&self, create: impl FnOnce() -> T) -> (T, bool) {
        (create(), !self.engine.gpu.description.quirks.pipelines_race_with_submissions)
    }

    /// Ends the turn, and tells whether it was still held.
    pub fn end(&self) -> bool {
        let former = std::mem::take(&mut *self.state.lock());
        matches!(former, State::Held { .. })
    }

    pub fn end_if_lapsed(&self) {
        let mut state = self.state.lock();
        if matches!(*state, State::Held { lapses: Some(time), .. } if time <= Instant::now()) {
            let former = std::mem::take(&mut *state);
            drop((state, former));
        }
    }

    /// The batch that the Vulkan driver may be waiting for instead of compiling.
    pub fn awaited_batch(&self) -> Option<u64> {
        let gpu = &self.engine.gpu;
        gpu.description.quirks.pipelines_wait_for_batches.then(|| gpu.commands.queue().running_batch())?
    }

    pub fn is_awaited(&self) -> bool {
        matches!(*self.state.lock(), State::Awaited)
    }
}

impl Drop for Exclusion {
    fn drop(&mut self) {
        // Resuming submits at once, so the device's turn must end first.
        self.device = None;
        scheduler().resume_submissions(&self.engine.device_queue);
    }
}
