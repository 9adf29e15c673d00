//! An open device: where the runtime gets buffers, images, samplers and batches.

mod dry_run;
mod open;

use crate::error::{Result, ensure};
use crate::sys::memory::HostBytes;
use crate::vulkan::adapter::{Adapter, BUFFER_ALIGNMENT, Description, Sharing};
use crate::vulkan::commands::{Batch, CHUNK_BYTES, Pools, Recording, Submitter};
use crate::vulkan::device::{LogicalDevice, PipelineTurn};
use crate::vulkan::memory::{Buffer, Geometry, Image, Placement, Region, Resource, SharedBuffer, SpentViews, View};
use crate::vulkan::pipeline::{Samplers, ShortCopy, reserve_scratch};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub struct Gpu {
    pub description: Description,
    device: Arc<LogicalDevice>,
    pub samplers: Arc<Samplers>,
    pub commands: Submitter,
    spent_views: Arc<SpentViews>,
}

impl Gpu {
    pub(super) fn new(adapter: &Adapter) -> Result<Self> {
        let (device, description) = (Arc::new(LogicalDevice::new(adapter)?), adapter.description.clone());
        let samplers = Arc::new(Samplers::new(&device)?);
        reserve_scratch(&samplers)?;
        // On shared memory the host does short reads and writes itself.
        let has_short_copy = !description.shares_memory && !description.target.emulated.addresses;
        let pools = Pools::new(&device, has_short_copy.then(|| ShortCopy::new(&samplers)).transpose()?);
        let (commands, spent_views) = (Submitter::new(pools)?, Arc::new(SpentViews::new(&device)));
        Ok(Self { description, device, samplers, commands, spent_views })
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
        self.commands.retire_uploads();
        self.device.free_spares();
    }

    /// A buffer in the memory that suits kernels, with undefined contents. It may not be coherent.
    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        Buffer::new(&self.device, size, BUFFER_ALIGNMENT, Placement::for_kernels(&self.device))
    }

    /// A buffer in the host's memory, which a discrete GPU copies to and from by itself, with no staging.
    pub fn pinned_buffer(&self, size: usize) -> Result<Buffer> {
        let is_cached = Placement::for_results(&self.device) == Placement::Host;
        ensure!(is_cached, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the host would read the device's pinned memory uncached");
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
        let mut upload = self.commands.upload(&target, size);
        for (index, part) in contents.chunks(CHUNK_BYTES).enumerate() {
            let region = Region { from: 0, to: index * CHUNK_BYTES, len: part.len() };
            upload.put(part.len(), |bytes| bytes.write(part), std::iter::once(region))?;
        }
        upload.finish().map(|()| buffer)
    }

    /// A buffer that is the application's own memory, where the device can import its pages.
    pub fn import(&self, host: HostBytes<'static>) -> Option<Buffer> {
        Buffer::import(&self.device, host).map(Buffer::watching_pages)
    }

    /// A buffer of whole pages, with undefined contents. Only a coarse one's view isn't its own memory.
    pub fn shared_buffer(&self, size: usize, kind: Sharing) -> Result<SharedBuffer> {
        SharedBuffer::new(&self.device, size, kind)
    }

    /// From now on any batch may write to the host's memory, by a pointer that nobody has declared.
    pub fn expect_host_writes(&self) {
        self.device.writes_to_host.store(true, Relaxed);
    }

    /// An image with undefined contents. The geometry must be within the device's limits.
    pub fn image(&self, geometry: Geometry) -> Result<Arc<Image>> {
        let image = Arc::new(Image::new(&self.device, geometry)?);
        self.commands.upload(&Resource::Image(image.clone()), 0).lay_out().map(|()| image)
    }

    /// It never waits. For an image, the offset is 0 and the geometry is the image's own.
    pub fn view(&self, resource: &Resource, offset: usize, geometry: Geometry, is_swizzled: bool) -> Result<View> {
        View::new(&self.spent_views, resource, offset, geometry, is_swizzled)
    }

    /// The caller keeps what the commands name for as long as the recording.
    pub fn recording(&self, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<Recording> {
        Recording::new(&self.commands.pools, record)
    }

    /// Waits for the turn, on a device whose pipelines race with submissions.
    pub fn pipeline_turn(&self) -> Option<PipelineTurn> {
        self.device.pipeline_turn()
    }
}
