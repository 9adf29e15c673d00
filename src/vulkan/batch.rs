//! A command buffer with the scratch memory and timestamps of its commands. All three are recycled.
//!
//! Commands may overlap, across batches too, unless [`Batch::barrier`] stands between them. What a batch wrote is
//! visible to the host, and to later submissions, once the host has seen the timeline pass it.

use super::descriptors::Sets;
use super::device::LogicalDevice;
use super::quota::Quota;
use super::short_copy::ShortCopy;
use super::timestamps::Timestamps;
use super::{BUFFER_ALIGNMENT, Buffer, BufferBinding, Pipeline, Placement, View};
use crate::error::Result;
use crate::exit;
use crate::sys::memory::HostBytes;
use ash::vk::{self, CommandBufferLevel as Level};
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};

/// Scratch memory comes in chunks of this size, which is also the most that one request may ask for.
pub const CHUNK_BYTES: usize = 2 << 20;

/// Spare chunks of each placement beyond this many are freed.
const KEPT_CHUNKS: usize = 24;

/// A [`super::Recording`] keeps its chunks, and a program may have thousands of those, so they start at this size.
const SMALL_CHUNK_BYTES: usize = 16 << 10;

/// The most that `vkCmdUpdateBuffer` takes.
const UPDATE_BYTES: usize = 1 << 16;

/// `len` bytes to copy between two offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

/// Memory that belongs to a batch until the batch is dropped.
#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    chunk: usize,
    offset: usize,
    len: usize,
}

/// The parts of batches that have run.
pub(super) struct Pools {
    device: Arc<LogicalDevice>,
    /// Kernels and copies may write to buffers that the host has mapped.
    shares_memory: bool,
    pub short_copy: OnceLock<ShortCopy>,
    /// Command buffers that are recording, and empty.
    commands: Mutex<Vec<Commands>>,
    /// Command buffers that have yet to be reset.
    spent: Mutex<Vec<Commands>>,
    /// By [`Placement`].
    chunks: [Mutex<Vec<Buffer>>; 2],
}

impl Pools {
    pub fn new(device: &Arc<LogicalDevice>, shares_memory: bool) -> Self {
        let (short_copy, commands, spent, chunks) = Default::default();
        Self { device: device.clone(), shares_memory, short_copy, commands, spent, chunks }
    }

    /// Begins spent command buffers afresh. Just after a submission, that costs a waiting application no time.
    pub fn recycle(&self) {
        let pop = || self.spent.lock().pop();
        for mut commands in std::iter::from_fn(pop) {
            if commands.reset().is_ok() {
                self.commands.lock().push(commands);
            }
        }
    }

    /// Tries again after a failure, without the idle command buffers, whose pools and sets may be what has run out.
    fn with_room<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        attempt().or_else(|why| {
            let idle = [&self.spent, &self.commands].map(|list| std::mem::take(&mut *list.lock()));
            let were_any = idle.iter().any(|list| !list.is_empty());
            drop(idle);
            if were_any { attempt() } else { Err(why) }
        })
    }
}

/// A command buffer with a pool of its own, so that any thread can record it.
struct Commands {
    device: Arc<LogicalDevice>,
    pool: vk::CommandPool,
    raw: vk::CommandBuffer,
    level: Level,
    timestamps: Option<Timestamps>,
    sets: Sets,
    /// Present for a [`super::Recording`].
    quota: Option<Quota>,
}

impl Commands {
    fn new(device: &Arc<LogicalDevice>, level: Level) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.abilities.queue_family);
        // SAFETY: the device has queues of this family.
        let pool = device.check("vkCreateCommandPool", unsafe { device.raw.create_command_pool(&info, None) })?;
        let (raw, sets) = (Default::default(), Sets::new(device));
        let mut commands = Self { device: device.clone(), pool, raw, level, timestamps: None, sets, quota: None };
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).level(level).command_buffer_count(1);
        // SAFETY: nobody else has the pool.
        let buffers = unsafe { device.raw.allocate_command_buffers(&info) };
        commands.raw = device.check("vkAllocateCommandBuffers", buffers)?[0];
        commands.begin()?;
        Ok(commands)
    }

    fn begin(&mut self) -> Result<()> {
        let (info, nothing) = (vk::CommandBufferBeginInfo::default(), Default::default());
        let info = match self.level {
            Level::PRIMARY => info.flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT),
            _ => info.flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE).inheritance_info(&nothing),
        };
        // SAFETY: the command buffer is new or reset, and ours alone.
        self.device.check("vkBeginCommandBuffer", unsafe { self.device.raw.begin_command_buffer(self.raw, &info) })
    }

    fn reset(&mut self) -> Result<()> {
        if let Some(timestamps) = &mut self.timestamps {
            timestamps.reset();
        }
        self.sets.reset()?;
        // SAFETY: the commands aren't running, and nobody else has the pool.
        let result = unsafe { self.device.raw.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty()) };
        self.device.check("vkResetCommandPool", result)?;
        self.begin()
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        // SAFETY: the commands aren't running, and nobody else has the pool.
        exit::destroy(|| unsafe { self.device.raw.destroy_command_pool(self.pool, None) });
    }
}

/// Chunks that are handed out front to back.
#[derive(Default)]
struct Arena {
    chunks: SmallVec<[Buffer; 1]>,
    used: usize,
}

/// Once submitted, it must be kept until it has run or the device is lost.
pub struct Batch {
    pools: Arc<Pools>,
    /// `None` only while the batch is dropped.
    commands: Option<Commands>,
    raw: vk::CommandBuffer,
    /// By [`Placement`].
    arenas: [Arena; 2],
    /// Where the batch leaves its timestamps.
    ticks: Option<Scratch>,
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
        let device = &pools.device;
        device.ensure_intact()?;
        let spare = if level == Level::PRIMARY { pools.commands.lock().pop() } else { None };
        let mut commands = spare.map_or_else(|| pools.with_room(|| Commands::new(device, level)), Ok)?;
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
            writes_to_host: pools.shares_memory,
        })
    }

    pub(super) fn pools(&self) -> &Arc<Pools> {
        &self.pools
    }

    pub(super) fn end(&mut self) -> Result<vk::CommandBuffer> {
        let bytes = self.timestamps().map_or(0, Timestamps::bytes);
        self.ticks = (bytes > 0).then(|| self.scratch(bytes)).transpose()?;
        if let Some((timestamps, ticks)) = self.timestamps().zip(self.ticks) {
            timestamps.copy_out(self.raw, self.span(ticks));
        }
        if self.writes_to_host || !self.arenas[Placement::Host as usize].chunks.is_empty() {
            // Earlier barriers of this batch didn't name the host.
            self.busy = COMPUTE | TRANSFER;
            self.barrier_before(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE);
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

    /// For a command that works in this stage.
    pub(super) fn recording(&mut self, stage: vk::PipelineStageFlags) -> (&ash::Device, vk::CommandBuffer) {
        self.busy |= stage;
        (self.vk(), self.raw)
    }

    /// For commands that may work in any stage and bind any pipeline.
    pub(super) fn recording_anything(&mut self) -> (&ash::Device, vk::CommandBuffer) {
        self.bound = vk::Pipeline::null();
        self.recording(COMPUTE | TRANSFER)
    }

    fn is_recycled(&self) -> bool {
        self.commands.as_ref().is_some_and(|commands| commands.level == Level::PRIMARY)
    }

    /// Lets the host read through a [`Buffer::readback`] what this batch and earlier ones wrote, once it has run.
    pub fn allow_readback(&mut self) {
        self.writes_to_host |= !self.pools.device.abilities.maps_through_its_cache;
    }

    /// Later commands start after all earlier ones have run, and see what those wrote.
    pub fn barrier(&mut self) {
        use vk::AccessFlags as Access;
        if !self.busy.is_empty() {
            let all = Access::SHADER_READ | Access::SHADER_WRITE | Access::TRANSFER_READ | Access::TRANSFER_WRITE;
            self.barrier_before(COMPUTE | TRANSFER, all);
        }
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

    /// For the next dispatches of this pipeline: a view for each of its kernel's images, and a binding for each binding.
    pub fn bind(&mut self, pipeline: &Pipeline, views: &[View], bindings: &[BufferBinding]) -> Result<()> {
        let (Some(layout), Some(commands)) = (pipeline.set_layout(), &mut self.commands) else { return Ok(()) };
        let set = self.pools.with_room(|| commands.sets.write(layout, views, bindings))?;
        commands.quota.iter_mut().try_for_each(|quota| quota.raise_to(1 + commands.sets.mappings()))?;
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the command buffer is recording, and the set lasts until the batch is dropped.
        unsafe { self.vk().cmd_bind_descriptor_sets(self.raw, point, pipeline.layout(), 0, &[set], &[]) };
        Ok(())
    }

    /// Repeats `pattern`, whose length is a power of two that divides `len`.
    pub fn fill(&mut self, buffer: &Buffer, offset: usize, len: usize, pattern: &[u8]) -> Result<()> {
        let start = Span::of(buffer).offset_of(offset, len);
        let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        if start.is_multiple_of(4) && len.is_multiple_of(4) && pattern.chunks(4).all(|part| word.starts_with(part)) {
            self.busy |= TRANSFER;
            // SAFETY: the range is aligned and in bounds, and the caller keeps the buffer until the batch has run.
            unsafe { self.vk().cmd_fill_buffer(self.raw, buffer.raw, start, len as u64, u32::from_ne_bytes(word)) };
            return Ok(());
        }
        // Vulkan fills only with words, so write a seed and keep doubling it.
        let mut filled = len.min(UPDATE_BYTES);
        let seed = self.scratch(filled)?;
        self.bytes(seed).write(&pattern.repeat(filled / pattern.len()));
        self.upload(seed, buffer, [Region { from: 0, to: offset, len: filled }]);
        while filled < len {
            self.barrier();
            self.copy(buffer, buffer, [Region { from: offset, to: offset + filled, len: filled.min(len - filled) }]);
            filled *= 2;
        }
        Ok(())
    }

    /// Memory that both the host and this batch's commands can use, with undefined contents.
    pub fn scratch(&mut self, len: usize) -> Result<Scratch> {
        self.reserve(Placement::Host, len)
    }

    pub fn bytes(&self, scratch: Scratch) -> HostBytes<'_> {
        self.chunk(scratch).host().expect("host scratch is mapped").part(scratch.offset, scratch.len)
    }

    pub fn address(&self, scratch: Scratch) -> u64 {
        self.chunk(scratch).address() + scratch.offset as u64
    }

    /// Puts whole words in the device's own memory for later commands of this batch, and gives their address.
    pub fn constants(&mut self, words: &[u8]) -> Result<u64> {
        let place = self.reserve(Placement::Device, words.len())?;
        let chunk = &self.arenas[Placement::Device as usize].chunks[place.chunk];
        for (index, part) in words.chunks(UPDATE_BYTES).enumerate() {
            let offset = Span::of(chunk).offset_of(place.offset + index * UPDATE_BYTES, part.len());
            // SAFETY: the range is aligned, in bounds and short enough, and the batch owns the buffer.
            unsafe { self.vk().cmd_update_buffer(self.raw, chunk.raw, offset, part) };
        }
        let address = chunk.address() + place.offset as u64;
        self.busy |= TRANSFER;
        self.barrier();
        Ok(address)
    }

    fn reserve(&mut self, placement: Placement, len: usize) -> Result<Scratch> {
        crate::error::ensure!(len <= CHUNK_BYTES, CL_OUT_OF_RESOURCES, "a command needs {len} bytes of scratch memory");
        let (is_recycled, arena) = (self.is_recycled(), &mut self.arenas[placement as usize]);
        if arena.chunks.last().is_none_or(|chunk| arena.used + len > chunk.size()) {
            let (spare, size) = match is_recycled {
                true => (self.pools.chunks[placement as usize].lock().pop(), CHUNK_BYTES),
                false => (None, (SMALL_CHUNK_BYTES << arena.chunks.len().min(7)).max(len)),
            };
            let fresh = || Buffer::new(&self.pools.device, size, BUFFER_ALIGNMENT, placement);
            arena.chunks.push(spare.map_or_else(fresh, Ok)?);
            arena.used = 0;
        }
        let scratch = Scratch { chunk: arena.chunks.len() - 1, offset: arena.used, len };
        arena.used += len.next_multiple_of(BUFFER_ALIGNMENT);
        Ok(scratch)
    }

    fn chunk(&self, scratch: Scratch) -> &Buffer {
        &self.arenas[Placement::Host as usize].chunks[scratch.chunk]
    }

    pub(super) fn span(&self, scratch: Scratch) -> Span {
        let chunk = self.chunk(scratch);
        Span { raw: chunk.raw, start: chunk.offset + scratch.offset, len: scratch.len, address: self.address(scratch) }
    }

    /// Notes when all earlier commands have run. Gives an index into [`Self::times`], where the device can.
    pub fn timestamp(&mut self) -> Option<usize> {
        let commands = self.commands.as_mut().filter(|commands| commands.device.abilities.timestamp_bits > 0)?;
        if commands.timestamps.is_none() {
            commands.timestamps = Timestamps::new(&commands.device).ok();
        }
        commands.timestamps.as_mut()?.write(commands.raw)
    }

    /// The timestamps of a batch that has run, on the host's clock.
    pub fn times(&self) -> Vec<u64> {
        let copied = self.timestamps().zip(self.ticks);
        copied.map_or(Vec::new(), |(timestamps, ticks)| timestamps.convert(&self.bytes(ticks).to_vec()))
    }

    fn timestamps(&self) -> Option<&Timestamps> {
        self.commands.as_ref()?.timestamps.as_ref()
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        if !self.is_recycled() {
            return;
        }
        self.pools.spent.lock().extend(self.commands.take());
        for (arena, spares) in self.arenas.iter_mut().zip(&self.pools.chunks) {
            if !arena.chunks.is_empty() {
                let mut spares = spares.lock();
                let room = KEPT_CHUNKS - spares.len();
                spares.extend(arena.chunks.drain(..).take(room));
            }
        }
    }
}

/// The part of a `VkBuffer` that a copy may touch.
#[derive(Clone, Copy)]
pub struct Span {
    pub(super) raw: vk::Buffer,
    start: usize,
    len: usize,
    address: u64,
}

impl Span {
    pub(super) fn of(buffer: &Buffer) -> Self {
        Self { raw: buffer.raw, start: buffer.offset, len: buffer.size(), address: buffer.address() }
    }

    pub(super) fn address_of(self, offset: usize, len: usize) -> u64 {
        self.address + self.offset_of(offset, len) - self.start as u64
    }

    pub(super) fn offset_of(self, offset: usize, len: usize) -> u64 {
        assert!(len > 0 && offset + len <= self.len, "{len} bytes at {offset} don't fit a buffer of {}", self.len);
        (self.start + offset) as u64
    }
}
