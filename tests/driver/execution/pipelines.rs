//! A Vulkan driver whose compiler is slow, or never returns. Here it is so for groups of [`SLOW_GROUP`] work-items.

use crate::helpers::common::*;
use crate::helpers::wrapped_vulkan;
use ash::vk;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::Receiver;
use std::time::Duration;
use support::cl::*;
use support::{Buffer, ChildOutput, Context, Kernel, Queue, QueueExt, QueueReplayExt, Range, in_child, rerun, role};

const SOURCE: &str = "kernel void count(global uint *counts) { atomic_inc(counts + get_global_id(0)); }";
const SLOW_GROUP: usize = 3;
const WRAPPED: [&str; 3] = ["vkCreateComputePipelines", "vkQueueSubmit", "vkGetPhysicalDeviceProperties2"];

/// While it is set, compilations for the slow group size don't return.
static IS_STUCK: AtomicBool = AtomicBool::new(true);
/// Once it is set they crash, as they may after the compiler's static destructors have run.
static IS_TORN_DOWN: AtomicBool = AtomicBool::new(false);
static SLOW_CALLS: AtomicUsize = AtomicUsize::new(0);
static SUBMISSIONS: AtomicUsize = AtomicUsize::new(0);
/// Whether anything was submitted during the latest compilation for the slow group size.
static WAS_OVERLAPPED: AtomicBool = AtomicBool::new(false);

fn around(index: usize, [_, second, _, fourth, ..]: [usize; 6], call: &dyn Fn() -> vk::Result) -> vk::Result {
    match WRAPPED[index] {
        "vkCreateComputePipelines" => {
            // SAFETY: the driver describes one pipeline, whose first specialisation constant is its group's width.
            let width = unsafe {
                let constants = (*(fourth as *const vk::ComputePipelineCreateInfo)).stage.p_specialization_info;
                (*constants).p_data.cast::<u32>().read_unaligned()
            };
            if width as usize == SLOW_GROUP {
                let submissions = SUBMISSIONS.load(SeqCst);
                SLOW_CALLS.fetch_add(1, SeqCst);
                loop {
                    std::thread::sleep(Duration::from_millis(20));
                    if IS_TORN_DOWN.load(SeqCst) {
                        // SAFETY: the call has no preconditions.
                        unsafe { libc::abort() };
                    } else if !IS_STUCK.load(SeqCst) {
                        break;
                    }
                }
                WAS_OVERLAPPED.store(SUBMISSIONS.load(SeqCst) != submissions, SeqCst);
            }
        }
        "vkQueueSubmit" => _ = SUBMISSIONS.fetch_add(1, SeqCst),
        _ if role().is_some_and(|role| role == "nvidia") => {
            let result = call();
            // SAFETY: the second argument starts a chain of structs, each of the type that it states.
            unsafe {
                let mut link = second as *mut vk::BaseOutStructure;
                while let Some(&vk::BaseOutStructure { s_type, p_next, .. }) = link.as_ref() {
                    if s_type == vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES {
                        let properties = link.cast::<vk::PhysicalDeviceVulkan12Properties>();
                        (*properties).driver_id = vk::DriverId::NVIDIA_PROPRIETARY;
                    }
                    link = p_next;
                }
            }
            return result;
        }
        _ => {}
    }
    call()
}

struct Scene {
    context: Context,
    messages: Receiver<String>,
    queue: Queue,
    /// It adds 1 to each of `counts`.
    kernel: Kernel,
    counts: Buffer<u32>,
}

fn slow_range() -> Range {
    Range::from(SLOW_GROUP).local(&[SLOW_GROUP])
}

impl Scene {
    /// Another kernel is compiled, launched and released, and its result is read.
    fn do_other_work(&self) {
        let (queue, digits) = (self.context.queue(), Digits::new(&self.context));
        digits.append(&queue, 7, &[]);
        assert_eq!(digits.read(&queue), 7);
    }
}

/// Runs `body` in a child for each of the `drivers`: the device's "own", or that under the name of "nvidia", where
/// pipelines and submissions take turns.
fn with_slow_compiler(drivers: &[&str], variables: &[(&str, &str)], body: impl FnOnce(Scene)) -> Vec<ChildOutput> {
    if role().is_some() {
        wrapped_vulkan::install(&WRAPPED, around);
        let (context, messages) = Context::listening();
        let (kernel, counts) = (context.build(SOURCE, "").kernel("count"), context.buffer(&[0; SLOW_GROUP]));
        kernel.set_args(&[&counts]);
        body(Scene { queue: context.queue(), context, messages, kernel, counts });
        std::process::exit(0);
    }
    // With the programs in the cache, a short time limit concerns only the pipelines.
    let context = Context::new();
    drop((Digits::new(&context), context.build(SOURCE, "")));
    let run = |driver: &&str| ChildOutput::of(rerun(driver).envs(variables.iter().copied())).assert_success();
    drivers.iter().map(run).collect()
}

#[test]
fn no_call_and_no_other_work_waits_for_a_compilation() {
    let outputs = with_slow_compiler(&["own", "nvidia"], &[("VULCL_STALL_REPORT_MS", "20")], |scene| {
        let Scene { queue, kernel, counts, .. } = &scene;
        let (first, buffer) = (queue.launch(kernel, slow_range(), &[]), queue.command_buffer());
        buffer.launch(kernel, slow_range(), &[]);
        buffer.finalize();
        (0..2).for_each(|_| drop(queue.replay(&buffer, &[])));
        eventually(|| SLOW_CALLS.load(SeqCst) == 1);
        std::thread::scope(|scope| {
            scope.spawn(|| queue.finish());
            scene.do_other_work();
            // Another variant of the same kernel goes on too.
            scene.context.queue().launch(kernel, 1, &[]).wait();
            std::thread::sleep(Duration::from_millis(300));
            assert_eq!((first.status(), SLOW_CALLS.load(SeqCst)), (CL_QUEUED, 1));
            IS_STUCK.store(false, SeqCst);
        });
        assert_eq!(queue.read(counts), [4, 3, 3]);
    });
    for ChildOutput { stderr, .. } in outputs {
        assert!(
            stderr.contains("the Vulkan driver's compilation of kernel `count`,\n  which hasn't ended"),
            "{stderr}"
        );
    }
}

#[test]
fn a_compilation_past_the_time_limit_fails_its_commands_and_is_used_if_it_ends() {
    let outputs = with_slow_compiler(&["own"], &[("VULCL_BUILD_TIMEOUT_S", "3")], |scene| {
        let Scene { queue, kernel, counts, messages, .. } = &scene;
        let (launch, buffer) = (queue.launch(kernel, slow_range(), &[]), queue.command_buffer());
        buffer.launch(kernel, slow_range(), &[]);
        buffer.finalize();
        let replay = queue.replay(&buffer, &[]);
        assert_eq!(queue.read(counts), [0; 3]);
        assert_eq!([launch.status(), replay.status()], [CL_OUT_OF_RESOURCES; 2]);
        let message = messages.recv().unwrap();
        assert!(message.contains("kernel `count`") && message.contains("time limit of 3 s"), "{message}");
        assert_eq!(queue.try_launch(kernel, slow_range(), &[]).err(), Some(CL_OUT_OF_RESOURCES));
        assert_eq!(queue.try_replay(&buffer, &[]).err(), Some(CL_OUT_OF_RESOURCES));
        scene.do_other_work();

        IS_STUCK.store(false, SeqCst);
        eventually(|| queue.try_replay(&buffer, &[]).is_ok());
        queue.launch(kernel, slow_range(), &[]);
        assert_eq!(queue.read(counts), [2; 3]);
    });
    assert!(outputs[0].stderr.contains("vulcl: kernel `count` can't be launched"), "{outputs:?}");
}

#[test]
fn a_program_can_release_everything_and_exit_beside_a_compilation_that_never_ends() {
    extern "C" fn tear_down() {
        IS_TORN_DOWN.store(true, SeqCst);
        std::thread::sleep(Duration::from_millis(200));
    }
    if role().is_some() {
        // SAFETY: it is a plain function. Registered before the driver's own handler, it runs after that.
        unsafe { libc::atexit(tear_down) };
    }
    with_slow_compiler(&["nvidia"], &[], |scene| {
        scene.queue.launch(&scene.kernel, slow_range(), &[]);
        eventually(|| SLOW_CALLS.load(SeqCst) == 1);
        scene.do_other_work();
    });
}

#[test]
fn where_turns_are_taken_a_pipeline_that_overlapped_submissions_is_made_again() {
    with_slow_compiler(&["nvidia"], &[], |Scene { context, queue, kernel, counts, .. }| {
        let (other, digits) = (context.queue(), Digits::new(&context));
        let slow = queue.launch(&kernel, slow_range(), &[]);
        eventually(|| SLOW_CALLS.load(SeqCst) == 1);
        digits.append(&other, 0, &[]).wait();
        IS_STUCK.store(false, SeqCst);
        while slow.status() > CL_COMPLETE {
            digits.append(&other, 0, &[]).wait();
        }
        assert_eq!((SLOW_CALLS.load(SeqCst), WAS_OVERLAPPED.load(SeqCst)), (2, false));
        assert_eq!(queue.read(&counts), [1; 3]);
    });
}

/// lavapipe takes minutes to generate this kernel's code, which it does in the first dispatch.
#[test]
fn the_time_limit_covers_code_that_is_generated_late() {
    let context = Context::new();
    let device = context.device();
    if !device.info_string(CL_DRIVER_VERSION).contains("llvmpipe") || device.info::<u32>(CL_DEVICE_ADDRESS_BITS) != 64 {
        return support::skip_without("lavapipe's code generator, with 64-bit addresses");
    }
    let step = |i| format!("if (a[(x + {i}) & 63] & {}) {{ a[x & 63] = x; x = x * {} + 1; }}", i + 1, 2 * i + 3);
    let steps: String = (0..2000).map(step).collect();
    let source = format!("kernel void large(global uint *a) {{ uint x = get_global_id(0); {steps} a[0] = x; }}");
    // The child finds the programs in the cache, so its limit concerns only the pipelines.
    let (kernel, digits) = (context.build(&source, "").kernel("large"), Digits::new(&context));
    let output = in_child(&[("VULCL_BUILD_TIMEOUT_S", "3"), ("MESA_SHADER_CACHE_DISABLE", "1")], || {
        let (queue, numbers) = (context.queue(), context.buffer(&[0u32; 64]));
        let launch = queue.launch(kernel.set_args(&[&numbers]), 1, &[]);
        digits.append(&queue, 7, &[]);
        assert_eq!((digits.read(&queue), launch.status()), (7, CL_OUT_OF_RESOURCES));
    });
    assert!(output.assert_success().stderr.contains("vulcl: kernel `large` can't be launched"));
}
