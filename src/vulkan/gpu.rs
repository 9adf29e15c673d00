//! An open device: where buffers, batches and queues come from.

use super::batch::{Batch, CHUNK_BYTES, Pools, Region};
use super::descriptors::Samplers;
use super::device::LogicalDevice;
use super::short_copy::ShortCopy;
use super::uploads::Uploads;
use super::view::SpentViews;
use super::{Adapter, BUFFER_ALIGNMENT, Buffer, Description, Placement, Queue, Resource};
use super::{Geometry, Image, PipelineStore, Recording, Shader, View};
use crate::error::Result;
use crate::sys::memory::HostBytes;
use std::sync::Arc;
use vulcl_interface::ImageUse;

pub struct Gpu {
    pub description: Description,
    pub(super) device: Arc<LogicalDevice>,
    pub(super) samplers: Arc<Samplers>,
    queues: Vec<Queue>,
    /// Declared after `queues`, which wait for their batches when they are dropped.
    pub(super) uploads: Uploads,
    pub(super) spent_views: Arc<SpentViews>,
    pub(super) pools: Arc<Pools>,
}

impl Gpu {
    pub(super) fn new(adapter: &Adapter) -> Result<Self> {
        let device = Arc::new(LogicalDevice::new(adapter)?);
        let queues = (0..device.queue_count).map(|index| Queue::new(&device, index)).collect::<Result<_>>()?;
        let samplers = Arc::new(Samplers::new(&device)?);
        let pools = Arc::new(Pools::new(&device, adapter.description.shares_memory));
        let description = adapter.description.clone();
        let spent_views = Arc::new(SpentViews::new(&device, description.pipelines_wait_for_batches));
        let gpu = Self { description, samplers, queues, uploads: Uploads::default(), spent_views, pools, device };
        // On shared memory the host does short reads and writes itself.
        if !gpu.description.shares_memory && !gpu.description.target.emulated.addresses {
            _ = gpu.pools.short_copy.set(ShortCopy::new(&gpu)?);
        }
        Ok(gpu)
    }

    pub fn is_lost(&self) -> bool {
        self.device.is_lost()
    }

    /// Fails once the device is lost.
    pub fn ensure_alive(&self) -> Result<()> {
        self.device.ensure_alive()
    }

    /// Gives back the memory that is kept for buffers to come.
    pub fn free_spares(&self) {
        self.retire_uploads();
        self.device.free_spares();
    }

    /// The queue for the event graph's batches.
    pub fn queue(&self) -> &Queue {
        &self.queues[0]
    }

    /// The queue for all other batches. It is the same one where the device has no second.
    pub(super) fn transfer_queue(&self) -> &Queue {
        &self.queues[self.queues.len() - 1]
    }

    /// Starts one of the event graph's batches, which the caller keeps until the timeline has reached the value given.
    pub fn submit(&self, batch: &mut Batch) -> Result<u64> {
        self.queue().submit(batch, self.flush_uploads()?)
    }

    /// An empty batch, ready to record into.
    pub fn batch(&self) -> Result<Batch> {
        Batch::begin(&self.pools, ash::vk::CommandBufferLevel::PRIMARY)
    }

    /// Records a batch, runs it and waits for it, which may mean for any other work. Only slow host steps do this.
    pub fn run<T>(&self, record: impl FnOnce(&mut Batch) -> Result<T>) -> Result<(Batch, T)> {
        let (running, recorded) = self.start(record)?;
        Ok((running.wait()?, recorded))
    }

    /// Records a batch and submits it, beside the event graph's work where the device has a second queue.
    pub fn start<T>(&self, record: impl FnOnce(&mut Batch) -> Result<T>) -> Result<(Running<'_>, T)> {
        let mut batch = self.batch()?;
        let recorded = record(&mut batch)?;
        let queue = self.transfer_queue();
        let value = queue.submit(&mut batch, self.flush_uploads()?)?;
        Ok((Running { guard: Submission { queue, value }, batch }, recorded))
    }

    /// A buffer in the memory that suits kernels, with undefined contents. It may not be coherent.
    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        self.aligned_buffer(size, BUFFER_ALIGNMENT)
    }

    pub(super) fn aligned_buffer(&self, size: usize, alignment: usize) -> Result<Buffer> {
        Buffer::new(&self.device, size, alignment, self.placement())
    }

    /// A buffer in the host's memory, which a discrete GPU copies to and from by itself, with no staging.
    pub fn pinned_buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::new(&self.device, size, BUFFER_ALIGNMENT, Placement::Host)
    }

    /// A buffer through which the host and a running kernel hear of each other, with undefined contents. A discrete
    /// GPU keeps the host's memory in its cache, and would go on reading a stale flag there.
    pub fn signal_buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::new(&self.device, size, BUFFER_ALIGNMENT, Placement::Mapped)
    }

    /// A buffer of `size` bytes whose contents may depend on its own device address.
    pub fn buffer_with(
        &self,
        size: usize,
        alignment: u64,
        contents: impl FnOnce(u64) -> Vec<u8>,
    ) -> Result<Arc<Buffer>> {
        let buffer = Buffer::new(&self.device, size, BUFFER_ALIGNMENT.max(alignment as usize), self.placement())?;
        let (contents, buffer) = (contents(buffer.address()), Arc::new(buffer));
        if let Some(host) = buffer.host() {
            host.write(&contents);
            buffer.flush(std::iter::once(0..contents.len()))?;
            return Ok(buffer);
        }
        let target = Resource::Buffer(buffer.clone());
        let mut upload = self.upload(&target, size);
        for (index, part) in contents.chunks(CHUNK_BYTES).enumerate() {
            let region = Region { from: 0, to: index * CHUNK_BYTES, len: part.len() };
            upload.put(part.len(), |bytes| bytes.write(part), std::iter::once(region))?;
        }
        upload.finish().map(|()| buffer)
    }

    /// A buffer that is the application's own memory, where the device can import its pages.
    pub fn import(&self, host: HostBytes<'static>) -> Option<Buffer> {
        Buffer::import(&self.device, host)
    }

    pub fn image(&self, geometry: Geometry) -> Result<Arc<Image>> {
        Image::new(self, geometry)
    }

    pub fn view(&self, resource: &Resource, offset: usize, geometry: Geometry) -> Result<View> {
        View::new(self, resource, offset, geometry)
    }

    pub fn shader(
        &self,
        name: &str,
        spirv: &[u32],
        push_bytes: u32,
        images: &[ImageUse],
        buffers: usize,
        store: Option<Box<dyn PipelineStore>>,
    ) -> Result<Shader> {
        Shader::new(self, name, spirv, push_bytes, images, buffers, store)
    }

    pub fn recording(&self, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<Recording> {
        Recording::new(self, record)
    }

    fn placement(&self) -> Placement {
        if self.description.shares_memory { Placement::Cached } else { Placement::Device }
    }
}

/// A submitted batch. Dropping it waits for the device, so an early return frees nothing that is in use.
pub struct Running<'a> {
    // Declared before `batch`, so that it waits first.
    guard: Submission<'a>,
    batch: Batch,
}

struct Submission<'a> {
    queue: &'a Queue,
    value: u64,
}

impl Running<'_> {
    pub fn wait(self) -> Result<Batch> {
        self.guard.queue.wait(self.guard.value)?;
        std::mem::forget(self.guard);
        Ok(self.batch)
    }
}

impl Drop for Submission<'_> {
    fn drop(&mut self) {
        // An error means that the device is lost, and so uses nothing any more.
        let _ = self.queue.wait(self.value);
    }
}
