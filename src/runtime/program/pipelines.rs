//! A variant's pipelines, in a slot for each specialisation. A launch chooses one, and a compilation fills its slot.

use crate::error::Error;
use crate::event::Event;
use crate::vulkan::{Pipeline, Specialisation};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// A program that sweeps over group sizes mustn't fill memory with pipelines.
const KEPT_PIPELINES: usize = 256;

/// The specialisations that a kernel has been launched with, the most recently used first.
#[derive(Default)]
pub struct Pipelines(Mutex<Vec<(Specialisation, Arc<Slot>)>>);

/// The place of one specialisation's pipeline. Commands hold it, so the pipeline lasts until they have run.
pub struct Slot {
    pub specialisation: Specialisation,
    pub(super) pipeline: OnceLock<Pipeline>,
    pub(super) state: Mutex<State>,
    has_run: AtomicBool,
}

pub(super) enum State {
    /// No compilation is under way. One that failed is tried again by the next launch.
    Idle,
    Compiling(Arc<Event>),
    /// Its compilation has passed the time limit, and hasn't returned.
    Overdue(Error),
}

impl Pipelines {
    /// The specialisation's slot, which is empty if it is new.
    pub fn slot(&self, specialisation: Specialisation) -> Arc<Slot> {
        let mut slots = self.0.lock();
        let index = slots.iter().position(|(known, _)| *known == specialisation).unwrap_or_else(|| {
            slots.push((
                specialisation,
                Arc::new(Slot {
                    specialisation,
                    pipeline: OnceLock::new(),
                    state: State::Idle.into(),
                    has_run: false.into(),
                }),
            ));
            slots.len() - 1
        });
        slots[..=index].rotate_right(1);
        slots[0].1.clone()
    }

    /// Drops the least recently used specialisations. Only workers call it, since that may wait for the device.
    pub(super) fn trim(&self) {
        let mut slots = self.0.lock();
        let surplus = KEPT_PIPELINES.min(slots.len())..;
        let evicted: Vec<_> =
            slots.extract_if(surplus, |(_, slot)| matches!(*slot.state.lock(), State::Idle)).collect();
        drop((slots, evicted));
    }
}

impl Slot {
    /// True once. A first run may take far longer: lavapipe compiles in it, and GPUs load the code.
    pub fn is_first_run(&self) -> bool {
        !self.has_run.swap(true, Relaxed)
    }

    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.get()
    }
}
