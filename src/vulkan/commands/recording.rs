//! Commands that are recorded once, into a secondary command buffer, and that any number of batches then run.

use super::{Batch, Pools};
use crate::error::Result;
use ash::vk;
use std::sync::Arc;

/// It owns the scratch memory and the descriptor sets of its commands. Batches that run it may be in flight together,
/// so its commands only read that memory, or write the same bytes each time.
pub struct Recording {
    raw: vk::CommandBuffer,
    _owner: Batch,
}

impl Recording {
    pub(in crate::vulkan) fn new(pools: &Arc<Pools>, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<Self> {
        let mut batch = Batch::begin(pools, vk::CommandBufferLevel::SECONDARY)?;
        record(&mut batch)?;
        Ok(Self { raw: batch.close()?, _owner: batch })
    }
}

impl Batch {
    /// Runs the recording's commands at this point. The caller keeps it until the batch has run.
    pub fn replay(&mut self, recording: &Recording) {
        let (vk, raw) = self.raw_for_any_command();
        // SAFETY: the recording is complete, of the same queue family, and made for simultaneous use.
        unsafe { vk.cmd_execute_commands(raw, &[recording.raw]) };
    }
}
