//! What a command does on the device. Work holds all that it uses, and is recorded only when it is submitted.

use super::Job;
use crate::error::Result;
use crate::event::{BATCH_WEIGHT, Portion};
use crate::runtime::Memory;
use crate::runtime::command::buffer::replay::Replay;
use crate::runtime::command::launch::{Launch, slices};
use crate::runtime::command::transfer::Transfer;
use crate::runtime::storage::shape::Shape;
use crate::runtime::storage::staging;
use crate::sys::clock;
use crate::vulkan::{Batch, Gpu, Resource};
use smallvec::SmallVec;
use std::sync::Arc;

/// Bytes that the device copies or fills in about the time of the smallest launch.
const BYTES_PER_WEIGHT: usize = 1 << 20;

/// Offsets count from the start of an object's storage, which a sub-buffer shares with its parent.
#[expect(clippy::large_enum_variant, reason = "most work is launches, and a box would cost each an allocation")]
pub enum Work {
    Launch(Launch),
    Replay(Replay),
    Transfer(Transfer),
    Copy { from: Arc<Memory>, to: Arc<Memory>, shape: Shape },
    Fill { memory: Arc<Memory>, offset: usize, len: usize, pattern: SmallVec<[u8; 16]> },
    FillTexels { memory: Arc<Memory>, shape: Shape, texel: SmallVec<[u8; 16]> },
}

impl Work {
    pub fn into_job(self) -> Job {
        Job::Device { weight: self.weight(), ends_on_host: self.ends_on_host(), work: self }
    }

    /// Its share of a batch, as far as its size tells.
    pub fn weight(&self) -> u32 {
        let extra = match self {
            Self::Launch(launch) => launch.weight(),
            // Each of its portions has a weight.
            Self::Replay(_) => 0,
            Self::Transfer(transfer) => transfer.weight(),
            Self::Copy { shape, .. } | Self::FillTexels { shape, .. } => shape.bytes() / BYTES_PER_WEIGHT,
            Self::Fill { len, .. } => len / BYTES_PER_WEIGHT,
        };
        1 + extra.min(BATCH_WEIGHT as usize) as u32
    }

    /// Whether [`Self::finish`] does anything that later commands must wait for.
    pub fn ends_on_host(&self) -> bool {
        match self {
            Self::Launch(launch) => launch.ends_on_host(),
            Self::Replay(replay) => replay.ends_on_host(),
            Self::Transfer(transfer) => transfer.is_read(),
            Self::Copy { .. } | Self::Fill { .. } | Self::FillTexels { .. } => false,
        }
    }

    /// The same work, as it was before it ran. It must be of a kind that a command buffer can have.
    pub fn again(&self) -> Self {
        match self {
            Self::Launch(launch) => Self::Launch(launch.again()),
            Self::Replay(_) | Self::Transfer(_) => panic!("a command buffer has no such command"),
            Self::Copy { from, to, shape } => Self::Copy { from: from.clone(), to: to.clone(), shape: *shape },
            Self::Fill { memory, offset, len, pattern } => {
                Self::Fill { memory: memory.clone(), offset: *offset, len: *len, pattern: pattern.clone() }
            }
            Self::FillTexels { memory, shape, texel } => {
                Self::FillTexels { memory: memory.clone(), shape: *shape, texel: texel.clone() }
            }
        }
    }

    /// The names of the kernels that it runs.
    pub fn kernels(&self) -> SmallVec<[&str; 1]> {
        match self {
            Self::Launch(launch) => [launch.name()].into(),
            Self::Replay(replay) => replay.kernels().collect(),
            _ => SmallVec::new(),
        }
    }

    /// The nanoseconds that it should take on a device whose batches are full at `budget`, where that is known.
    pub fn expected_time(&self, budget: u64) -> Option<u64> {
        match self {
            Self::Launch(launch) => launch.expected_time(),
            _ => Some((budget / u64::from(BATCH_WEIGHT)).saturating_mul(self.weight().into())),
        }
    }

    pub fn forget_time(&self) {
        if let Self::Launch(launch) = self {
            launch.forget_time();
        }
    }

    /// Chooses the part that is recorded next. `None` is all of it.
    pub fn portion(&mut self) -> Option<Portion> {
        match self {
            Self::Launch(launch) => launch.portion(),
            Self::Replay(replay) => Some(replay.portion()),
            _ => None,
        }
    }

    /// Learns from a portion that has run: from its own `times`, from `all` the timestamps of its batch, or from the
    /// nanoseconds of that. Gives the times of all its portions so far.
    pub fn note_time(&mut self, times: Option<(u64, u64)>, all: &[u64], batch_ns: u64) -> Option<(u64, u64)> {
        match self {
            Self::Launch(launch) => launch.note_time(times, batch_ns),
            Self::Replay(replay) => replay.note_time(times, all, batch_ns),
            _ => times,
        }
    }

    /// Runs each portion and waits for it. The outer error is the device's, and the inner one a kernel's.
    pub fn run_alone(mut self, gpu: &Gpu) -> Result<Result<()>> {
        loop {
            let (is_last, began) = (self.portion().is_none_or(|portion| portion.is_last), clock::now());
            let (batch, ()) = gpu.run(|batch| self.record(batch)).map_err(|why| match gpu.is_lost() {
                true => slices::explain_loss(&gpu.description, &why, self.kernels().into_iter()),
                false => why,
            })?;
            self.note_time(None, &batch.times(), clock::now() - began);
            let outcome = self.finish(&batch);
            if is_last || outcome.is_err() {
                return Ok(outcome);
            }
        }
    }

    /// Otherwise only the host works, after the whole batch.
    pub fn has_commands(&self) -> bool {
        !matches!(self, Self::Transfer(transfer) if transfer.peephole().is_some())
    }

    pub fn record(&mut self, batch: &mut Batch) -> Result<()> {
        match self {
            Self::Launch(launch) => launch.record(batch),
            Self::Replay(replay) => replay.record(batch),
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
    pub fn finish(&mut self, batch: &Batch) -> Result<()> {
        match self {
            Self::Launch(launch) => launch.finish(batch)?,
            Self::Replay(replay) => replay.finish(batch)?,
            Self::Transfer(transfer) => transfer.finish(batch),
            Self::Copy { .. } | Self::Fill { .. } | Self::FillTexels { .. } => {}
        }
        Ok(())
    }
}
