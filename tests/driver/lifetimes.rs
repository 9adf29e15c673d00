//! Releasing with work in flight, running out of memory, what memory is left behind, and exiting.

use crate::common::*;
use std::ptr::null_mut;
use std::sync::{OnceLock, mpsc};
use support::cl::*;
use support::{Buffer, Context, Event, Queue, create, in_child, rerun, role};

/// The validation layer takes memory and time of its own.
const UNVALIDATED: &[(&str, &str)] = &[("VULCL_TEST_VALIDATION", "0"), ("VK_INSTANCE_LAYERS", "")];

/// A figure in kibibytes from `/proc/self/status`, in bytes.
fn memory_figure(name: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<usize>().unwrap() << 10
}

#[test]
fn pending_work_outlives_every_object_that_it_uses() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        let (report, destroyed) = mpsc::channel();
        let part = sub_buffer(&digits.number, 0, 0, 4).unwrap();
        for (buffer, name) in [(&digits.number, "parent, first"), (&digits.number, "parent, second"), (&part, "part")] {
            let report = report.clone();
            on_destruction(buffer, move || report.send(name).unwrap());
        }
        let mut got = [0; 4];
        digits.append(&queue, 7, &[&gate]);
        // SAFETY: `got` outlives the wait below.
        let read = unsafe { start_read(&queue, &part, (0, 4), got.as_mut_ptr(), &[]) }.unwrap();
        drop((context, queue, digits, part, report));
        assert_eq!(destroyed.try_recv(), Err(mpsc::TryRecvError::Empty));
        std::thread::spawn(move || gate.set_status(CL_COMPLETE)).join().unwrap();
        read.wait();
        assert_eq!(u32::from_ne_bytes(got), 7);
        assert_eq!(destroyed.iter().collect::<Vec<_>>(), ["part", "parent, second", "parent, first"]);
    });
}

#[test]
fn a_device_that_is_full_works_again_after_a_release() {
    let test = || {
        let context = Context::new();
        let (queue, digits) = (context.queue(), Digits::new(&context));
        let size = context.device().info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE).min(1 << 30) as usize;
        let allocate = || {
            // SAFETY: there is no host pointer, and a success gives us a reference.
            unsafe {
                Ok(Buffer::<u8>::from_raw(create(|code| clCreateBuffer(context.raw(), 0, size, null_mut(), code))?))
            }
        };
        let mut held = Vec::new();
        let refusal: cl_int =
            std::iter::repeat_with(allocate).find_map(|made| made.map(|it| held.push(it)).err()).unwrap();
        assert_eq!(refusal, CL_MEM_OBJECT_ALLOCATION_FAILURE);
        assert!((held.len() * size) as u64 <= context.device().info::<u64>(CL_DEVICE_GLOBAL_MEM_SIZE));
        held.clear();
        allocate().unwrap();
        digits.append(&queue, 5, &[]);
        assert_eq!(digits.read(&queue), 5);
    };
    in_child(UNVALIDATED, test).assert_success();
}

#[test]
fn a_million_events_and_a_hundred_thousand_buffers_leave_memory_flat() {
    let test = || {
        let context = Context::new();
        let queues = [context.queue(), context.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)];
        let (digits, mut after_the_first_tenth) = (Digits::new(&context), 0);
        for round in 0..1000 {
            let (queue, gate) = (&queues[round % 2], context.user_event());
            for _ in 0..100 {
                drop(context.buffer(&[round; 100]));
                let events: [Event; 5] = std::array::from_fn(|_| context.user_event());
                events.iter().for_each(|event| queue.marker(&[&gate, event]).on(CL_COMPLETE, |_| ()));
                events[1..].iter().for_each(|event| event.set_status(CL_COMPLETE));
            }
            let launch = digits.append(queue, 0, &[&gate]);
            let (report, called) = mpsc::channel();
            launch.on(CL_COMPLETE, move |_| report.send(()).unwrap());
            gate.set_status(CL_COMPLETE);
            called.recv().unwrap();
            if round == 100 {
                after_the_first_tenth = memory_figure("VmRSS");
            }
        }
        let growth = memory_figure("VmRSS").saturating_sub(after_the_first_tenth);
        assert!(growth < 2 << 20, "memory grew by {growth} bytes");
    };
    in_child(UNVALIDATED, test).assert_success();
}

#[test]
fn a_pending_launch_holds_under_a_kibibyte() {
    let test = || {
        let context = Context::new();
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        digits.append(&queue, 0, &[]).wait();
        let before = memory_figure("VmRSS");
        let events: Vec<_> = (0..100_000).map(|_| digits.append(&queue, 0, &[&gate])).collect();
        let each = (memory_figure("VmRSS") - before) / events.len();
        assert!(each < 1024, "{each} bytes each");
    };
    in_child(UNVALIDATED, test).assert_success();
}

#[test]
fn the_drivers_threads_sleep_while_nothing_can_run() {
    let test = || {
        let context = Context::new();
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        digits.append(&queue, 1, &[]).on(CL_COMPLETE, |_| ());
        let held = digits.append(&queue, 2, &[&gate]);
        let waiter = std::thread::Builder::new().name("vulcl-user".into()).spawn(move || held.wait()).unwrap();
        // A thread that spins is never asleep, and one that naps keeps switching.
        let states = || {
            let tasks = std::fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
            let all = tasks.filter_map(|task| std::fs::read_to_string(task.join("status")).ok());
            let keep = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
            let ours = all.filter(|status| status.starts_with("Name:\tvulcl-"));
            ours.map(|status| status.lines().filter(keep).collect()).collect::<Vec<String>>()
        };
        eventually(|| {
            let before = states();
            std::thread::sleep(std::time::Duration::from_millis(1200));
            before.len() >= 4 && before.iter().all(|state| state.contains("sleeping")) && states() == before
        });
        gate.set_status(CL_COMPLETE);
        waiter.join().unwrap();
    };
    in_child(&[], test).assert_success();
}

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
    std::thread::spawn(move || queue.finish());
    std::thread::spawn(move || {
        loop {
            digits.append(&other, 0, &[]).wait();
        }
    });
    gate.set_status(CL_COMPLETE);
    std::thread::sleep(std::time::Duration::from_millis(moment));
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
    let is_nvidia = support::platform().devices()[0].info::<cl_uint>(CL_DEVICE_VENDOR_ID) == 0x10de;
    assert_eq!(output.stdout, if is_nvidia { "refused\n" } else { "132\n" });
}
