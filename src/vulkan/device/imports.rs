//! The application's imported pages, on a device that a submission loses if any of them are gone.
//!
//! Many programs free a host pointer before they release its buffer. So before each submission the pages of every
//! import are checked, and the Vulkan memory of those that are gone is freed.

use super::LogicalDevice;
use crate::error::{Result, ensure};
use crate::{exit, sys::memory::HostBytes};
use ash::vk;
use parking_lot::Mutex;
use slab::Slab;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Imports(Mutex<Slab<Entry>>);

struct Entry {
    host: HostBytes<'static>,
    /// `None` once it has been freed.
    memory: Option<vk::DeviceMemory>,
}

/// Owns imported memory, which it frees when it is dropped or the pages are gone.
pub struct WatchedImport {
    device: Arc<LogicalDevice>,
    key: usize,
}

impl Entry {
    fn free(&mut self, device: &LogicalDevice) {
        if let Some(memory) = self.memory.take() {
            // SAFETY: no command uses it, since its buffer is being dropped, or the application has freed its pages.
            exit::destroy(|| unsafe { device.raw.free_memory(memory, None) });
        }
    }

    fn free_if_gone(&mut self, device: &LogicalDevice) {
        if self.memory.is_some() && self.host.seems_freed() {
            let start = self.host.start();
            tracing::info!(target: "vulcl::memory", "the host pointer {start:?} was freed before its buffer");
            self.free(device);
        }
    }
}

impl LogicalDevice {
    /// To be called just before a submission.
    pub fn free_stale_imports(&self) {
        if self.description.quirks.pins_imports_late {
            self.imports.0.lock().iter_mut().for_each(|(_, entry)| entry.free_if_gone(self));
        }
    }
}

impl WatchedImport {
    pub fn new(device: &Arc<LogicalDevice>, memory: vk::DeviceMemory, host: HostBytes<'static>) -> Self {
        Self { device: device.clone(), key: device.imports.0.lock().insert(Entry { host, memory: Some(memory) }) }
    }

    /// Fails once the pages are gone.
    pub fn ensure_pages(&self) -> Result<()> {
        let entry = &mut self.device.imports.0.lock()[self.key];
        entry.free_if_gone(&self.device);
        ensure!(
            entry.memory.is_some(),
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            "the buffer's host pointer {:?} has been freed or made read-only",
            entry.host.start()
        );
        Ok(())
    }
}

impl Drop for WatchedImport {
    fn drop(&mut self) {
        // The lock is held meanwhile, so that no submission finds the memory allocated but not watched.
        let mut imports = self.device.imports.0.lock();
        imports.remove(self.key).free(&self.device);
    }
}
