//! What `clGetDeviceInfo` says.

use super::ffi::{Info, Object, Platform, entry, unknown_query, version};
use super::{device::device_type, extensions, platform};
use crate::error::Result;
use crate::runtime::{Device, command::launch::printf, queue};
use crate::vulkan::{BUFFER_ALIGNMENT, ImageSupport, Kind, MAX_READ_IMAGES, MAX_WRITTEN_IMAGES, Sharing};
use opencl_sys::*;

/// Arguments that don't fit the push constants go to memory, so a kernel may in fact have more than this.
const PARAMETER_BYTES: usize = 4096;
/// The bindings that `constant` arguments can't have: one for the kernel's results, and six for the driver's buffers.
const RESERVED_BINDINGS: u32 = 7;
/// Any buffer may be `constant`, but programs expect this limit to be modest, and keep it in 32 bits.
const CONSTANT_BUFFER_BYTES: u64 = (4 << 30) - 4096;
/// A sampler is passed as an integer argument, so the device doesn't limit their number.
const SAMPLERS: u32 = 32;
/// Programs for Intel's GPUs read a year and a week at the start of the driver's version. DPC++ hides a device without
/// them, and others take paths for old drivers.
const INTEL_VERSION: &str = "26.01.0 vulcl ";
/// For a device of which nothing tells. Programs rank devices by their clock, and divide by the size of their cache.
const NOMINAL_CLOCK_MHZ: u32 = 1000;
const NOMINAL_CACHE_BYTES: u64 = 1 << 20;
const LANGUAGE_VERSIONS: [cl_version; 5] = [version(1, 0), version(1, 1), version(1, 2), version(3, 0), version(3, 1)];

entry!(
    fn clGetDeviceInfo(device: cl_device_id, name: cl_device_info) -> Result<Info> {
        describe(&*Device::from_raw(device)?, name)
    }
);

fn describe(device: &Device, name: cl_device_info) -> Result<Info> {
    let (it, target) = (device.description(), &device.target);
    let images = |limit: fn(&ImageSupport) -> usize| Info::from(it.images.as_ref().map_or(0, limit));
    let per_kernel = |most: u32| Info::from(if target.images { most } else { 0 });
    let latest = version(3, target.has_opencl_3_1().into());
    let ieee = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    Ok(match name {
        CL_DEVICE_TYPE => device_type(device).into(),
        CL_DEVICE_NAME => it.name.as_str().into(),
        CL_DEVICE_VENDOR => vendor(it.vendor_id).into(),
        CL_DEVICE_VENDOR_ID => it.vendor_id.into(),
        CL_DEVICE_PLATFORM => Platform::raw().into(),
        CL_DEVICE_PROFILE => platform::PROFILE.into(),
        // Programs tell OpenCL drivers apart by this text, so the Vulkan driver's name stays out of it.
        CL_DEVICE_VERSION => platform::version_text(latest),
        CL_DEVICE_NUMERIC_VERSION => latest.into(),
        CL_DRIVER_VERSION => {
            let prefix = if it.hardware.intel.is_some() { INTEL_VERSION } else { "" };
            format!("{prefix}{} on {}", env!("CARGO_PKG_VERSION"), it.driver).into()
        }
        // The form for a device that has passed no conformance process.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => "v0000-01-01-00".into(),
        CL_DEVICE_EXTENSIONS => extensions::names(extensions::of_device(device)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => extensions::with_versions(extensions::of_device(device)),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => true.into(),
        CL_DEVICE_REFERENCE_COUNT => 1u32.into(),

        // This names the latest version that the device has in full, and 2.0 has features that it lacks.
        CL_DEVICE_OPENCL_C_VERSION => "OpenCL C 1.2 vulcl".into(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => LANGUAGE_VERSIONS
            .into_iter()
            .filter(|&it| it <= latest)
            .map(|it| Info::name_version("OpenCL C", it))
            .collect(),
        CL_DEVICE_OPENCL_C_FEATURES => extensions::features::names(target)
            .into_iter()
            .map(|name| Info::name_version(name, version(3, 0)))
            .collect(),
        CL_DEVICE_SINGLE_FP_CONFIG => (ieee | abilities(target.float32) | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT).into(),
        // Conversions are the only place where OpenCL C can ask for the directed roundings.
        CL_DEVICE_DOUBLE_FP_CONFIG => target
            .doubles()
            .map_or(0, |_| ieee | CL_FP_DENORM | CL_FP_FMA | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)
            .into(),
        CL_DEVICE_HALF_FP_CONFIG => target.float16.map_or(0, |half| ieee | abilities(half)).into(),
        // Vulkan drivers run a work-item in each SIMD lane, so vectors gain nothing.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => 1u32.into(),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            u32::from(target.doubles().is_some()).into()
        }
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            u32::from(target.float16.is_some()).into()
        }
        // 0 is a type's natural alignment.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => 0u32.into(),
        CL_DEVICE_PRINTF_BUFFER_SIZE => (printf::CAPACITY as usize).into(),

        CL_DEVICE_MAX_COMPUTE_UNITS => it.reported_compute_units().into(),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => 3u32.into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => {
            it.max_group_size.iter().map(|size| *size.min(&it.max_group_items) as usize).collect()
        }
        CL_DEVICE_MAX_WORK_GROUP_SIZE => (it.max_group_items as usize).into(),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => (it.group_multiple(None) as usize).into(),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => true.into(),
        CL_DEVICE_MAX_PARAMETER_SIZE => PARAMETER_BYTES.into(),
        CL_DEVICE_MAX_CONSTANT_ARGS => {
            let by_size = (PARAMETER_BYTES / size_of::<u64>()) as u32;
            it.max_bindings.map_or(by_size, |most| most.saturating_sub(RESERVED_BINDINGS)).into()
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => CL_EXEC_KERNEL.into(),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => queue::PROPERTIES.into(),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => (it.timer_resolution_ns as usize).into(),

        CL_DEVICE_ADDRESS_BITS => (8 * target.address_bytes()).into(),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => true.into(),
        CL_DEVICE_GLOBAL_MEM_SIZE => it.memory_bytes.into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => it.max_buffer_bytes.into(),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => it.max_buffer_bytes.min(CONSTANT_BUFFER_BYTES).into(),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => (BUFFER_ALIGNMENT as u32 * 8).into(),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => (BUFFER_ALIGNMENT as u32).into(),
        CL_DEVICE_SVM_CAPABILITIES => Info::from(match device.adapter.sharing()? {
            Sharing::None => 0,
            Sharing::Coarse | Sharing::InPlace => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
            Sharing::Fine => CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        }),
        CL_DEVICE_HOST_UNIFIED_MEMORY => it.shares_memory.into(),
        CL_DEVICE_LOCAL_MEM_SIZE => u64::from(it.local_bytes).into(),
        CL_DEVICE_LOCAL_MEM_TYPE => if it.kind == Kind::Cpu { CL_GLOBAL } else { CL_LOCAL }.into(),

        CL_DEVICE_IMAGE_SUPPORT => target.images.into(),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => per_kernel(MAX_READ_IMAGES),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => per_kernel(MAX_WRITTEN_IMAGES),
        CL_DEVICE_MAX_SAMPLERS => per_kernel(SAMPLERS),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => images(|it| it.max_plane_side),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => images(|it| it.max_volume_side),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => images(|it| it.max_buffer_texels),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => images(|it| it.max_layers),

        CL_DEVICE_MAX_CLOCK_FREQUENCY => it.hardware.clock_mhz.unwrap_or(NOMINAL_CLOCK_MHZ).into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => CL_READ_WRITE_CACHE.into(),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => it.hardware.cache_bytes.unwrap_or(NOMINAL_CACHE_BYTES).into(),
        // Vulkan tells neither of these.
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => 64u32.into(),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => false.into(),

        _ => return extensions::describe(device, name).map_or_else(|| absent_feature(name), Ok),
    })
}

/// The answers that the specification gives a device without each optional feature.
fn absent_feature(name: cl_device_info) -> Result<Info> {
    Ok(match name {
        CL_DEVICE_PIPE_SUPPORT => false.into(),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => 0u32.into(),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES => 0usize.into(),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES
        | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN => 0u64.into(),
        CL_DEVICE_BUILT_IN_KERNELS => "".into(),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => Info::default(),
        _ => return Err(unknown_query(name)),
    })
}

fn vendor(id: u32) -> String {
    let name = match id {
        0x1002 => "AMD",
        0x1010 => "Imagination Technologies",
        0x106b => "Apple",
        0x10de => "NVIDIA",
        0x13b5 => "Arm",
        0x14e4 => "Broadcom",
        0x5143 => "Qualcomm",
        0x8086 => "Intel",
        0x10005 => "Mesa",
        _ => return format!("vendor {id:#x}"),
    };
    name.into()
}

/// The parts of a floating-point configuration that differ between devices.
fn abilities(traits: vulcl_interface::FloatTraits) -> cl_device_fp_config {
    let denormals = if traits.keeps_denormals { CL_FP_DENORM } else { 0 };
    denormals | if traits.fused_fma { CL_FP_FMA } else { 0 }
}
