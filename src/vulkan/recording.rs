//! Commands that are recorded once, into a secondary command buffer, and that any number of batches then run.

use super::{Batch, Gpu};
use crate::error::Result;
use ash::vk;

/// It owns the scratch memory and the descriptor sets of its commands. Batches that run it may be in flight together,
/// so its commands only read that memory, or write the same bytes each time.
pub struct Recording {
    raw: vk::CommandBuffer,
    _owner: Batch,
}

impl Recording {
    /// The caller keeps what the commands name for as long as the recording.
    pub fn new(gpu: &Gpu, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<Self> {
        let mut batch = Batch::begin(&gpu.pools, vk::CommandBufferLevel::SECONDARY)?;
        record(&mut batch)?;
        Ok(Self { raw: batch.close()?, _owner: batch })
    }
}

impl Batch {
    /// As if the recording's commands were recorded here. The caller keeps it until the batch has run.
    pub fn replay(&mut self, recording: &Recording) {
        let (vk, raw) = self.recording_anything();
        // SAFETY: the recording is complete, of the same queue family, and made for simultaneous use.
        unsafe { vk.cmd_execute_commands(raw, &[recording.raw]) };
    }
}
