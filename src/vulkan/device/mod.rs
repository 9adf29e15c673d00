//! The logical device and its allocator, which every other Vulkan object holds.
//!
//! Once a call has found the device lost, it stays lost.

mod addresses;
mod create;
mod imports;
mod mapped;
mod spares;
mod turns;

pub use imports::WatchedImport;
pub use turns::PipelineTurn;

use crate::error::{Result, ensure, error};
use crate::exit;
use crate::vulkan::adapter::{Adapter, Capabilities, Description};
use crate::vulkan::error::failure;
use addresses::Addresses;
use ash::{ext, khr, prelude::VkResult, vk};
use create::RawDevice;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, Allocator, AllocatorCreateDesc};
use imports::Imports;
use parking_lot::Mutex;
use spares::Spares;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use turns::Turns;

pub struct LogicalDevice {
    allocator: Mutex<ManuallyDrop<Allocator>>,
    pub spares: Mutex<Spares>,
    pub raw: RawDevice,
    /// One thread at a time may use each. The last is for transfers.
    pub queues: Vec<Mutex<vk::Queue>>,
    pub description: Description,
    pub capabilities: Capabilities,
    /// Present where addresses are emulated.
    pub addresses: Option<Mutex<Addresses>>,
    pub host_import: ext::external_memory_host::Device,
    pub calibration: ext::calibrated_timestamps::Device,
    /// Present where pipelines' statistics are both offered and wanted.
    pub statistics: Option<khr::pipeline_executable_properties::Device>,
    /// Kernels may write to memory of the host, though the device has its own.
    pub writes_to_host: AtomicBool,
    /// The bytes for a thread in each scratch buffer that kernels share, once `pipeline::spillers` has had them made.
    pub scratch_buffers: OnceLock<Vec<u32>>,
    pub keeps_listings: bool,
    imports: Imports,
    turns: Turns,
    lost: AtomicBool,
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        // SAFETY: nothing uses the allocator afterwards, and `raw` is still there to take its blocks back.
        exit::destroy(|| unsafe { ManuallyDrop::drop(self.allocator.get_mut()) });
    }
}

/// Memory is taken from Vulkan in blocks that grow between these sizes, so small programs stay small.
const SMALLEST_BLOCK: u64 = 16 << 20;
const LARGEST_BLOCK: u64 = 128 << 20;

impl LogicalDevice {
    pub fn new(adapter: &Adapter) -> Result<Self> {
        // Statistics cost the driver time, so they are on only where something reads them.
        let has_statistics = adapter.capabilities.pipeline_statistics
            && (adapter.description.private_memory.most_scratch_bytes.is_some()
                || adapter.keeps_listings
                || tracing::span_enabled!(target: "vulcl::build", tracing::Level::DEBUG));
        let physical = adapter.identity.find()?;
        let instance = &physical.instance.raw;
        crate::sys::headroom::ensure(adapter.description.opening_bytes())?;
        exit::before_device();
        let raw = create::with_threads(adapter, || create::create(adapter, &physical, has_statistics))?;
        let emulates_addresses = adapter.description.target.emulated.addresses;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: mapped::checked(&physical.instance, &raw),
            physical_device: physical.raw,
            debug_settings: Default::default(),
            buffer_device_address: !emulates_addresses,
            allocation_sizes: AllocationSizes::new(SMALLEST_BLOCK, SMALLEST_BLOCK)
                .with_max_device_memblock_size(LARGEST_BLOCK)
                .with_max_host_memblock_size(LARGEST_BLOCK),
        })
        .map_err(|why| error!(CL_OUT_OF_RESOURCES, "the memory allocator didn't start: {why}"))?;
        // SAFETY: the device was made with these queues.
        let queue = |index| Mutex::new(unsafe { raw.get_device_queue(adapter.capabilities.queue_family, index) });
        Ok(Self {
            queues: (0..adapter.capabilities.queue_count).map(queue).collect(),
            allocator: Mutex::new(ManuallyDrop::new(allocator)),
            spares: Mutex::new(Spares::new(adapter.description.memory_bytes)),
            description: adapter.description.clone(),
            capabilities: adapter.capabilities.clone(),
            addresses: emulates_addresses.then(|| Mutex::new(Addresses::new())),
            host_import: ext::external_memory_host::Device::new(instance, &raw),
            calibration: ext::calibrated_timestamps::Device::new(instance, &raw),
            statistics: has_statistics.then(|| khr::pipeline_executable_properties::Device::new(instance, &raw)),
            imports: Imports::default(),
            writes_to_host: false.into(),
            scratch_buffers: OnceLock::new(),
            keeps_listings: adapter.keeps_listings,
            turns: Turns::default(),
            lost: AtomicBool::new(false),
            raw,
        })
    }

    /// Turns the result of a Vulkan call into ours, and remembers a loss.
    pub fn check<T>(&self, call: &str, result: VkResult<T>) -> Result<T> {
        result.map_err(|code| {
            self.lost.fetch_or(code == vk::Result::ERROR_DEVICE_LOST, Relaxed);
            failure(call, code)
        })
    }

    /// Frees the spares and tries again before it fails.
    pub fn allocate(&self, request: &AllocationCreateDesc) -> gpu_allocator::Result<Allocation> {
        let attempt = || self.allocator.lock().allocate(request);
        attempt().or_else(|why| if self.free_spares() { attempt() } else { Err(why) })
    }

    /// Frees the memory that is kept for later buffers, and tells whether there was any.
    pub fn free_spares(&self) -> bool {
        let spares = self.spares.lock().take_all();
        let were_any = !spares.is_empty();
        spares.into_iter().for_each(|memory| self.free(memory));
        were_any
    }

    /// Nothing may be bound to the memory any more.
    pub fn free(&self, memory: Allocation) {
        exit::destroy(|| {
            if let Err(why) = self.allocator.lock().free(memory) {
                tracing::warn!("device memory wasn't freed: {why}");
            }
        });
    }

    pub fn is_lost(&self) -> bool {
        self.lost.load(Relaxed)
    }

    /// Fails once the driver's exit handlers have taken it apart, when using it would crash.
    pub fn ensure_intact(&self) -> Result<()> {
        let is_gone = self.description.quirks.shuts_down_at_exit && exit::handlers_have_run();
        ensure!(!is_gone, CL_OUT_OF_RESOURCES, "the process is exiting, and the Vulkan driver has shut down");
        Ok(())
    }

    pub fn ensure_alive(&self) -> Result<()> {
        ensure!(!self.is_lost(), CL_OUT_OF_RESOURCES, "the device is lost; only a new context can use it again");
        Ok(())
    }
}
