//! The waits and callbacks that are under way, for the thread that reports stalls.

use crate::event::Event;
use slab::Slab;
use std::{collections::HashSet, sync::Arc};

#[derive(Default)]
pub(super) struct Watch {
    pub waits: Slab<Wait>,
    pub callbacks: Slab<RunningCallback>,
    /// The causes that have been reported. A kernel that takes a minute at every launch is named once.
    pub reported: HashSet<String>,
    pub is_asleep: bool,
}

pub(super) struct Wait {
    pub call: &'static str,
    pub event: Arc<Event>,
    /// The tick at which it will have stalled unless something has moved. `None` once it has stalled.
    pub deadline: Option<u64>,
}

impl Wait {
    pub fn is_due(&self, now: u64) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }
}

pub(super) struct RunningCallback {
    /// The event and the status that it was called for.
    pub subject: Option<(Arc<Event>, i32)>,
    pub started: u64,
    /// It isn't waiting in an OpenCL call, so later callbacks wait for it.
    pub is_active: bool,
    pub is_reported: bool,
}

impl Watch {
    pub fn hand_over_callbacks(&mut self) {
        self.callbacks.iter_mut().for_each(|(_, callback)| callback.is_active = false);
    }

    pub fn has_work(&self) -> bool {
        self.waits.iter().any(|(_, wait)| wait.deadline.is_some())
            || self.callbacks.iter().any(|(_, callback)| callback.is_active && !callback.is_reported)
    }
}
