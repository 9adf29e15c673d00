//! The command buffers and scratch memory of batches that have run, kept for later batches.

use super::command_buffer::CommandBuffer;
use super::scratch::{Arena, CHUNK_BYTES};
use crate::error::Result;
use crate::vulkan::memory::{Buffer, Placement};
use crate::vulkan::{BUFFER_ALIGNMENT, device::LogicalDevice, pipeline::ShortCopy};
use ash::vk::CommandBufferLevel as Level;
use parking_lot::Mutex;
use std::sync::Arc;

/// Spare chunks of each placement beyond this many are freed.
const KEPT_CHUNKS: usize = 24;

pub struct Pools {
    pub(super) device: Arc<LogicalDevice>,
    pub(super) short_copy: Option<ShortCopy>,
    /// Where scratch memory for results lies.
    pub(super) results: Placement,
    /// Command buffers that have been begun, and are empty.
    ready: Mutex<Vec<CommandBuffer>>,
    /// Command buffers that have yet to be reset.
    spent: Mutex<Vec<CommandBuffer>>,
    /// By [`Placement`], which is `Device`, `Host` or `Cached`.
    chunks: [Mutex<Vec<Buffer>>; 3],
}

impl Pools {
    pub fn new(device: &Arc<LogicalDevice>, short_copy: Option<ShortCopy>) -> Self {
        let (ready, spent, chunks) = Default::default();
        Self { device: device.clone(), short_copy, results: Placement::for_results(device), ready, spent, chunks }
    }

    /// An empty command buffer that has been begun. Only primary ones are recycled.
    pub(super) fn command_buffer(&self, level: Level) -> Result<CommandBuffer> {
        let spare = if level == Level::PRIMARY { self.ready.lock().pop() } else { None };
        spare.map_or_else(|| self.with_room(|| CommandBuffer::new(&self.device, level)), Ok)
    }

    pub(super) fn chunk(&self, placement: Placement) -> Result<Buffer> {
        let spare = self.chunks[placement as usize].lock().pop();
        spare.map_or_else(|| Buffer::new(&self.device, CHUNK_BYTES, BUFFER_ALIGNMENT, placement), Ok)
    }

    /// Takes back the parts of a batch that isn't running.
    pub(super) fn keep(&self, commands: CommandBuffer, arenas: &mut [Arena; 3]) {
        self.spent.lock().push(commands);
        for (arena, spares) in arenas.iter_mut().zip(&self.chunks).filter(|(arena, _)| !arena.chunks.is_empty()) {
            let mut spares = spares.lock();
            let room = KEPT_CHUNKS - spares.len();
            spares.extend(arena.chunks.drain(..).take(room));
        }
    }

    /// Resets the spent command buffers. It is called just after a submission, when it delays no waiting application.
    pub(super) fn recycle(&self) {
        let pop = || self.spent.lock().pop();
        for mut commands in std::iter::from_fn(pop) {
            if commands.reset().is_ok() {
                self.ready.lock().push(commands);
            }
        }
    }

    /// After a failure, frees the idle command buffers and tries again, since they may hold what has run out.
    pub(super) fn with_room<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        attempt().or_else(|why| {
            let idle = [&self.spent, &self.ready].map(|list| std::mem::take(&mut *list.lock()));
            let were_any = idle.iter().any(|list| !list.is_empty());
            drop(idle);
            if were_any { attempt() } else { Err(why) }
        })
    }
}
