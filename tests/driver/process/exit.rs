//! Exiting: with work in flight, with vulcl's threads in the Vulkan driver, and with handlers that call OpenCL.

use crate::helpers::common::*;
use crate::helpers::faulty_vulkan::{self, Fault, Waits};
use crate::helpers::wrapped_vulkan;
use ash::vk;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::Duration;
use support::cl::*;
use support::{ChildOutput, Context, Event, Queue, QueueExt, in_child, rerun, role};

/// Exits while kernels compile and run, other threads enqueue and wait, and callbacks come and go.
fn exit_amid_work(moment: u64) -> ! {
    let context = Context::new();
    let (queue, other) = (context.queue(), context.queue());
    let source = "kernel void wave(global float *x) { x[get_global_id(0)] = sin(x[get_global_id(0)]); }";
    let (wave, values) = (context.build(source, "").kernel("wave"), context.buffer(&[1f32; 4096]));
    let (digits, gate, never_set) = (Digits::new(&context), context.user_event(), context.user_event());
    for group in 0..3 {
        let range = support::Range::new(&[4096]).local(&[1 << group]);
        queue.launch(wave.set_args(&[&values]), range, &[&gate]).on(CL_COMPLETE, |_| ());
    }
    queue.marker(&[&never_set]);
    thread::spawn(move || queue.finish());
    thread::spawn(move || {
        loop {
            digits.append(&other, 0, &[]).wait();
        }
    });
    gate.set_status(CL_COMPLETE);
    thread::sleep(Duration::from_millis(moment));
    std::process::exit(7)
}

#[test]
fn a_program_can_exit_at_any_moment() {
    if let Some(moment) = role() {
        exit_amid_work(moment.parse().unwrap());
    }
    for moment in ["0", "1", "10", "50", "200"] {
        // Without Mesa's cache, each child compiles its shaders anew.
        let mut child = rerun(moment);
        let output = child.envs(UNVALIDATED.iter().copied()).env("MESA_SHADER_CACHE_DISABLE", "1").output().unwrap();
        assert_eq!(output.status.code(), Some(7), "after {moment} ms: {output:?}");
    }
}

#[test]
fn an_exit_handler_can_release_what_was_used() {
    static KEPT: std::sync::Mutex<Option<(Queue, Digits)>> = std::sync::Mutex::new(None);
    extern "C" fn release() {
        drop(KEPT.lock().unwrap().take());
        println!("released");
    }
    let test = || {
        // SAFETY: it is a plain function. Registered before Vulkan is loaded, it runs after all of Vulkan's handlers.
        unsafe { libc::atexit(release) };
        let context = Context::new();
        let (queue, digits) = (context.queue(), Digits::new(&context));
        digits.append(&queue, 1, &[]).wait();
        *KEPT.lock().unwrap() = Some((queue, digits));
    };
    assert_eq!(in_child(UNVALIDATED, test).assert_success().stdout, "released\n");
}

#[test]
fn an_exit_handler_can_finish_pending_work() {
    static PENDING: OnceLock<(Queue, Digits, Event)> = OnceLock::new();
    extern "C" fn finish() {
        let (queue, digits, gate) = PENDING.get().unwrap();
        gate.set_status(CL_COMPLETE);
        match digits.append(queue, 2, &[]).try_wait() {
            CL_SUCCESS => println!("{}", digits.read(queue)),
            _ => println!("refused"),
        }
    }
    let test = || {
        support::platform();
        // SAFETY: it is a plain function. Registered before the driver's own handler, it runs after that.
        unsafe { libc::atexit(finish) };
        let context = Context::new();
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        digits.append(&queue, 1, &[]).wait();
        digits.append(&queue, 3, &[&gate]);
        PENDING.get_or_init(|| (queue, digits, gate));
    };
    let output = in_child(UNVALIDATED, test).assert_success();
    // NVIDIA's driver has shut down by then.
    let is_nvidia = support::platform().devices()[0].info_string(CL_DRIVER_VERSION).contains("NVIDIA");
    assert_eq!(output.stdout, if is_nvidia { "refused\n" } else { "132\n" });
}

/// Other threads than the test's linger in those of these functions whose names begin as `SLOW` says.
const WATCHED: [&str; 4] =
    ["vkDestroyPipeline", "vkDestroyShaderModule", "vkDestroyBuffer", "vkGetSemaphoreCounterValue"];
const LINGER: Duration = Duration::from_millis(100);
static SLOW: OnceLock<(&str, ThreadId)> = OnceLock::new();
static ENTERED: AtomicUsize = AtomicUsize::new(0);
static LEFT: AtomicUsize = AtomicUsize::new(0);

fn lingering(index: usize, _: [usize; 6], call: &dyn Fn() -> vk::Result) -> vk::Result {
    let is_slow =
        SLOW.get().is_some_and(|(name, ours)| WATCHED[index].starts_with(name) && *ours != thread::current().id());
    if is_slow {
        ENTERED.fetch_add(1, SeqCst);
        thread::sleep(LINGER);
    }
    let result = call();
    LEFT.fetch_add(is_slow.into(), SeqCst);
    result
}

/// Has `start` send another thread into the `slow` functions, and exits while it is there and its event has ended.
fn exit_beside(slow: &'static str, start: impl FnOnce(&Context, &Queue) -> Event) -> ChildOutput {
    static LEFT_IN_TIME: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn before_vulkans_handlers() {
        LEFT_IN_TIME.store(LEFT.load(SeqCst), SeqCst);
    }
    extern "C" fn after_vulkans_handlers() {
        thread::sleep(3 * LINGER);
        println!("{} late calls", ENTERED.load(SeqCst) - LEFT_IN_TIME.load(SeqCst));
    }
    let output = in_child(&[], || {
        // SAFETY: it is a plain function.
        unsafe { libc::atexit(after_vulkans_handlers) };
        wrapped_vulkan::install(&WATCHED, lingering);
        support::platform();
        // SAFETY: it is a plain function.
        unsafe { libc::atexit(before_vulkans_handlers) };
        let context = Context::new();
        SLOW.set((slow, thread::current().id())).unwrap();
        let event = start(&context, &context.queue());
        eventually(|| ENTERED.load(SeqCst) > 0);
        event.try_wait();
    });
    let output = output.assert_success();
    assert_eq!(output.stdout, "0 late calls\n");
    output
}

#[test]
fn an_exit_waits_for_the_clearing_up_after_a_loss() {
    let output = exit_beside("vkDestroy", |context, queue| {
        let gate = context.user_event();
        // Only the command holds its kernel and its buffer.
        let event = Digits::new(context).append(queue, 1, &[&gate]);
        faulty_vulkan::arm(Fault::Loss(Waits::Fail), 1);
        gate.set_status(CL_COMPLETE);
        event
    });
    assert!(output.stderr.contains("the device is lost"), "{output:?}");
}

#[test]
fn an_exit_waits_for_a_callback_that_is_releasing_objects() {
    exit_beside("vkDestroy", |context, queue| {
        let (digits, gate) = (Digits::new(context), context.user_event());
        digits.append(queue, 1, &[]);
        assert_eq!(digits.read(queue), 1);
        gate.on(CL_COMPLETE, move |_| drop(digits));
        gate.set_status(CL_COMPLETE);
        gate
    });
}

#[test]
fn an_exit_waits_for_a_look_at_work_that_the_program_saw_end_first() {
    exit_beside("vkGetSemaphore", |context, queue| Digits::new(context).append(queue, 1, &[]));
}
