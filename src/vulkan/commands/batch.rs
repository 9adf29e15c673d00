//! A batch that is being recorded: its dispatches, barriers, scratch memory and timestamps.
//!
//! Commands may overlap, across batches too, unless [`Batch::barrier`] stands between them. What a batch wrote is
//! visible to the host, and to later submissions, once the host has seen the timeline pass it.

use super::scratch::{Arena, Scratch};
use super::{Pools, command_buffer::CommandBuffer, quota::Quota, timestamps::Timestamps};
use crate::error::Result;
use crate::sys::memory::HostBytes;
use crate::vulkan::memory::{Buffer, Placement, Span, View};
use crate::vulkan::{BUFFER_ALIGNMENT, Pipeline};
use ash::vk::{self, CommandBufferLevel as Level};
use std::sync::{Arc, atomic::Ordering::Relaxed};

/// A recording keeps its chunks, and a program may have thousands of recordings, so their chunks start at this size.
const SMALL_CHUNK_BYTES: usize = 16 << 10;

/// The most that `vkCmdUpdateBuffer` takes.
pub(super) const UPDATE_BYTES: usize = 1 << 16;

/// Once submitted, it must be kept until it has run or the device is lost.
pub struct Batch {
    pub(super) pools: Arc<Pools>,
    /// `None` only while the batch is dropped.
    commands: Option<CommandBuffer>,
    raw: vk::CommandBuffer,
    /// By [`Placement`].
    arenas: [Arena; 3],
    /// Where the batch leaves its timestamps.
    ticks: Option<Scratch>,
    /// The pipeline that is bound, or null.
    bound: vk::Pipeline,
    /// The stages that have had work since the last barrier.
    busy: vk::PipelineStageFlags,
    /// It may write to buffers that the host has mapped.
    pub writes_to_host: bool,
}

const COMPUTE: vk::PipelineStageFlags = vk::PipelineStageFlags::COMPUTE_SHADER;
pub(super) const TRANSFER: vk::PipelineStageFlags = vk::PipelineStageFlags::TRANSFER;

impl Batch {
    pub(super) fn begin(pools: &Arc<Pools>, level: Level) -> Result<Self> {
        pools.device.ensure_intact()?;
        let mut commands = pools.command_buffer(level)?;
        if level == Level::SECONDARY {
            commands.quota.insert(Quota::default()).raise_to(1)?;
        }
        Ok(Self {
            pools: pools.clone(),
            raw: commands.raw,
            commands: Some(commands),
            arenas: Default::default(),
            ticks: None,
            bound: vk::Pipeline::null(),
            // Earlier batches may be running.
            busy: COMPUTE | TRANSFER,
            writes_to_host: pools.device.description.shares_memory || pools.device.writes_to_host.load(Relaxed),
        })
    }

    /// Records what the host needs in order to read the results, and closes the batch.
    pub(super) fn end(&mut self) -> Result<vk::CommandBuffer> {
        let bytes = self.timestamps().map_or(0, Timestamps::bytes);
        self.ticks = (bytes > 0).then(|| self.scratch(bytes)).transpose()?;
        if let Some((timestamps, ticks)) = self.timestamps().zip(self.ticks) {
            timestamps.copy_out(self.raw, self.span(ticks));
        }
        let has_scratch = |placement| !self.arenas[placement as usize].chunks.is_empty();
        if self.writes_to_host || has_scratch(Placement::Host) || has_scratch(Placement::Cached) {
            self.flush_to_host();
        }
        self.close()
    }

    pub(super) fn close(&mut self) -> Result<vk::CommandBuffer> {
        // SAFETY: the command buffer is recording.
        self.pools.device.check("vkEndCommandBuffer", unsafe { self.vk().end_command_buffer(self.raw) })?;
        Ok(self.raw)
    }

    fn vk(&self) -> &ash::Device {
        &self.pools.device.raw
    }

    /// The handles with which to record a command that works in this stage.
    pub(super) fn raw_for(&mut self, stage: vk::PipelineStageFlags) -> (&ash::Device, vk::CommandBuffer) {
        self.busy |= stage;
        (self.vk(), self.raw)
    }

    /// The same, for commands that may work in any stage and bind any pipeline.
    pub(super) fn raw_for_any_command(&mut self) -> (&ash::Device, vk::CommandBuffer) {
        self.bound = vk::Pipeline::null();
        self.raw_for(COMPUTE | TRANSFER)
    }

    /// Lets the host read through [`Buffer::readback`] what this batch and earlier ones wrote, once it has run.
    pub fn allow_readback(&mut self) {
        self.writes_to_host |= !self.pools.device.description.quirks.maps_through_its_cache;
    }

    /// Later commands start after all earlier ones have run, and see what those wrote.
    pub fn barrier(&mut self) {
        use vk::AccessFlags as Access;
        if !self.busy.is_empty() {
            let all = Access::SHADER_READ | Access::SHADER_WRITE | Access::TRANSFER_READ | Access::TRANSFER_WRITE;
            self.barrier_before(COMPUTE | TRANSFER, all);
        }
    }

    /// Has the device write its caches back, once all earlier commands have run. Later commands needn't wait for that.
    pub fn flush_to_host(&mut self) {
        // Earlier barriers of this batch didn't name the host, and this one names nothing else.
        self.busy = COMPUTE | TRANSFER;
        self.barrier_before(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE);
        self.busy = COMPUTE | TRANSFER;
    }

    fn barrier_before(&mut self, after: vk::PipelineStageFlags, accesses: vk::AccessFlags) {
        use vk::AccessFlags as Access;
        let written = |stage, access| if self.busy.contains(stage) { access } else { Access::empty() };
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(written(COMPUTE, Access::SHADER_WRITE) | written(TRANSFER, Access::TRANSFER_WRITE))
            .dst_access_mask(accesses);
        let before = std::mem::take(&mut self.busy);
        // SAFETY: the command buffer is recording, and each access belongs to one of its side's stages.
        unsafe { self.vk().cmd_pipeline_barrier(self.raw, before, after, Default::default(), &[barrier], &[], &[]) };
    }

    /// `push` is all of the pipeline's push constants, and `groups` is within the device's limits.
    pub fn dispatch(&mut self, pipeline: &Pipeline, push: &[u8], groups: [u32; 3]) {
        let is_bound = std::mem::replace(&mut self.bound, pipeline.raw) == pipeline.raw;
        self.busy |= COMPUTE;
        // SAFETY: the command buffer is recording, and the caller keeps the pipeline until the batch has run.
        unsafe {
            if !is_bound {
                self.vk().cmd_bind_pipeline(self.raw, vk::PipelineBindPoint::COMPUTE, pipeline.raw);
            }
            if !push.is_empty() {
                self.vk().cmd_push_constants(self.raw, pipeline.layout(), vk::ShaderStageFlags::COMPUTE, 0, push);
            }
            self.vk().cmd_dispatch(self.raw, groups[0], groups[1], groups[2]);
        }
    }

    /// Gives the next dispatches of this pipeline a view for each of its images, and a binding for each of its buffers.
    pub fn bind(&mut self, pipeline: &Pipeline, views: &[View], bindings: &[Span]) -> Result<()> {
        let (Some(layout), Some(commands)) = (pipeline.set_layout(), &mut self.commands) else { return Ok(()) };
        let set = self.pools.with_room(|| commands.sets.write(layout, views, bindings))?;
        commands.quota.iter_mut().try_for_each(|quota| quota.raise_to(1 + commands.sets.mappings()))?;
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the command buffer is recording, and the set lasts until the batch is dropped.
        unsafe { self.vk().cmd_bind_descriptor_sets(self.raw, point, pipeline.layout(), 0, &[set], &[]) };
        Ok(())
    }

    /// Coherent memory for the host and this batch's commands, with undefined contents. The host may read it slowly.
    pub fn scratch(&mut self, len: usize) -> Result<Scratch> {
        self.reserve(Placement::Host, len)
    }

    /// Memory that starts with `header`, for this batch's commands to write. The host reads it by [`Self::fetch`].
    pub fn results(&mut self, header: &[u8], len: usize) -> Result<Scratch> {
        let scratch = self.reserve(self.pools.results, len)?;
        self.arenas[scratch.placement as usize].store(scratch, header).map(|()| scratch)
    }

    /// The bytes of [`Self::scratch`].
    pub fn bytes(&self, scratch: Scratch) -> HostBytes<'_> {
        self.arenas[scratch.placement as usize].bytes(scratch)
    }

    /// The bytes of [`Self::results`], once the batch has run.
    pub fn fetch(&self, scratch: Scratch) -> Result<HostBytes<'_>> {
        self.arenas[scratch.placement as usize].fetch(scratch)
    }

    pub fn address(&self, scratch: Scratch) -> u64 {
        self.span(scratch).address
    }

    /// Puts whole words in the device's own memory for later commands of this batch.
    pub fn constants(&mut self, words: &[u8]) -> Result<Span> {
        let place = self.reserve(Placement::Device, words.len())?;
        let span = self.span(place);
        let (vk, raw) = self.raw_for(TRANSFER);
        for (index, part) in words.chunks(UPDATE_BYTES).enumerate() {
            // SAFETY: the range is aligned, in bounds and short enough, and the batch owns the buffer.
            unsafe { vk.cmd_update_buffer(raw, span.raw, span.offset_of(index * UPDATE_BYTES, part.len()), part) };
        }
        self.barrier();
        Ok(span)
    }

    fn reserve(&mut self, placement: Placement, len: usize) -> Result<Scratch> {
        let is_recycled = self.commands.as_ref().is_some_and(CommandBuffer::is_recycled);
        self.arenas[placement as usize].reserve(placement, len, |chunks| {
            let size = (SMALL_CHUNK_BYTES << chunks.min(7)).max(len);
            match is_recycled {
                true => self.pools.chunk(placement),
                false => Buffer::new(&self.pools.device, size, BUFFER_ALIGNMENT, placement),
            }
        })
    }

    pub fn span(&self, scratch: Scratch) -> Span {
        self.arenas[scratch.placement as usize].span(scratch)
    }

    /// Notes when all earlier commands have run. Gives an index into [`Self::times`], where the device can.
    pub fn timestamp(&mut self) -> Option<usize> {
        let commands = self.commands.as_mut().filter(|_| self.pools.device.capabilities.timestamp_bits > 0)?;
        if commands.timestamps.is_none() {
            commands.timestamps = Timestamps::new(&self.pools.device).ok();
        }
        commands.timestamps.as_mut()?.write(commands.raw)
    }

    /// The timestamps of a batch that has run, on the host's clock. There are none if the driver has lost them.
    pub fn times(&self) -> Vec<u64> {
        let copied = self.ticks.map(|ticks| self.bytes(ticks).to_vec());
        self.timestamps().map_or(Vec::new(), |timestamps| timestamps.times(copied.as_deref()))
    }

    fn timestamps(&self) -> Option<&Timestamps> {
        self.commands.as_ref()?.timestamps.as_ref()
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        if let Some(commands) = self.commands.take_if(|commands| commands.is_recycled()) {
            self.pools.keep(commands, &mut self.arenas);
        }
    }
}
