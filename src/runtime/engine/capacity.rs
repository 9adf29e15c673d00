//! Counts the application's buffers against a device's memory.
//!
//! Some Vulkan drivers overcommit. Without this count an allocation would succeed, and the process be killed later.

use super::clock_holder::ClockHolder;
use crate::error::{Result, bail};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Capacity {
    total: u64,
    reserved: AtomicU64,
    clock_holder: Option<Arc<ClockHolder>>,
}

impl Capacity {
    pub fn new(total: u64, clock_holder: Option<Arc<ClockHolder>>) -> Self {
        Self { total, reserved: 0.into(), clock_holder }
    }

    pub fn reserve(&self, bytes: usize) -> Result<()> {
        let add = |reserved: u64| Some(reserved + bytes as u64).filter(|&sum| sum <= self.total);
        let Err(held) = self.reserved.fetch_update(Relaxed, Relaxed, add) else {
            self.announce();
            return Ok(());
        };
        let why = format!("buffers hold {held} of the device's {}", self.total);
        bail!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "a buffer of {bytes} bytes doesn't fit: {why}")
    }

    pub fn unreserve(&self, bytes: usize) {
        self.reserved.fetch_sub(bytes as u64, Relaxed);
        self.announce();
    }

    fn announce(&self) {
        self.clock_holder.iter().for_each(|holder| holder.note_free(self.total - self.reserved.load(Relaxed)));
    }
}
