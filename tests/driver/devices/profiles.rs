//! `VULCL_DEVICE_PROFILE`: what each generation's profile leaves of the device.

use support::cl::*;
use support::{ChildOutput, Context, QueueExt, Range, rerun, role};

#[test]
fn a_profile_shows_in_the_name_and_cuts_the_device_which_still_runs_kernels() {
    let context = Context::new();
    let Some(profile) = role() else {
        for profile in ["intel-gen7", "intel-gen8", "intel-gen9", "intel-gen12", "intel-xe2"] {
            ChildOutput::of(rerun(profile).env("VULCL_DEVICE_PROFILE", profile)).assert_success();
        }
        return;
    };
    let device = context.device();
    assert!(device.info_string(CL_DEVICE_NAME).ends_with(&format!(" as {profile}")));
    assert_eq!((device.info::<u32>(CL_DEVICE_VENDOR_ID), &*device.info_string(CL_DEVICE_VENDOR)), (0x8086, "Intel"));
    assert!(
        device.has_extension("cl_khr_int64_base_atomics") && device.has_extension("cl_intel_device_attribute_query")
    );
    assert!(device.info_string(CL_DRIVER_VERSION).starts_with("26.01.0 vulcl "));
    assert!(device.info::<usize>(CL_DEVICE_IMAGE2D_MAX_WIDTH) <= 16_384);
    assert!(device.info::<usize>(CL_DEVICE_IMAGE3D_MAX_DEPTH) <= 2048);
    if matches!(&*profile, "intel-gen7" | "intel-gen8") {
        assert!(device.info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) <= 1 << 30);
    }

    // More arguments than 128 bytes of push constants hold, and more groups than one dispatch takes.
    let source = "kernel void sum(global uint *out, uint16 a, uint16 b, uint16 c) {
        out[get_group_id(0)] = get_group_id(0) + a.s0 + b.s7 + c.sf;
    }";
    let (queue, out) = (context.queue(), context.buffer(&[0u32; 70_000]));
    let kernel = context.build(source, "").kernel("sum");
    kernel.set_args(&[&out, &[1u32; 16], &[20u32; 16], &[300u32; 16]]);
    queue.launch(&kernel, Range::from(70_000).local(&[1]), &[]);
    assert!(queue.read(&out).into_iter().eq(321..70_321));
}

/// OpenCL requires it of a device with 4 GiB, and Broadwell's Vulkan allows not a byte more.
#[test]
fn broadwell_has_buffers_of_a_whole_gibibyte() {
    const WORDS: usize = 1 << 28;
    let output = support::in_child(&[("VULCL_DEVICE_PROFILE", "intel-gen8")], || {
        let context = Context::new();
        assert_eq!(context.device().info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE), 1 << 30);
        // SAFETY: there is no host pointer.
        let large = unsafe { context.buffer_with::<u32>(CL_MEM_READ_WRITE, WORDS, std::ptr::null_mut()) };
        let source = "kernel void put(global uint *a, uint last) { a[0] = 5, a[last] = 7; }
            kernel void get(global uint *a, uint last, global uint *out) {
                out[0] = a[0], out[1] = a[last], out[2] = (uintptr_t)a % 128;
            }";
        let (program, queue, out) = (context.build(source, ""), context.queue(), context.buffer(&[1u32; 3]));
        let last = WORDS as u32 - 1;
        queue.launch(program.kernel("put").set_args(&[&large, &last]), 1, &[]);
        queue.launch(program.kernel("get").set_args(&[&large, &last, &out]), 1, &[]);
        assert_eq!(queue.read(&out), [5, 7, 0]);
    });
    output.assert_success();
}

#[test]
fn an_unknown_profile_is_ignored_with_a_list_of_the_known_ones() {
    let output = support::in_child(&[("VULCL_DEVICE_PROFILE", "gen12")], || {
        assert!(!Context::new().device().info_string(CL_DEVICE_NAME).contains(" as "));
    });
    assert!(output.assert_success().stderr.contains("intel-gen7, intel-gen8, intel-gen9, intel-gen12, intel-xe2"));
}
