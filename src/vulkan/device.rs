//! The logical device and its allocator, which every other Vulkan object holds.
//!
//! The device is made with exactly the features that its [`vulcl_interface::Target`] names, so that the validation
//! layer catches a shader that uses any other.

use super::addresses::Addresses;
use super::description::{Abilities, Description};
use super::instance::{Instance, Physical};
use super::spares::Spares;
use super::turns::Turns;
use super::{Adapter, failure, statistics};
use crate::error::{Result, ensure, error};
use crate::sys::late_faults::COMPILING_THREAD;
use crate::sys::thread;
use crate::{exit, guest};
use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, Allocator, AllocatorCreateDesc};
use parking_lot::Mutex;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) struct LogicalDevice {
    allocator: Mutex<ManuallyDrop<Allocator>>,
    pub spares: Mutex<Spares>,
    pub raw: Owned,
    pub description: Description,
    pub abilities: Abilities,
    /// Present where addresses are emulated.
    pub addresses: Option<Mutex<Addresses>>,
    pub queue_count: u32,
    pub host_import: ext::external_memory_host::Device,
    pub calibration: ext::calibrated_timestamps::Device,
    /// Present where pipelines' statistics are both offered and wanted.
    pub statistics: Option<khr::pipeline_executable_properties::Device>,
    pub memory_types: Vec<vk::MemoryType>,
    pub turns: Turns,
    lost: AtomicBool,
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        // SAFETY: nothing uses the allocator afterwards, and `raw` is still there to take its blocks back.
        exit::destroy(|| unsafe { ManuallyDrop::drop(self.allocator.get_mut()) });
    }
}

pub(super) struct Owned {
    raw: ash::Device,
    _instance: Arc<Instance>,
}

impl std::ops::Deref for Owned {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.raw
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: every child object holds the device, so none is left.
        exit::destroy(|| unsafe { self.raw.destroy_device(None) });
    }
}

/// Memory is taken from Vulkan in blocks that grow between these sizes, so small programs stay small.
const SMALLEST_BLOCK: u64 = 16 << 20;
const LARGEST_BLOCK: u64 = 128 << 20;

impl LogicalDevice {
    pub fn new(adapter: &Adapter) -> Result<Self> {
        // A second queue lets large transfers run beside kernels.
        let queue_count = adapter.abilities.queue_count.min(2);
        let has_statistics = adapter.abilities.pipeline_statistics && statistics::are_wanted();
        let physical = adapter.identity.find()?;
        let instance = &physical.instance.raw;
        crate::sys::headroom::ensure(adapter.description.opening_bytes())?;
        exit::before_device();
        let raw = with_threads(adapter, || create(adapter, &physical, queue_count, has_statistics))?;
        let emulates_addresses = adapter.description.target.emulated.addresses;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: super::mapped::checked(&physical.instance, &raw),
            physical_device: physical.raw,
            debug_settings: Default::default(),
            buffer_device_address: !emulates_addresses,
            allocation_sizes: AllocationSizes::new(SMALLEST_BLOCK, SMALLEST_BLOCK)
                .with_max_device_memblock_size(LARGEST_BLOCK)
                .with_max_host_memblock_size(LARGEST_BLOCK),
        })
        .map_err(|why| error!(CL_OUT_OF_RESOURCES, "the memory allocator didn't start: {why}"))?;
        // SAFETY: the instance gave us the physical device.
        let memory = unsafe { instance.get_physical_device_memory_properties(physical.raw) };
        Ok(Self {
            allocator: Mutex::new(ManuallyDrop::new(allocator)),
            spares: Mutex::new(Spares::new(adapter.description.memory_bytes)),
            description: adapter.description.clone(),
            abilities: adapter.abilities.clone(),
            addresses: emulates_addresses.then(|| Mutex::new(Addresses::new())),
            queue_count,
            host_import: ext::external_memory_host::Device::new(instance, &raw),
            calibration: ext::calibrated_timestamps::Device::new(instance, &raw),
            statistics: has_statistics.then(|| khr::pipeline_executable_properties::Device::new(instance, &raw)),
            memory_types: memory.memory_types_as_slice().to_vec(),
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

    /// Fails only once the spares have been given back.
    pub fn allocate(&self, request: &AllocationCreateDesc) -> gpu_allocator::Result<Allocation> {
        let attempt = || self.allocator.lock().allocate(request);
        attempt().or_else(|why| if self.free_spares() { attempt() } else { Err(why) })
    }

    /// Tells whether there were any.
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
        let is_gone = self.abilities.shuts_down_at_exit && exit::handlers_have_run();
        ensure!(!is_gone, CL_OUT_OF_RESOURCES, "the process is exiting, and the Vulkan driver has shut down");
        Ok(())
    }

    pub fn ensure_alive(&self) -> Result<()> {
        ensure!(!self.is_lost(), CL_OUT_OF_RESOURCES, "the device is lost; only a new context can use it again");
        Ok(())
    }
}

/// Makes a device, and sees to the threads that the Vulkan driver starts for it.
fn with_threads(adapter: &Adapter, create: impl FnOnce() -> Result<Owned> + Send) -> Result<Owned> {
    let no_thread = |why| error!(CL_OUT_OF_HOST_MEMORY, "the device's threads didn't all start: {why}");
    let create = || {
        let device = create()?;
        if adapter.abilities.hides_missing_threads {
            // If the Vulkan driver ran out of threads, so do we.
            _ = guest::spawn("vulcl-spare", || ()).map_err(no_thread)?.join();
        }
        Ok(device)
    };
    if !adapter.abilities.compiles_at_first_dispatch {
        return create();
    }
    // Then its threads compile, and should inherit that name.
    std::thread::scope(|scope| {
        let creator = thread::spawn_scoped(scope, COMPILING_THREAD, create).map_err(no_thread)?;
        creator.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn create(adapter: &Adapter, physical: &Physical, queue_count: u32, has_statistics: bool) -> Result<Owned> {
    let (abilities, target) = (&adapter.abilities, &adapter.description.target);
    let optional = [
        (target.explicit_local_layout, khr::workgroup_memory_explicit_layout::NAME),
        (abilities.import_alignment.is_some(), ext::external_memory_host::NAME),
        (abilities.calibrated_timestamps, ext::calibrated_timestamps::NAME),
        (has_statistics, khr::pipeline_executable_properties::NAME),
    ];
    let mut language = super::language::Needs::of(target);
    let optional = optional.into_iter().chain(language.extensions());
    let extensions: Vec<_> = optional.filter(|(present, _)| *present).map(|(_, name)| name.as_ptr()).collect();
    let has_narrow_access = !target.emulated.narrow_access;
    let core = vk::PhysicalDeviceFeatures::default()
        .shader_int64(!target.emulated.int64)
        .shader_int16(has_narrow_access)
        .shader_storage_image_read_without_format(target.has_read_write_images())
        .shader_storage_image_write_without_format(target.images)
        .shader_float64(target.float64.is_some());
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has_narrow_access);
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
        .timeline_semaphore(true)
        .host_query_reset(true)
        .buffer_device_address(!target.emulated.addresses)
        .vulkan_memory_model(true)
        .vulkan_memory_model_device_scope(abilities.memory_model_device_scope)
        .shader_float16(target.float16.is_some())
        .shader_int8(has_narrow_access)
        .storage_buffer8_bit_access(has_narrow_access)
        .shader_buffer_int64_atomics(target.int64_atomics)
        .shader_shared_int64_atomics(target.int64_atomics);
    let mut layout = vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR::default()
        .workgroup_memory_explicit_layout(true)
        .workgroup_memory_explicit_layout8_bit_access(true)
        .workgroup_memory_explicit_layout16_bit_access(true);
    let mut statistics =
        vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default().pipeline_executable_info(true);
    let priorities = vec![0.5; queue_count as usize];
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(abilities.queue_family).queue_priorities(&priorities)];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&core)
        .push_next(&mut v11)
        .push_next(&mut v12);
    if target.explicit_local_layout {
        info = info.push_next(&mut layout);
    }
    info = language.add_to(info);
    if has_statistics {
        info = info.push_next(&mut statistics);
    }
    // SAFETY: the device reported every feature and extension that `info` asks for.
    let device = unsafe { physical.instance.raw.create_device(physical.raw, &info, None) };
    Ok(Owned { raw: device.map_err(|code| failure("vkCreateDevice", code))?, _instance: physical.instance.clone() })
}
