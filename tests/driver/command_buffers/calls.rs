//! A replay as a command: its event, its errors, what it keeps alive, and how it shows.

use super::appending;
use crate::helpers::common::*;
use crate::helpers::trace::Trace;
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use support::cl::*;
use support::{Context, QueueExt, QueueReplayExt, create, extension, in_child, role};

#[test]
fn a_replay_is_one_command_that_may_be_pending_many_times_and_on_other_queues() {
    let context = Context::new();
    let (queue, other) = (context.queue(), context.queue_with(CL_QUEUE_PROFILING_ENABLE));
    let (buffer, number) = appending(&context, &queue, &[1, 2]);
    let (gate, broken) = (context.user_event(), context.user_event());
    let first = queue.replay(&buffer, &[&gate]);
    let failed = queue.replay(&buffer, &[&broken]);
    let second = queue.replay(&buffer, &[]);
    let third = other.replay(&buffer, &[&second]);
    assert_eq!((context.queue().read(&number)[0], first.status()), (0, CL_QUEUED));
    broken.set_status(-5);
    gate.set_status(CL_COMPLETE);
    eventually(|| third.status() == CL_COMPLETE);
    assert_eq!((queue.read(&number)[0], failed.status()), (121_212, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!(third.info::<u32>(CL_EVENT_COMMAND_TYPE), CL_COMMAND_COMMAND_BUFFER_KHR);
    assert_eq!(third.info::<usize>(CL_EVENT_COMMAND_QUEUE), other.raw().addr());
    let times: Vec<_> = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END).map(|it| third.time(it)).collect();
    assert!(times.is_sorted() && times[2] < times[3], "{times:?}");

    let (empty, _) = appending(&context, &queue, &[]);
    let gate = context.user_event();
    let replay = queue.replay(&empty, &[&gate]);
    assert_eq!(replay.status(), CL_QUEUED);
    gate.set_status(CL_COMPLETE);
    replay.wait();
}

#[test]
fn bad_calls_get_their_codes_and_leave_the_command_buffer_usable() {
    let (context, foreign) = (Context::new(), Context::new());
    let (queue, bytes) = (context.queue(), context.buffer(&[0u8; 8]));
    let make = |queues: &[cl_command_queue], properties: &[u64]| {
        let (count, queues) = (queues.len() as u32, queues.as_ptr());
        // SAFETY: the queues are as many as stated, and the properties end in 0.
        create(|code| unsafe { extension!(clCreateCommandBufferKHR_t)(count, queues, properties.as_ptr(), code) }).err()
    };
    assert_eq!(make(&[], &[0]), Some(CL_INVALID_VALUE));
    assert_eq!(make(&[queue.raw(); 2], &[0]), Some(CL_INVALID_VALUE));
    assert_eq!(make(&[bytes.raw()], &[0]), Some(CL_INVALID_COMMAND_QUEUE));
    const FLAGS: u64 = CL_COMMAND_BUFFER_FLAGS_KHR;
    for properties in [&[FLAGS, 8, 0][..], &[FLAGS, 0, FLAGS, 0, 0], &[7, 0, 0]] {
        assert_eq!(make(&[queue.raw()], properties), Some(CL_INVALID_VALUE));
    }

    let buffer = queue.command_buffer();
    let point = buffer.fill((&bytes, 0), &[3], 4, &[]).unwrap();
    for stray in [0, point + 1] {
        assert_eq!(buffer.barrier(&[point, stray]), Err(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR));
    }
    assert_eq!(buffer.fill((&bytes, 8), &[3], 4, &[]), Err(CL_INVALID_VALUE));
    assert_eq!(buffer.fill((&foreign.buffer(&[0u8; 8]), 0), &[3], 4, &[]), Err(CL_INVALID_CONTEXT));
    assert_eq!(buffer.copy((&bytes, 0), (&bytes, 2), 4, &[]), Err(CL_MEM_COPY_OVERLAP));
    let unset = context.build("kernel void unset(int n) {}", "").kernel("unset");
    assert_eq!(buffer.try_launch(&unset, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
    // SAFETY: each pointer is null or leads to what it should.
    unsafe {
        let (barrier, raw, mut handle) = (extension!(clCommandBarrierWithWaitListKHR_t), buffer.raw(), null_mut());
        let call = |buffer, queue, properties, count, handle| {
            barrier(buffer, queue, properties, count, null(), null_mut(), handle)
        };
        assert_eq!(call(bytes.raw(), null_mut(), null(), 0, null_mut()), CL_INVALID_COMMAND_BUFFER_KHR);
        assert_eq!(call(raw, queue.raw(), null(), 0, null_mut()), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(call(raw, null_mut(), [1, 0, 0].as_ptr(), 0, null_mut()), CL_INVALID_VALUE);
        assert_eq!(call(raw, null_mut(), null(), 1, null_mut()), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
        assert_eq!(call(raw, null_mut(), null(), 0, &raw mut handle), CL_INVALID_VALUE);
    }
    assert_eq!(queue.try_replay(&buffer, &[]).err(), Some(CL_INVALID_OPERATION));
    assert_eq!(buffer.info::<u32>(CL_COMMAND_BUFFER_STATE_KHR), CL_COMMAND_BUFFER_STATE_RECORDING_KHR);

    buffer.finalize();
    assert_eq!(buffer.info::<u32>(CL_COMMAND_BUFFER_STATE_KHR), CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR);
    assert_eq!((buffer.try_finalize(), buffer.barrier(&[])), (CL_INVALID_OPERATION, Err(CL_INVALID_OPERATION)));
    assert_eq!(foreign.queue().try_replay(&buffer, &[]).err(), Some(CL_INVALID_CONTEXT));
    assert_eq!(queue.try_replay(&buffer, &[&foreign.queue().marker(&[])]).err(), Some(CL_INVALID_CONTEXT));
    // SAFETY: the command buffer is live, and has a queue of its own.
    let own = unsafe { extension!(clEnqueueCommandBufferKHR_t)(0, null_mut(), buffer.raw(), 0, null(), null_mut()) };
    assert_eq!((own, queue.read(&bytes)), (CL_SUCCESS, vec![3, 3, 3, 3, 0, 0, 0, 0]));
}

#[test]
fn a_replay_keeps_all_that_it_uses_and_then_lets_go() {
    let context = Context::new();
    let (queue, result, gate) = (context.queue(), context.buffer(&[0u32]), context.user_event());
    let (sender, destroyed) = mpsc::channel();
    let replay = {
        let source = "kernel void append(global uint *n, uint digit) { *n = *n * 10 + digit; }";
        let (buffer, number) = (context.queue().command_buffer(), context.buffer(&[4u32]));
        on_destruction(&number, move || sender.send(()).unwrap());
        buffer.launch(context.build(source, "").kernel("append").set_args(&[&number, &2u32]), 1, &[]);
        buffer.copy((&number, 0), (&result, 0), 4, &[]).unwrap();
        drop(number);
        buffer.finalize();
        queue.replay(&buffer, &[&gate]);
        queue.replay(&buffer, &[])
    };
    assert!(destroyed.try_recv().is_err());
    gate.set_status(CL_COMPLETE);
    replay.wait();
    assert_eq!(queue.read(&result), [422]);
    destroyed.recv().unwrap();
}

#[test]
fn a_trace_and_its_summary_name_the_command_buffer_and_its_kernels() {
    let _context = role().is_none().then(Context::new);
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = in_child(&[("VULCL_TRACE", file.path().to_str().unwrap())], || {
        let context = Context::new();
        let queue = context.queue();
        let (buffer, _) = appending(&context, &queue, &[1, 2, 3]);
        (0..2).for_each(|_| queue.replay(&buffer, &[]).wait());
    })
    .assert_success();
    let replays: Vec<_> =
        Trace::read(file.path()).slices.into_iter().filter(|it| it.name == "command buffer").collect();
    assert_eq!(replays.len(), 2);
    assert!(replays.iter().all(|it| it.arguments["commands"] == 3 && it.arguments["kernels"] == "append"));
    let row = output.stderr.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    assert!(
        row.into_iter().any(|it| matches!(it[..], ["command", "buffer", "1", "2", _, _, _, _, _, "append"])),
        "{}",
        output.stderr
    );
}
