//! A kernel's variants, each with a slot for its pipeline. A launch chooses one, and a compilation fills its slot.

use crate::error::Error;
use crate::event::Event;
use crate::vulkan::{Pipeline, Variant};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};

/// A program that sweeps over group sizes mustn't fill memory with pipelines.
const KEPT_VARIANTS: usize = 256;

/// The variants that a kernel has been launched with, the most recently used first.
#[derive(Default)]
pub struct Variants(Mutex<Vec<(Variant, Arc<Slot>)>>);

/// The place of one variant's pipeline. Commands hold it, so the pipeline lasts until they have run.
pub struct Slot {
    pub(super) variant: Variant,
    pub(super) pipeline: OnceLock<Pipeline>,
    pub(super) state: Mutex<State>,
}

pub(super) enum State {
    /// No compilation is under way. One that failed is tried again by the next launch.
    Idle,
    Compiling(Arc<Event>),
    /// Its compilation has passed the time limit, and hasn't returned.
    Overdue(Error),
}

impl Variants {
    /// The variant's slot, which is empty if it is new.
    pub fn slot(&self, variant: Variant) -> Arc<Slot> {
        let mut slots = self.0.lock();
        let index = slots.iter().position(|(known, _)| *known == variant).unwrap_or_else(|| {
            slots.push((variant, Arc::new(Slot { variant, pipeline: OnceLock::new(), state: State::Idle.into() })));
            slots.len() - 1
        });
        slots[..=index].rotate_right(1);
        slots[0].1.clone()
    }

    /// Drops the least recently used variants. Only workers call it, since that may wait for the device.
    pub(super) fn trim(&self) {
        let mut slots = self.0.lock();
        let surplus = KEPT_VARIANTS.min(slots.len())..;
        let evicted: Vec<_> =
            slots.extract_if(surplus, |(_, slot)| matches!(*slot.state.lock(), State::Idle)).collect();
        drop((slots, evicted));
    }
}

impl Slot {
    pub fn pipeline(&self) -> Option<&Pipeline> {
        self.pipeline.get()
    }
}
