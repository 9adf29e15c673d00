//! What a physical device is and can do, in plain Rust.

use super::descriptors::MOST_BINDINGS;
use super::reported::{Features, Reported};
use super::{ImageSupport, LeftOut, addresses, buffer, profile, quirks};
use crate::settings::{self, MemoryMode, Profile};
use crate::sys::thread;
use ash::{ext, khr, vk};
use std::ffi::CStr;
use vulcl_interface::{Emulated, FloatTraits, Target};

/// In the order in which devices are offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Discrete,
    Integrated,
    /// A virtual GPU, or a device that Vulkan has no word for.
    Other,
    Cpu,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub name: String,
    pub kind: Kind,
    /// The PCI vendor id, or Khronos's for a vendor without one.
    pub vendor_id: u32,
    /// The Vulkan driver's name and version.
    pub driver: String,
    /// What other APIs know the device and its driver by.
    pub device_uuid: [u8; 16],
    pub driver_uuid: [u8; 16],
    /// Stored pipelines are good only for a device with the same value.
    pub pipeline_cache_uuid: [u8; 16],
    /// `None` where the Vulkan driver doesn't tell.
    pub compute_units: Option<u32>,
    pub subgroup_size: u32,
    /// The most work-items in a group.
    pub max_group_items: u32,
    pub max_group_size: [u32; 3],
    /// The work-items that a group gets where the application leaves it to us.
    pub preferred_group_items: u32,
    /// The most groups in one dispatch. A launch may have more.
    pub max_group_count: [u32; 3],
    pub local_bytes: u32,
    pub memory_bytes: u64,
    pub max_buffer_bytes: u64,
    /// The most buffers that one kernel can use, where addresses are emulated.
    pub max_bindings: Option<u32>,
    /// Buffers are in memory that the host reads and writes directly.
    pub shares_memory: bool,
    /// Making a pipeline may wait for the device.
    pub pipelines_wait_for_batches: bool,
    /// Its kernels reach all of the host's memory, at the host's addresses.
    pub addresses_are_the_hosts: bool,
    /// The system resets the device when one submission keeps it for long.
    pub has_watchdog: bool,
    pub timer_resolution_ns: u64,
    pub images: Option<ImageSupport>,
    pub target: Target,
}

/// What only this module's siblings need to know.
#[derive(Clone, Debug)]
pub(super) struct Abilities {
    pub queue_family: u32,
    pub queue_count: u32,
    pub timestamp_bits: u32,
    pub timestamp_period_ns: f64,
    pub calibrated_timestamps: bool,
    /// The alignment of imported host memory, where the device imports any.
    pub import_alignment: Option<usize>,
    pub pins_imports_late: bool,
    /// The unit in which the host's caches are flushed.
    pub atom_bytes: u64,
    pub memory_model_device_scope: bool,
    pub texel_alignment: usize,
    /// Where addresses are emulated: that of the start of a buffer's descriptor.
    pub binding_alignment: Option<usize>,
    /// What its target says of its arithmetic holds only once the probe has confirmed it.
    pub needs_probe: bool,
    pub counter_shows_loss: bool,
    pub compiles_at_first_dispatch: bool,
    pub hides_missing_threads: bool,
    pub maps_each_descriptor_set: bool,
    pub pipelines_race_with_submissions: bool,
    pub shuts_down_at_exit: bool,
    pub maps_through_its_cache: bool,
    /// Vulkan requires the feature of every device that has the extension.
    pub pipeline_statistics: bool,
}

impl Description {
    /// The address space that opening the device may take. A processor's driver starts two threads for each core.
    pub(super) fn opening_bytes(&self) -> usize {
        let threads = if self.kind == Kind::Cpu { 4 + 2 * thread::cores().min(32) } else { 4 };
        threads * thread::STACK_BYTES
    }

    /// Programs size their launches by this, so where Vulkan doesn't tell, 1 would leave a GPU idle.
    pub fn reported_compute_units(&self) -> u32 {
        self.compute_units.unwrap_or(32)
    }

    pub(super) fn of(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        profile: Option<Profile>,
    ) -> Result<(Self, Abilities), LeftOut> {
        // SAFETY: the instance gave us `physical`.
        let (core, memory) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_memory_properties(physical),
            )
        };
        let mut name = text(core.device_name_as_c_str());
        name.extend(profile.map(|profile| format!(" as {}", profile.name())));
        let left_out = |reason: String| LeftOut { name: name.clone(), reason };
        if core.api_version < vk::API_VERSION_1_2 {
            let minor = vk::api_version_minor(core.api_version);
            return Err(left_out(format!("it has Vulkan 1.{minor}, and 1.2 is needed")));
        }
        let reported = profile::report(instance, physical, profile);
        let Reported { extensions, features, properties, families, habits, .. } = &reported;
        let has = |name: &CStr| extensions.has(name);
        let missing = features.missing();
        if !missing.is_empty() {
            return Err(left_out(format!("it lacks the Vulkan features {}", missing.join(", "))));
        }
        let prefers_compute_queue = quirks::prefers_compute_queue(properties.v12.driver_id);
        let (queue_family, family) = (0..)
            .zip(families)
            .filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|(_, it)| prefers_compute_queue && it.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(|| left_out("it has no compute queue".into()))?;

        let (v11, v12, limits) = (&properties.v11, &properties.v12, &properties.core.limits);
        let kind = match core.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => Kind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => Kind::Integrated,
            vk::PhysicalDeviceType::CPU => Kind::Cpu,
            _ => Kind::Other,
        };
        let heaps = memory.memory_heaps_as_slice().iter();
        let heaps = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let mut memory_bytes = heaps.map(|heap| heap.size).max().unwrap_or(0);
        let mut max_allocation_bytes = v11.max_memory_allocation_size.min(properties.sizes.max_buffer_size);
        let binds = features.emulated().addresses;
        let binding_alignment = binds.then_some(limits.min_storage_buffer_offset_alignment as usize);
        if binding_alignment > Some(buffer::BUFFER_ALIGNMENT) {
            return Err(left_out(
                "it lacks device addresses, and can't bind a buffer where a sub-buffer starts".into(),
            ));
        }
        if binds {
            max_allocation_bytes =
                max_allocation_bytes.min(limits.max_storage_buffer_range.into()).min(addresses::LARGEST_BUFFER);
            // OpenCL wants one buffer to be able to take a quarter of the memory.
            let quarter = buffer::largest_within(max_allocation_bytes);
            memory_bytes = memory_bytes.min(addresses::MOST_MEMORY).min(4 * quarter);
        }
        let compute_units = properties.nvidia.shader_sm_count.max(properties.amd.active_compute_unit_count);
        let import_alignment = properties.import.min_imported_host_pointer_alignment as usize;
        let images = ImageSupport::of(instance, physical, &features.core, limits);
        // A CPU filters no faster than our own code does, and with fewer bits.
        let filters_images = kind != Kind::Cpu;
        let description = Self {
            name,
            kind,
            vendor_id: core.vendor_id,
            driver: format!("{} {}", text(v12.driver_name_as_c_str()), text(v12.driver_info_as_c_str())),
            device_uuid: v11.device_uuid,
            driver_uuid: v11.driver_uuid,
            pipeline_cache_uuid: core.pipeline_cache_uuid,
            compute_units: match kind {
                Kind::Cpu => Some(thread::cores() as u32),
                _ => Some(compute_units).filter(|&units| units > 0),
            },
            subgroup_size: v11.subgroup_size,
            max_group_items: limits.max_compute_work_group_invocations,
            max_group_size: limits.max_compute_work_group_size,
            preferred_group_items: habits.group_items,
            max_group_count: limits.max_compute_work_group_count,
            local_bytes: limits.max_compute_shared_memory_size,
            memory_bytes,
            max_buffer_bytes: buffer::largest_within(max_allocation_bytes.min(memory_bytes)),
            max_bindings: binds.then_some(limits.max_per_stage_descriptor_storage_buffers.min(MOST_BINDINGS)),
            shares_memory: match settings::get().memory {
                Some(mode) => mode == MemoryMode::Shared,
                None => matches!(kind, Kind::Integrated | Kind::Cpu),
            },
            pipelines_wait_for_batches: quirks::pipelines_wait_for_batches(v12.driver_id),
            addresses_are_the_hosts: quirks::addresses_are_the_hosts(v12.driver_id),
            has_watchdog: habits.has_watchdog,
            timer_resolution_ns: limits.timestamp_period.ceil().max(1.0) as u64,
            target: Target { images: images.is_some(), filters_images, ..target(&reported) },
            images,
        };
        let abilities = Abilities {
            queue_family,
            queue_count: family.queue_count,
            timestamp_bits: family.timestamp_valid_bits,
            timestamp_period_ns: limits.timestamp_period.into(),
            calibrated_timestamps: has(ext::calibrated_timestamps::NAME) && calibrates(entry, instance, physical),
            import_alignment: Some(import_alignment).filter(|&bytes| bytes > 0),
            pins_imports_late: habits.pins_imports_late,
            atom_bytes: limits.non_coherent_atom_size,
            texel_alignment: limits.min_texel_buffer_offset_alignment as usize,
            binding_alignment,
            maps_each_descriptor_set: quirks::maps_each_descriptor_set(v12.driver_id),
            hides_missing_threads: quirks::hides_missing_threads(v12.driver_id),
            compiles_at_first_dispatch: quirks::compiles_at_first_dispatch(v12.driver_id),
            needs_probe: kind == Kind::Cpu || quirks::is_untested_version(v12.driver_id, core.driver_version),
            counter_shows_loss: quirks::counter_shows_loss(v12.driver_id),
            pipelines_race_with_submissions: quirks::pipelines_race_with_submissions(v12.driver_id),
            shuts_down_at_exit: quirks::shuts_down_at_exit(v12.driver_id),
            maps_through_its_cache: quirks::maps_through_its_cache(v12.driver_id, kind == Kind::Discrete),
            pipeline_statistics: has(khr::pipeline_executable_properties::NAME),
            memory_model_device_scope: on(features.v12.vulkan_memory_model_device_scope),
        };
        Ok((description, abilities))
    }
}

fn target(reported: &Reported) -> Target {
    let (limits, v12, has) = (&reported.properties.core.limits, &reported.properties.v12, &reported.features);
    let (float32, float64) = reported.arithmetic;
    let float32 = FloatTraits {
        can_preserve_specials: on(v12.shader_signed_zero_inf_nan_preserve_float32),
        can_round_to_even: on(v12.shader_rounding_mode_rte_float32) && !quirks::rounding_mode_harms(v12.driver_id),
        can_preserve_denormals: on(v12.shader_denorm_preserve_float32),
        keeps_denormals: float32.keeps_denormals || on(v12.shader_denorm_preserve_float32),
        ..float32
    };
    let float64 = FloatTraits {
        can_preserve_specials: on(v12.shader_signed_zero_inf_nan_preserve_float64),
        can_round_to_even: on(v12.shader_rounding_mode_rte_float64),
        can_preserve_denormals: on(v12.shader_denorm_preserve_float64),
        keeps_denormals: float64.keeps_denormals || on(v12.shader_denorm_preserve_float64),
        ..float64
    };
    let emulated = has.emulated();
    let float16 = quirks::half_arithmetic(v12.driver_id);
    let float16 = FloatTraits {
        can_preserve_specials: on(v12.shader_signed_zero_inf_nan_preserve_float16),
        can_round_to_even: on(v12.shader_rounding_mode_rte_float16) && !quirks::rounding_mode_harms(v12.driver_id),
        can_preserve_denormals: on(v12.shader_denorm_preserve_float16),
        keeps_denormals: float16.keeps_denormals || on(v12.shader_denorm_preserve_float16),
        ..float16
    };
    // Some hardware truncates halves unless it is asked not to, and halves overflow too easily to do without infinities.
    let has_float16 = on(has.v12.shader_float16)
        && on(v12.shader_rounding_mode_rte_float16)
        && float16.can_preserve_specials
        && emulated == Default::default();
    let has_float64 = on(has.core.shader_float64) && !emulated.int64;
    let name = reported.properties.core.device_name_as_c_str().unwrap_or_default();
    Target {
        emulated,
        language: super::language::of(reported, emulated),
        most_unrolled: quirks::most_unrolled(v12.driver_id),
        most_private_bytes: quirks::most_private_bytes(v12.driver_id, &name.to_string_lossy()),
        inline_budget: settings::get().inline_budget.unwrap_or(Target::INLINE_BUDGET),
        miscompiles: settings::get().workarounds.unwrap_or(quirks::miscompiles(v12.driver_id)),
        dialect: Default::default(),
        guards: crate::settings::get().guards(),
        push_constant_bytes: limits.max_push_constants_size,
        explicit_local_layout: !emulated.narrow_access
            && on(has.layout.workgroup_memory_explicit_layout)
            && on(has.layout.workgroup_memory_explicit_layout8_bit_access)
            && on(has.layout.workgroup_memory_explicit_layout16_bit_access),
        int64_atomics: !emulated.int64
            && on(has.v12.shader_buffer_int64_atomics)
            && on(has.v12.shader_shared_int64_atomics),
        images: false,
        filters_images: false,
        float16: has_float16.then_some(float16),
        float32,
        float64: has_float64.then_some(float64),
        software_float64: !has_float64 && settings::get().software_doubles != Some(settings::Switch::Off),
    }
}

impl Features {
    fn emulated(&self) -> Emulated {
        let Self { core, v11, v12, .. } = self;
        let narrow =
            [core.shader_int16, v12.shader_int8, v11.storage_buffer16_bit_access, v12.storage_buffer8_bit_access];
        let int64 = !on(core.shader_int64);
        Emulated {
            addresses: int64 || !on(v12.buffer_device_address),
            int64,
            narrow_access: !narrow.into_iter().all(on),
        }
    }

    fn missing(&self) -> Vec<&'static str> {
        let needed = [
            ("timelineSemaphore", self.v12.timeline_semaphore),
            ("hostQueryReset", self.v12.host_query_reset),
            ("vulkanMemoryModel", self.v12.vulkan_memory_model),
        ];
        needed.into_iter().filter(|&(_, flag)| !on(flag)).map(|(name, _)| name).collect()
    }
}

/// Whether the device can read its own clock and the host's at one moment.
fn calibrates(entry: &ash::Entry, instance: &ash::Instance, physical: vk::PhysicalDevice) -> bool {
    let extension = ext::calibrated_timestamps::Instance::new(entry, instance);
    // SAFETY: the caller saw that the device has the extension.
    let domains = unsafe { extension.get_physical_device_calibrateable_time_domains(physical) }.unwrap_or_default();
    domains.contains(&vk::TimeDomainEXT::DEVICE) && domains.contains(&vk::TimeDomainEXT::CLOCK_MONOTONIC)
}

fn on(flag: vk::Bool32) -> bool {
    flag != vk::FALSE
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}
