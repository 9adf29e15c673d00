//! The promises of `docs/manual/events.md`, and the rest of queues and events.

use crate::helpers::common::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, mpsc};
use support::cl::*;
use support::{Context, Event, Local, QueueExt, Range, check, create, in_child};

const DEPENDENCY_FAILED: cl_int = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

#[test]
fn p1_work_that_callbacks_enqueue_starts_without_a_flush() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, digits) = (context.queue(), Digits::new(&context));
        for round in 1..=50u32 {
            queue.write(&digits.number, &[round]);
            let (report, result) = mpsc::channel();
            let (queue, number) = (queue.clone(), digits.number.clone());
            digits.append(&queue, 7, &[]).on(CL_COMPLETE, move |_| {
                let mut bytes = Box::new([0; 4]);
                // SAFETY: the second callback keeps the bytes until the read is complete.
                let read = unsafe { start_read(&queue, &number, (0, 4), bytes.as_mut_ptr(), &[]) }.unwrap();
                read.on(CL_COMPLETE, move |status| report.send((status, u32::from_ne_bytes(*bytes))).unwrap());
            });
            assert_eq!(result.recv().unwrap(), (CL_COMPLETE, round * 10 + 7));
        }
    });
}

#[test]
fn p2_a_long_chain_behind_an_open_gate_is_enqueued_whole_and_runs_in_order() {
    let source = "kernel void step(global uint *v, local uint *tiles, uint k) {
        local uint *tile = tiles + k % 3 * 1024;
        uint i = get_local_id(0);
        tile[i] = v[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        v[i] = tile[(i + 1) % 16] * 31 + k;
    }";
    let context = Context::new();
    let (queues, step) =
        ([context.queue(), context.queue_with(OUT_OF_ORDER)], context.build(source, "").kernel("step"));
    let mut want: [u32; 16] = std::array::from_fn(|index| index as u32);
    let (values, gate) = (context.buffer(&want), context.user_event());
    let mut last = gate.clone();
    for k in 0..10_000u32 {
        step.set_args(&[&values, &Local(64 + k as usize % 3 * 4096), &k]);
        last = queues[k as usize / 100 % 2].launch(&step, Range::new(&[16]).local(&[16]), &[&last]);
        want = std::array::from_fn(|index| want[(index + 1) % 16].wrapping_mul(31).wrapping_add(k));
    }
    assert_eq!(last.status(), CL_QUEUED);
    gate.set_status(CL_COMPLETE);
    last.wait();
    assert_eq!(queues[0].read(&values), want);
}

#[test]
fn p2_a_running_kernel_holds_up_neither_an_enqueue_nor_the_event_before_it() {
    let test = || {
        let context = Context::new();
        let (queue, digits) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), Digits::new(&context));
        // It gives up after some seconds, so that a failure here never leaves a GPU spinning.
        let source =
            "kernel void spin(volatile global uint *flag, ulong iterations) { while (!*flag && --iterations) {} }";
        let is_cpu = context.device().info::<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU != 0;
        let iterations: u64 = if is_cpu { 1 << 34 } else { 1 << 19 };
        let (spin, flag) = (context.build(source, "").kernel("spin"), context.buffer(&[1u32]));
        queue.run(&spin, 1, &[&flag, &iterations]);
        // In shared memory, the kernel sees what the host writes here.
        let mapped = map(&queue, &flag, CL_MAP_WRITE, (0, 4));
        mapped.fill(0);
        let before = fill(&queue, &digits.number, &[0], 0, 4).unwrap();
        // On a GPU the two could otherwise gather into one batch, and complete together.
        queue.flush();
        let spinning = queue.launch(&spin, 1, &[]);
        before.wait();
        eventually(|| spinning.status() == CL_RUNNING);
        // The first needs a new pipeline.
        (1..=3).for_each(|digit| drop(digits.append(&queue, digit, &[])));
        assert_eq!(spinning.status(), CL_RUNNING);
        eventually(|| {
            mapped.fill(1);
            spinning.status() == CL_COMPLETE
        });
        assert_eq!(digits.read(&queue), 123);
    };
    in_child(&[("VULCL_MEMORY", "shared")], test).assert_success();
}

#[test]
fn p3_held_work_holds_back_neither_another_queue_nor_its_own_out_of_order_one() {
    let context = Context::new();
    let (held, free, digits) = (context.queue(), context.queue_with(OUT_OF_ORDER), Digits::new(&context));
    let gate = context.user_event();
    let first = digits.append(&held, 1, &[&gate]);
    let second = digits.append(&free, 2, &[&first]);
    digits.append(&free, 3, &[]).wait();
    assert_eq!((digits.read(&free), first.status(), second.status()), (3, CL_QUEUED, CL_QUEUED));
    gate.set_status(CL_COMPLETE);
    free.finish();
    assert_eq!(digits.read(&free), 312);
}

#[test]
fn p4_a_command_is_never_seen_running_before_its_dependency_is_complete() {
    let context = Context::new();
    let (queue, digits) = (context.queue(), Digits::new(&context));
    let chain: Vec<_> = (0..500).map(|_| digits.append(&queue, 0, &[])).collect();
    let mut seen = vec![CL_QUEUED; chain.len()];
    eventually(|| {
        // From the back, so that a dependency is read after its dependant.
        let mut now: Vec<_> = chain.iter().rev().map(Event::status).collect();
        now.reverse();
        assert!(now.windows(2).all(|pair| pair[1] > CL_RUNNING || pair[0] == CL_COMPLETE), "{now:?}");
        assert!(now.iter().zip(&seen).all(|(now, before)| now <= before));
        seen = now;
        seen[seen.len() - 1] == CL_COMPLETE
    });
}

#[test]
fn p4_host_memory_passes_from_a_read_to_a_write_without_a_wait() {
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, from, to) = (context.queue(), Digits::new(&context), Digits::new(&context));
        let (gate, mut between) = (context.user_event(), [0; 4]);
        from.append(&queue, 4, &[&gate]);
        // SAFETY: `between` outlives the blocking read below.
        unsafe {
            start_read(&queue, &from.number, (0, 4), between.as_mut_ptr(), &[]).unwrap();
            start_write(&queue, &to.number, (0, 4), between.as_ptr(), &[]).unwrap();
        }
        to.append(&queue, 2, &[]);
        gate.set_status(CL_COMPLETE);
        assert_eq!(to.read(&queue), 42);
    });
}

#[test]
fn p5_p6_callbacks_run_once_in_order_with_the_status_that_they_asked_for() {
    let context = Context::new();
    let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
    let first = digits.append(&queue, 1, &[&gate]);
    let second = digits.append(&queue, 2, &[]);
    let (report, calls) = mpsc::channel();
    let watch = |event: &Event, name: &'static str, status| {
        let report = report.clone();
        event.on(status, move |given| report.send((name, given)).unwrap());
    };
    watch(&second, "second", CL_COMPLETE);
    watch(&second, "second", CL_RUNNING);
    watch(&first, "first", CL_COMPLETE);
    watch(&first, "first again", CL_COMPLETE);
    watch(&first, "first", CL_RUNNING);
    watch(&first, "first", CL_SUBMITTED);
    gate.set_status(CL_COMPLETE);
    second.wait();
    watch(&first, "late", CL_SUBMITTED);
    drop(report);
    let want = [
        ("first", CL_SUBMITTED),
        ("first", CL_RUNNING),
        ("first", CL_COMPLETE),
        ("first again", CL_COMPLETE),
        ("second", CL_RUNNING),
        ("second", CL_COMPLETE),
        ("late", CL_SUBMITTED),
    ];
    assert_eq!(calls.iter().collect::<Vec<_>>(), want);
}

#[test]
fn p7_each_of_many_callbacks_can_wait_for_a_later_one() {
    let context = Context::new();
    let (queue, digits) = (context.queue(), Arc::new(Digits::new(&context)));
    let (gate, links) = (context.user_event(), [(); 9].map(|()| context.user_event()));
    for digit in 1..links.len() {
        let (queue, digits) = (queue.clone(), digits.clone());
        let (earlier, later) = (links[digit - 1].clone(), links[digit].clone());
        gate.on(CL_COMPLETE, move |_| {
            later.wait();
            digits.append(&queue, digit as u32, &[]);
            queue.finish();
            earlier.set_status(CL_COMPLETE);
        });
    }
    let last = links[8].clone();
    gate.on(CL_COMPLETE, move |_| last.set_status(CL_COMPLETE));
    gate.set_status(CL_COMPLETE);
    links[0].wait();
    assert_eq!(digits.read(&queue), 87_654_321);
}

#[test]
fn p7_a_callback_that_blocks_elsewhere_stops_no_command() {
    let context = Context::new();
    let (queue, digits) = (context.queue(), Digits::new(&context));
    let ((release, released), (report, entered)) = (mpsc::channel::<()>(), mpsc::channel());
    digits.append(&queue, 1, &[]).on(CL_COMPLETE, move |_| {
        report.send(()).unwrap();
        released.recv().unwrap_err();
    });
    entered.recv().unwrap();
    digits.append(&queue, 2, &[]);
    assert_eq!(digits.read(&queue), 12);
    drop(release);
}

#[test]
fn p8_an_error_follows_wait_lists_but_not_the_queues_order() {
    let context = Context::new();
    let (queue, other, digits) = (context.queue(), context.queue(), Digits::new(&context));
    let (slow, failing) = (context.user_event(), context.user_event());
    digits.append(&queue, 1, &[&slow]);
    let failed = digits.append(&queue, 2, &[&failing]);
    let next = digits.append(&queue, 3, &[]);
    let listing = digits.append(&other, 4, &[&other.marker(&[&failed])]);
    let (report, given) = mpsc::channel();
    listing.on(CL_RUNNING, move |status| report.send(status).unwrap());

    failing.set_status(-77);
    assert_eq!((listing.try_wait(), given.recv().unwrap()), (DEPENDENCY_FAILED, DEPENDENCY_FAILED));
    assert_eq!((failing.status(), failed.status(), next.status()), (-77, DEPENDENCY_FAILED, CL_QUEUED));
    assert_eq!(digits.append(&other, 5, &[&failed]).status(), DEPENDENCY_FAILED);
    other.finish();
    let mut untouched = 9u32;
    let (memory, host, list) = (digits.number.raw(), (&raw mut untouched).cast(), failing.raw());
    // SAFETY: the read blocks, and has room.
    let code = unsafe { clEnqueueReadBuffer(other.raw(), memory, CL_TRUE, 0, 4, host, 1, &list, null_mut()) };
    assert_eq!((code, untouched), (DEPENDENCY_FAILED, 9));

    slow.set_status(CL_COMPLETE);
    assert_eq!(digits.read(&queue), 13);
}

#[test]
fn p8_finish_waits_for_what_stands_before_a_failed_command() {
    let context = Context::new();
    let (queue, digits) = (context.queue(), Digits::new(&context));
    let (slow, failing) = (context.user_event(), context.user_event());
    let first = digits.append(&queue, 1, &[&slow]);
    digits.append(&queue, 2, &[&failing]);
    failing.set_status(-1);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            slow.set_status(CL_COMPLETE);
        });
        queue.finish();
        assert_eq!(first.status(), CL_COMPLETE);
    });
}

#[test]
fn p9_a_user_event_that_nobody_can_set_fails() {
    let context = Context::new();
    let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
    let (report, given) = mpsc::channel();
    gate.on(CL_COMPLETE, move |status| report.send(status).unwrap());
    let held = digits.append(&queue, 1, &[&gate]);
    drop(gate);
    assert_eq!(held.try_wait(), DEPENDENCY_FAILED);
    assert!(given.recv().unwrap() < 0);
    assert_eq!(digits.read(&queue), 0);
}

#[test]
fn p9_a_pending_callback_may_still_set_its_released_event() {
    extern "C" fn set_when_told(event: cl_event, _: cl_int, told: *mut c_void) {
        // SAFETY: the test passes a reference to a live event, and the driver a live event.
        unsafe {
            Event::from_raw(told).wait();
            check(clSetUserEventStatus(event, CL_COMPLETE));
        }
    }
    let context = Context::new();
    let (queue, digits) = (context.queue(), Digits::new(&context));
    let (gate, told) = (context.user_event(), context.user_event());
    digits.append(&queue, 1, &[&gate]);
    // SAFETY: the callback takes over the reference.
    check(unsafe { clSetEventCallback(gate.raw(), CL_SUBMITTED, Some(set_when_told), told.clone().into_raw()) });
    drop(gate);
    told.set_status(CL_COMPLETE);
    assert_eq!(digits.read(&queue), 1);
}

#[test]
fn markers_and_barriers_order_an_out_of_order_queue() {
    let context = Context::new();
    let (queue, digits) = (context.queue_with(OUT_OF_ORDER), Digits::new(&context));
    let [first_gate, second_gate] = [(); 2].map(|()| context.user_event());
    digits.append(&queue, 1, &[&first_gate]);
    let marker = queue.marker(&[]);
    digits.append(&queue, 2, &[]).wait();
    queue.barrier(&[&second_gate]);
    let behind_the_list = digits.append(&queue, 3, &[]);
    queue.barrier(&[]);
    let behind_all = digits.append(&queue, 4, &[]);
    assert_eq!(behind_the_list.status(), CL_QUEUED);
    second_gate.set_status(CL_COMPLETE);
    behind_the_list.wait();
    assert_eq!((marker.status(), behind_all.status()), (CL_QUEUED, CL_QUEUED));
    first_gate.set_status(CL_COMPLETE);
    assert_eq!((digits.read(&queue), marker.status()), (2314, CL_COMPLETE));
}

#[test]
fn threads_that_share_a_queue_lose_no_launch() {
    let context = Context::new();
    let (queue, count) = (context.queue(), context.buffer(&[0u32]));
    let program = context.build("kernel void bump(global uint *n) { ++*n; }", "");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let bump = program.kernel("bump");
                for round in 0..500 {
                    let event = queue.launch(bump.set_args(&[&count]), 1, &[]);
                    if round % 50 == 0 {
                        event.wait();
                    }
                }
            });
        }
    });
    assert_eq!(queue.read(&count), [2000]);
}

#[test]
fn profiling_times_rise_along_a_queue_and_lie_within_the_hosts() {
    fn host_now() -> u64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }
    let source = "kernel void churn(global uint *x, uint iterations) {
        uint s = *x; for (uint i = 0; i < iterations; i++) s = (s ^ s >> 7) * 747796405u + i; *x = s; }";
    let context = Context::new();
    let (queue, churn) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), context.build(source, "").kernel("churn"));
    let (word, gate, mut host, before) = (context.buffer(&[1u32]), context.user_event(), [0; 4], host_now());
    let events = [
        queue.marker(&[&gate]),
        queue.launch(churn.set_args(&[&word, &5_000_000u32]), 1, &[]),
        queue.marker(&[]),
        queue.launch(churn.set_args(&[&word, &1u32]), 1, &[]),
        // SAFETY: `host` outlives the wait below.
        unsafe { start_read(&queue, &word, (0, 4), host.as_mut_ptr(), &[]) }.unwrap(),
    ];
    // SAFETY: a query for no bytes writes nothing.
    let ask = |event: &Event| unsafe {
        clGetEventProfilingInfo(event.raw(), CL_PROFILING_COMMAND_END, 0, null_mut(), null_mut())
    };
    let plain = context.queue().marker(&[]);
    assert_eq!([&events[1], &gate, &plain].map(ask), [CL_PROFILING_INFO_NOT_AVAILABLE; 3]);
    gate.set_status(CL_COMPLETE);
    queue.finish();
    let (after, mut previous_end) = (host_now(), before);
    for event in &events {
        let [queued, submitted, started, ended] =
            [0, 1, 2, 3].map(|step| event.time(CL_PROFILING_COMMAND_QUEUED + step));
        assert!([before, queued, submitted, started, ended, after].is_sorted() && previous_end <= started);
        previous_end = ended;
    }
    // No processor does five million dependent iterations in a millisecond.
    assert!(events[1].time(CL_PROFILING_COMMAND_END) - events[1].time(CL_PROFILING_COMMAND_START) > 1_000_000);
}

#[test]
fn an_event_tells_of_its_queue_even_after_that_is_released() {
    let context = Context::new();
    let queue = context.queue_with(CL_QUEUE_PROFILING_ENABLE);
    let (event, raw) = (queue.barrier(&[]), queue.raw());
    assert_eq!(
        queue.info_vec::<u64>(CL_QUEUE_PROPERTIES_ARRAY),
        [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0]
    );
    drop(queue);
    assert_eq!(event.info::<cl_command_type>(CL_EVENT_COMMAND_TYPE), CL_COMMAND_BARRIER);
    assert_eq!(event.info::<usize>(CL_EVENT_CONTEXT), context.raw().addr());
    assert_eq!(event.info::<usize>(CL_EVENT_COMMAND_QUEUE), raw.addr());
    // SAFETY: the event keeps its queue.
    check(unsafe { clFinish(raw) });
}

#[test]
#[expect(deprecated)]
fn the_calls_of_opencl_1_0_change_and_order_a_queue() {
    unsafe extern "C" {
        fn clSetCommandQueueProperty(queue: cl_command_queue, bits: u64, enable: cl_bool, former: *mut u64) -> cl_int;
    }
    let context = Context::new();
    let (queue, digits, gate) = (context.queue_with(OUT_OF_ORDER), Digits::new(&context), context.user_event());
    let (mut former, mut marker) = (0, null_mut());
    digits.append(&queue, 1, &[&gate]);
    // SAFETY: the handles are live, and the places are writable.
    let marker = unsafe {
        check(clSetCommandQueueProperty(queue.raw(), OUT_OF_ORDER, CL_FALSE, &mut former));
        digits.append(&queue, 2, &[]);
        check(clEnqueueWaitForEvents(queue.raw(), 1, &mut gate.raw()));
        check(clEnqueueBarrier(queue.raw()));
        check(clEnqueueMarker(queue.raw(), &mut marker));
        Event::from_raw(marker)
    };
    assert_eq!((former, queue.info::<u64>(CL_QUEUE_PROPERTIES)), (OUT_OF_ORDER, 0));
    gate.set_status(CL_COMPLETE);
    marker.wait();
    assert_eq!(digits.read(&queue), 12);
}

#[test]
#[expect(deprecated)]
fn wrong_arguments_get_their_codes() {
    extern "C" fn never(_: cl_event, _: cl_int, _: *mut c_void) {}
    let (context, other) = (Context::new(), Context::new());
    let (queue, user, foreign) = (context.queue(), context.user_event(), other.user_event());
    let (marker, stale) = (queue.marker(&[]), context.user_event().raw());
    let (q, device) = (queue.raw(), context.device().raw());
    user.set_status(CL_COMPLETE);
    // SAFETY: each pointer is null or valid, and the driver looks handles up before it uses them.
    unsafe {
        let with = |list: &[u64]| {
            create(|code| clCreateCommandQueueWithProperties(context.raw(), device, list.as_ptr(), code))
        };
        let bits = CL_QUEUE_PROPERTIES.into();
        assert_eq!(with(&[bits, 1 << 20, 0]), Err(CL_INVALID_VALUE));
        assert_eq!(with(&[0x7777, 0, 0]), Err(CL_INVALID_VALUE));
        assert_eq!(with(&[bits, OUT_OF_ORDER | CL_QUEUE_ON_DEVICE, 0]), Err(CL_INVALID_QUEUE_PROPERTIES));
        assert_eq!(clSetUserEventStatus(user.raw(), CL_COMPLETE), CL_INVALID_OPERATION);
        assert_eq!(clSetUserEventStatus(foreign.raw(), CL_RUNNING), CL_INVALID_VALUE);
        assert_eq!(clSetUserEventStatus(marker.raw(), CL_COMPLETE), CL_INVALID_EVENT);
        assert_eq!(clSetEventCallback(user.raw(), CL_QUEUED, Some(never), null_mut()), CL_INVALID_VALUE);
        assert_eq!(clWaitForEvents(2, [user.raw(), foreign.raw()].as_ptr()), CL_INVALID_CONTEXT);
        assert_eq!(clWaitForEvents(1, &stale), CL_INVALID_EVENT);
        assert_eq!(clEnqueueMarkerWithWaitList(q, 1, &foreign.raw(), null_mut()), CL_INVALID_CONTEXT);
        assert_eq!(clEnqueueMarkerWithWaitList(q, 1, &stale, null_mut()), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(clEnqueueMarkerWithWaitList(q, 1, &q, null_mut()), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(clEnqueueMarkerWithWaitList(q, 1, null(), null_mut()), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(clEnqueueMarkerWithWaitList(q, 0, &user.raw(), null_mut()), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(clEnqueueWaitForEvents(q, 1, [stale].as_mut_ptr()), CL_INVALID_EVENT);
        assert_eq!(clFinish(user.raw()), CL_INVALID_COMMAND_QUEUE);
    }
}
