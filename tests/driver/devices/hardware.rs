//! What an Intel GPU reports of its hardware, on Mesa's real drivers.

use std::ptr::null_mut;
use support::cl::*;
use support::{Context, INTEL_GPUS, Kernel, QueueExt, info, on_intel_gpus};

const SOURCE: &str = "
    kernel void plain(global uint *out) { out[get_global_id(0)] = 1; }
    #ifdef cl_intel_required_subgroup_size
    __attribute__((intel_reqd_sub_group_size(LANES))) kernel void fixed(global uint *out) { *out = get_sub_group_id(); }
    #endif";

/// The compute units, the clock and the KiB of cache.
fn hardware(context: &Context) -> (u32, u32, u64) {
    let device = context.device();
    let cache = device.info::<u64>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    assert_eq!(device.info::<u32>(CL_DEVICE_GLOBAL_MEM_CACHE_TYPE) == CL_READ_WRITE_CACHE, cache > 0);
    (device.info(CL_DEVICE_MAX_COMPUTE_UNITS), device.info(CL_DEVICE_MAX_CLOCK_FREQUENCY), cache >> 10)
}

fn multiple(kernel: Kernel) -> usize {
    // SAFETY: the buffer has the size stated.
    info(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, |name, size, value, out| unsafe {
        clGetKernelWorkGroupInfo(kernel.raw(), null_mut(), name, size, value, out)
    })
}

#[test]
fn units_clock_and_cache_come_from_i915() {
    on_intel_gpus(&INTEL_GPUS[..6], &[], |gpu| {
        let expected = match gpu {
            "ivb" => (16, 1150, 512),
            "hsw" => (20, 1200, 512),
            "bdw" => (24, 900, 768),
            "skl" => (24, 1150, 768),
            "tgl" => (96, 1300, 3840),
            _ => (128, 2250, 4096),
        };
        assert_eq!(hardware(&Context::new()), expected);
    });
}

#[test]
fn intels_attributes_tell_the_generation_and_add_up_to_the_units() {
    on_intel_gpus(&["skl", "tgl", "mtl"], &[], |gpu| {
        let context = Context::new();
        let number = |query| context.device().info::<u32>(query);
        let (generation, threads) = match gpu {
            "skl" => (9, 7),
            "tgl" => (12, 7),
            _ => (12, 8),
        };
        assert_eq!(number(CL_DEVICE_IP_VERSION_INTEL) >> 22, generation);
        assert_eq!(number(CL_DEVICE_NUM_THREADS_PER_EU_INTEL), threads);
        let layout = [
            CL_DEVICE_NUM_SLICES_INTEL,
            CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL,
            CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL,
        ];
        assert_eq!(layout.map(number).iter().product::<u32>(), hardware(&context).0);
        assert_eq!(context.device().info::<[u32; 4]>(CL_DEVICE_PCI_BUS_INFO_KHR), [0, 0, 2, 0]);
    });
}

#[test]
fn every_device_has_a_clock_and_a_cache() {
    let (_, clock, cache) = hardware(&Context::new());
    assert!(clock > 0 && cache > 0, "{clock} MHz, {cache} KiB");
}

#[test]
fn lunar_lake_tells_the_same_under_xe_and_takes_a_launch() {
    on_intel_gpus(&["lnl"], &[("I915_STUB_AS_XE", "1")], |_| {
        let context = Context::new();
        assert_eq!(hardware(&context), (64, 1950, 8192));
        let (kernel, out) = (context.build(SOURCE, "-DLANES=16").kernel("plain"), context.buffer(&[0u32; 64]));
        context.queue().launch(kernel.set_args(&[&out]), 64, &[]).wait();
    });
}

#[test]
fn the_preferred_multiple_is_a_thread_or_a_fused_pair_of_them() {
    on_intel_gpus(&["ivb", "skl", "tgl", "lnl"], &[], |gpu| {
        let (usual, fixed) = match gpu {
            "ivb" => (16, None),
            "skl" => (16, Some((8, 8))),
            "tgl" => (32, Some((8, 16))),
            _ => (32, Some((16, 16))),
        };
        let context = Context::new();
        let program = context.build(SOURCE, &format!("-DLANES={}", fixed.map_or(0, |it| it.0)));
        assert_eq!(context.device().info::<usize>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE), usual);
        assert_eq!(multiple(program.kernel("plain")), usual);
        assert_eq!(fixed.map(|(lanes, _)| (lanes, multiple(program.kernel("fixed")))), fixed);
    });
}

/// The least that OpenCL allows is 1 GiB, or a quarter of the memory.
#[test]
fn the_largest_buffer_is_large_enough_and_can_be_made() {
    on_intel_gpus(&["ivb", "bdw", "skl"], &[], |_| {
        let context = Context::new();
        let [largest, all] = [CL_DEVICE_MAX_MEM_ALLOC_SIZE, CL_DEVICE_GLOBAL_MEM_SIZE]
            .map(|query| context.device().info::<u64>(query) as usize);
        assert!(largest >= (all / 4).min(1 << 30), "{largest} of {all}");
        // SAFETY: there is no host pointer.
        let out = unsafe { context.buffer_with::<u8>(CL_MEM_READ_WRITE, largest, null_mut()) };
        let kernel = context.build(SOURCE, "-DLANES=16").kernel("plain");
        context.queue().launch(kernel.set_args(&[&out]), 64, &[]).wait();
    });
}
