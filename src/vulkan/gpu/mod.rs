//! An open device: where the runtime gets buffers, images, shaders and batches, and submits them.
//!
//! Every submission goes through it, so that each batch waits for the uploads that came before.

mod dry_run;
mod open;

use crate::error::Result;
use crate::sys::memory::HostBytes;
use crate::vulkan::adapter::{Adapter, BUFFER_ALIGNMENT, Description, Sharing};
use crate::vulkan::commands::{Batch, CHUNK_BYTES, Pools, Queue, Queues, Recording, Running, Upload, Uploads};
use crate::vulkan::device::{LogicalDevice, PipelineTurn};
use crate::vulkan::memory::{Buffer, Geometry, Image, Placement, Region, Resource, SharedBuffer, SpentViews, View};
use crate::vulkan::pipeline::{PipelineStore, Samplers, Shader, ShortCopy};
use std::sync::Arc;
use vulcl_interface::ImageUse;

pub struct Gpu {
    pub description: Description,
    device: Arc<LogicalDevice>,
    samplers: Arc<Samplers>,
    queues: Queues,
    uploads: Uploads,
    spent_views: Arc<SpentViews>,
    pools: Arc<Pools>,
}

impl Gpu {
    pub(super) fn new(adapter: &Adapter) -> Result<Self> {
        let (device, description) = (Arc::new(LogicalDevice::new(adapter)?), adapter.description.clone());
        let (queues, samplers) = (Queues::new(&device)?, Arc::new(Samplers::new(&device)?));
        // On shared memory the host does short reads and writes itself.
        let has_short_copy = !description.shares_memory && !description.target.emulated.addresses;
        let pools = Arc::new(Pools::new(&device, has_short_copy.then(|| ShortCopy::new(&samplers)).transpose()?));
        let (uploads, spent_views) = (Uploads::new(&queues, &pools), Arc::new(SpentViews::new(&device)));
        Ok(Self { description, device, samplers, queues, uploads, spent_views, pools })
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
        self.queues.main()
    }

    /// Starts one of the event graph's batches, which the caller keeps until the timeline has reached the value given.
    pub fn submit(&self, batch: &mut Batch) -> Result<u64> {
        self.queue().submit(batch, self.uploads.flush()?)
    }

    /// An empty batch, ready to record into.
    pub fn batch(&self) -> Result<Batch> {
        Batch::new(&self.pools)
    }

    /// Records a batch, runs it and waits for it, perhaps behind any other work. Only slow host steps do this.
    pub fn run<T>(&self, record: impl FnOnce(&mut Batch) -> Result<T>) -> Result<(Batch, T)> {
        let (running, recorded) = self.start(record)?;
        Ok((running.wait()?, recorded))
    }

    /// Records a batch and submits it, beside the event graph's work where the device has a second queue.
    pub fn start<T>(&self, record: impl FnOnce(&mut Batch) -> Result<T>) -> Result<(Running<'_>, T)> {
        let mut batch = self.batch()?;
        let recorded = record(&mut batch)?;
        Ok((self.queues.transfer().start(batch, self.uploads.flush()?)?, recorded))
    }

    /// A buffer in the memory that suits kernels, with undefined contents. It may not be coherent.
    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::new(&self.device, size, BUFFER_ALIGNMENT, Placement::for_kernels(&self.device))
    }

    /// A buffer in the host's memory, which a discrete GPU copies to and from by itself, with no staging.
    pub fn pinned_buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::new(&self.device, size, BUFFER_ALIGNMENT, Placement::Host)
    }

    /// A buffer for flags between the host and a running kernel, with undefined contents. It is in the device's memory,
    /// since a discrete GPU caches the host's, and would go on reading a stale flag there.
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
        let alignment = BUFFER_ALIGNMENT.max(alignment as usize);
        let buffer = Buffer::new(&self.device, size, alignment, Placement::for_kernels(&self.device))?;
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

    /// A buffer of whole pages, with undefined contents. A fine one's view is its own memory, and a coarse one's isn't.
    pub fn shared_buffer(&self, size: usize, kind: Sharing) -> Result<SharedBuffer> {
        SharedBuffer::new(&self.device, size, kind)
    }

    /// Starts to fill a resource that nothing has used, and that is to get this many bytes in all.
    pub fn upload<'a>(&'a self, target: &'a Resource, bytes: usize) -> Upload<'a> {
        self.uploads.begin(target, bytes)
    }

    /// Drops the deferred contents of a resource that nothing will use any more.
    pub fn cancel_upload(&self, target: &Resource) {
        self.uploads.cancel(target);
    }

    /// Frees what finished uploads held.
    pub fn retire_uploads(&self) {
        self.uploads.retire();
    }

    /// An image with undefined contents. The geometry must be within the device's limits.
    pub fn image(&self, geometry: Geometry) -> Result<Arc<Image>> {
        let image = Arc::new(Image::new(&self.device, geometry)?);
        self.upload(&Resource::Image(image.clone()), 0).lay_out().map(|()| image)
    }

    /// It never waits. For an image, the offset is 0 and the geometry is the image's own.
    pub fn view(&self, resource: &Resource, offset: usize, geometry: Geometry) -> Result<View> {
        View::new(&self.spent_views, resource, offset, geometry)
    }

    /// `spirv` must be a valid module for the device's target.
    pub fn shader(
        &self,
        name: &str,
        spirv: &[u32],
        push_bytes: u32,
        images: &[ImageUse],
        buffers: usize,
        store: Option<Box<dyn PipelineStore>>,
    ) -> Result<Shader> {
        Shader::new(&self.samplers, name, spirv, push_bytes, images, buffers, store)
    }

    /// The caller keeps what the commands name for as long as the recording.
    pub fn recording(&self, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<Recording> {
        Recording::new(&self.pools, record)
    }

    /// Whether a pipeline is safe to run only if it was made within a [`PipelineTurn`].
    pub fn takes_turns(&self) -> bool {
        self.device.quirks.pipelines_race_with_submissions
    }

    /// Waits for the turn, where the device [takes turns](Self::takes_turns).
    pub fn pipeline_turn(&self) -> Option<PipelineTurn> {
        self.device.pipeline_turn()
    }
}
