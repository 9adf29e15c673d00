//! Releasing with work in flight, running out of memory, and what memory is left behind.

use crate::helpers::common::*;
use std::ptr::null_mut;
use std::sync::mpsc;
use support::cl::*;
use support::{Buffer, Context, Event, QueueExt, create, in_child};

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
        // A thread that spins is never asleep, and one that polls keeps making context switches.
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
