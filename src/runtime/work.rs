//! What a command does on the device. Work holds all that it uses, and is recorded only when it is submitted.

use super::engine::Job;
use super::launch::Launch;
use super::shape::Shape;
use super::transfer::Transfer;
use super::{Memory, staging};
use crate::error::Result;
use crate::event::BATCH_WEIGHT;
use crate::vulkan::{Batch, Resource};
use smallvec::SmallVec;
use std::sync::Arc;

/// Bytes that the device copies or fills in about the time of the smallest launch.
const BYTES_PER_WEIGHT: usize = 1 << 20;

/// Offsets count from the start of an object's storage, which a sub-buffer shares with its parent.
#[expect(clippy::large_enum_variant, reason = "most work is launches, and a box would cost each an allocation")]
pub enum Work {
    Launch(Launch),
    Transfer(Transfer),
    Copy { from: Arc<Memory>, to: Arc<Memory>, shape: Shape },
    Fill { memory: Arc<Memory>, offset: usize, len: usize, pattern: SmallVec<[u8; 16]> },
    FillTexels { memory: Arc<Memory>, shape: Shape, texel: SmallVec<[u8; 16]> },
}

impl Work {
    pub fn into_job(self) -> Job {
        let (extra, ends_on_host) = match &self {
            Self::Launch(launch) => (launch.weight(), launch.ends_on_host()),
            Self::Transfer(transfer) => (transfer.weight(), transfer.is_read()),
            Self::Copy { shape, .. } | Self::FillTexels { shape, .. } => (shape.bytes() / BYTES_PER_WEIGHT, false),
            Self::Fill { len, .. } => (len / BYTES_PER_WEIGHT, false),
        };
        Job::Device { work: self, weight: 1 + extra.min(BATCH_WEIGHT as usize) as u32, ends_on_host }
    }

    pub fn launch(&mut self) -> Option<&mut Launch> {
        if let Self::Launch(launch) = self { Some(launch) } else { None }
    }

    pub fn record(&mut self, batch: &mut Batch) -> Result<()> {
        match self {
            Self::Launch(launch) => launch.record(batch),
            Self::Transfer(transfer) => transfer.record(batch),
            Self::Copy { from, to, shape } => {
                match (from.home().resource(), to.home().resource()) {
                    (Resource::Image(from), Resource::Image(to)) => {
                        batch.copy_texels((from, shape.from.offset), (to, shape.to.offset), shape.extent);
                    }
                    (from, to) => batch.copy(from, to, shape.regions()),
                }
                Ok(())
            }
            Self::FillTexels { memory, shape, texel } => {
                staging::record_fill(batch, memory.home().resource(), *shape, texel)
            }
            Self::Fill { memory, offset, len, pattern } => batch.fill(memory.home().buffer(), *offset, *len, pattern),
        }
    }

    /// The host's part, once the batch has run. An error fails this command alone.
    pub fn finish(&self, batch: &Batch) -> Result<()> {
        match self {
            Self::Launch(launch) => launch.finish(batch)?,
            Self::Transfer(transfer) => transfer.finish(batch),
            Self::Copy { .. } | Self::Fill { .. } | Self::FillTexels { .. } => {}
        }
        Ok(())
    }
}
