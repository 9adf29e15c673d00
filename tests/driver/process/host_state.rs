//! What a host program may have done before it calls: changed its floating-point environment, or forked.

use crate::helpers::common::*;
use crate::memory::images::image_of;
use libc::c_int;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use support::cl::*;
use support::{Context, QueueExt, check, in_child, platform};

unsafe extern "C" {
    safe fn fegetround() -> c_int;
    safe fn fesetround(mode: c_int) -> c_int;
    safe fn feenableexcept(exceptions: c_int) -> c_int;
    safe fn feclearexcept(exceptions: c_int) -> c_int;
    safe fn fetestexcept(exceptions: c_int) -> c_int;
    safe fn fegetmode(modes: &mut [u32; 2]) -> c_int;
    safe fn fesetmode(modes: &[u32; 2]) -> c_int;
}

const IS_X86: bool = cfg!(target_arch = "x86_64");
const UPWARD: c_int = if IS_X86 { 0x800 } else { 0x40_0000 };
const ALL_EXCEPTIONS: c_int = if IS_X86 { 0x3d } else { 0x1f };
/// The bits of `femode_t` that flush subnormal operands and results.
const FLUSHING: [u32; 2] = if IS_X86 { [0, 0x8040] } else { [1 << 24, 0] };

/// The modes and the exception flags.
fn float_state() -> ([u32; 2], c_int) {
    let mut modes = [0; 2];
    fegetmode(&mut modes);
    (modes, fetestexcept(ALL_EXCEPTIONS))
}

/// Rounds upward, flushes, and traps even on inexact results where the processor can.
fn disturb_float_state() {
    let (modes, _) = float_state();
    fesetmode(&[modes[0] | FLUSHING[0], modes[1] | FLUSHING[1]]);
    fesetround(UPWARD);
    feclearexcept(ALL_EXCEPTIONS);
    feenableexcept(ALL_EXCEPTIONS);
}

#[test]
fn the_hosts_float_modes_change_no_result_and_stay_as_they_are() {
    let output = in_child(&[("VULCL_CACHE_MB", "0"), ("VULCL_LOG", "vulcl::api=debug")], || {
        disturb_float_state();
        let before = float_state();
        let context = Context::new();
        let queue = context.queue_with(CL_QUEUE_PROFILING_ENABLE);
        let source = r#"kernel void k(global float *x) {
            x[0] += x[1]; x[2] *= x[3]; x[4] = 1 / x[4]; x[5] *= x[5]; printf("%.1f %.3g\n", x[6], x[7]); }"#;
        let subnormal = f32::from_bits(1 << 22);
        let numbers = context.buffer(&[1.0, 1e-9, f32::MIN_POSITIVE, 0.5, 0.0, 1e30, 0.31, subnormal]);
        queue.run(&context.build(source, "").kernel("k"), 1, &[&numbers]);
        let bits: Vec<_> = queue.read(&numbers).into_iter().map(f32::to_bits).collect();
        assert_eq!([bits[0], bits[4], bits[5]], [1.0, f32::INFINITY, f32::INFINITY].map(f32::to_bits));
        if context.device().info::<u64>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM != 0 {
            assert_eq!(bits[2], subnormal.to_bits());
        }

        for (channel, expected) in
            [(CL_UNORM_INT16, [0x8000, 0, 0, 0xffff]), (CL_HALF_FLOAT, [0x3800, 0x11, 0, 0x7c00])]
        {
            let image = image_of(&context, [CL_RGBA, channel], CL_MEM_OBJECT_IMAGE2D, [1; 3], &[[7u16; 4]]);
            let (colour, mut texel) = ([0.5f32, 1e-6, 1e-30, 1e30], [7u16; 4]);
            let (queue, origin, region) = (queue.raw(), [0; 3].as_ptr(), [1; 3].as_ptr());
            // SAFETY: the handles are live, the read blocks, and it has room for one texel.
            unsafe {
                let (from, to) = (colour.as_ptr().cast(), texel.as_mut_ptr().cast());
                check(clEnqueueFillImage(queue, image.raw(), from, origin, region, 0, null(), null_mut()));
                check(clEnqueueReadImage(queue, image.raw(), 1, origin, region, 0, 0, to, 0, null(), null_mut()));
            }
            assert_eq!(texel, expected);
        }
        assert_eq!(float_state(), before);
    });
    let printed = output.assert_success().stdout;
    // A device that flushes subnormals may do so on the way to the buffer.
    assert!(["0.3 5.88e-39\n", "0.3 0\n"].contains(&&*printed), "{printed}");
}

#[test]
fn a_builds_callback_has_its_callers_float_modes_and_others_have_the_default() {
    extern "C" fn note_rounding(_: cl_program, place: *mut c_void) {
        // SAFETY: the test waits for the build, and gives the place of an integer.
        unsafe { *place.cast() = fegetround() };
    }
    in_child(&[], || {
        let default = fegetround();
        disturb_float_state();
        let (context, mut seen) = (Context::new(), default);
        let (program, place) = (context.program("kernel void k() {}"), (&raw mut seen).cast());
        // SAFETY: the program is live, and the callback runs before the call returns.
        check(unsafe { clBuildProgram(program.raw(), 0, null(), null(), Some(note_rounding), place) });
        assert_eq!(seen, UPWARD);

        let (gate, (sender, seen)) = (context.user_event(), mpsc::channel());
        for sender in [sender.clone(), sender] {
            gate.on(CL_COMPLETE, move |_| {
                sender.send(fegetround()).unwrap();
                disturb_float_state();
            });
        }
        gate.set_status(CL_COMPLETE);
        assert_eq!(seen.iter().collect::<Vec<_>>(), [default; 2]);
    })
    .assert_success();
}

/// Gives the wait status of a forked child that runs `body` and then exits as a C program does.
fn status_of_fork(body: fn()) -> c_int {
    let mut status = 0;
    // SAFETY: the test runs alone in its process, so no other thread holds a lock. The child doesn't outlive it.
    unsafe {
        match libc::fork() {
            0 => {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::exit(std::panic::catch_unwind(body).is_err().into())
            }
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    status
}

fn run_a_kernel() {
    let context = Context::new();
    let (queue, digits) = (context.queue(), Digits::new(&context));
    digits.append(&queue, 7, &[]);
    assert_eq!(digits.read(&queue), 7);
}

#[test]
fn a_child_can_use_the_devices_that_its_parent_only_listed() {
    in_child(&[], || {
        let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
        let platform = platform();
        assert_eq!(status_of_fork(run_a_kernel), 0);
        let before = threads();
        let device = platform.devices()[0];
        assert_eq!(status_of_fork(run_a_kernel), 0);
        device.info::<u64>(CL_DEVICE_SVM_CAPABILITIES);
        eventually(|| threads() == before);
        assert_eq!(status_of_fork(run_a_kernel), 0);
        run_a_kernel();
    })
    .assert_success();
}

#[test]
fn a_forked_child_writes_a_trace_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    in_child(&[("VULCL_TRACE", path.to_str().unwrap())], || {
        platform().devices();
        assert_eq!(status_of_fork(run_a_kernel), 0);
    })
    .assert_success();
    let traces = std::fs::read_dir(&folder).unwrap().map(|file| {
        let (file, name) = (file.unwrap().path(), "clCreateContext");
        let records: Vec<serde_json::Value> = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        (file == path, records.iter().any(|record| record["name"] == name))
    });
    assert_eq!(traces.collect::<std::collections::BTreeSet<_>>(), [(true, false), (false, true)].into());
}
