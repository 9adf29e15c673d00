//! Bounds the Vulkan objects that all recordings keep.
//!
//! A driver may give each command pool and descriptor pool a mapping. Linux allows a process 65,530 of those by
//! default, and the host needs some for every thread and every large allocation.

use crate::error::{Result, ensure};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_OBJECTS: usize = 1 << 14;

static OBJECTS: AtomicUsize = AtomicUsize::new(0);

/// One recording's part of the process's quota.
#[derive(Default)]
pub(super) struct Quota(usize);

impl Quota {
    pub fn raise_to(&mut self, objects: usize) -> Result<()> {
        let more = objects.saturating_sub(self.0);
        let add = |all: usize| Some(all + more).filter(|&all| all <= MOST_OBJECTS);
        let has_room = OBJECTS.fetch_update(Relaxed, Relaxed, add).is_ok();
        ensure!(has_room, CL_OUT_OF_RESOURCES, "recordings may keep {MOST_OBJECTS} Vulkan objects in all");
        self.0 += more;
        Ok(())
    }
}

impl Drop for Quota {
    fn drop(&mut self) {
        OBJECTS.fetch_sub(self.0, Relaxed);
    }
}
