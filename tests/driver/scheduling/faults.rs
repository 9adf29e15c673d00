//! Faults at the Vulkan border. One program runs again and again, and each time the fault strikes one call later.

use crate::helpers::common::*;
use crate::helpers::faulty_vulkan::{self, Fault, Waits};
use std::collections::BTreeSet;
use std::ptr::{null, null_mut};
use std::sync::mpsc;
use support::cl::*;
use support::{Buffer, Context, Event, Kernel, Queue, QueueExt, QueueReplayExt, create};

const SOURCE: &str = "constant uint digits[] = {1, 2, 3, 4};
kernel void append(global uint *n, uint index) { *n = *n * 10 + digits[index]; }
kernel void fetch(global uint *n, read_only image2d_t image) { *n += read_imageui(image, (int2)(0)).x; }";
/// Large enough to be a host step of its own.
const BYTES: usize = 1 << 20;

/// All that one run makes before it enqueues.
struct Objects {
    queues: [Queue; 2],
    append: Kernel,
    fetch: Kernel,
    number: Buffer<u8>,
    image: Buffer<u8>,
    gate: Event,
}

fn make_objects() -> Result<Objects, cl_int> {
    let context = Context::try_new()?;
    // SAFETY: the context is live, and a success gives us a reference.
    // It comes first, since a small buffer's first allocation may fail without harm.
    let number = unsafe { Buffer::from_raw(create(|code| clCreateBuffer(context.raw(), 0, BYTES, null_mut(), code))?) };
    let program = context.try_build(SOURCE, "").map_err(|error| error.code)?;
    let (format, mut texel) =
        (cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_UNSIGNED_INT32 }, 5000u32);
    let (raw, texel) = (context.raw(), (&raw mut texel).cast());
    // SAFETY: the handles are live, the texel outlives the call, a description may be all zeros, and a success gives us
    // a reference.
    unsafe {
        let kernel = |name: &std::ffi::CStr| create(|code| clCreateKernel(program.raw(), name.as_ptr(), code));
        let queue = |properties| {
            let list = [CL_QUEUE_PROPERTIES.into(), properties, 0];
            create(|code| clCreateCommandQueueWithProperties(raw, context.device().raw(), list.as_ptr(), code))
        };
        let shape =
            cl_image_desc { image_type: CL_MEM_OBJECT_IMAGE2D, image_width: 1, image_height: 1, ..std::mem::zeroed() };
        let image = |code| clCreateImage(raw, CL_MEM_COPY_HOST_PTR, &format, &shape, texel, code);
        Ok(Objects {
            queues: [Queue::from_raw(queue(0)?), Queue::from_raw(queue(CL_QUEUE_PROFILING_ENABLE)?)],
            append: Kernel::from_raw(kernel(c"append")?),
            fetch: Kernel::from_raw(kernel(c"fetch")?),
            number,
            image: Buffer::from_raw(create(image)?),
            gate: context.user_event(),
        })
    }
}

/// One launch, by way of a command buffer.
fn replay_of(queue: &Queue, kernel: &Kernel, after: &[&Event]) -> Result<Event, cl_int> {
    let buffer = queue.command_buffer();
    buffer.try_launch(kernel, 1, &[])?;
    match buffer.try_finalize() {
        CL_SUCCESS => queue.try_replay(&buffer, after),
        code => Err(code),
    }
}

/// Enqueues a chain across two queues, in which each command lists the one before, until a call fails.
///
/// # Safety
/// `host` has [`BYTES`] bytes until the events have finished.
unsafe fn enqueue_chain(objects: &Objects, host: *mut u8, events: &mut Vec<Event>) -> Result<(), cl_int> {
    let Objects { queues, append, fetch, number, image, gate } = objects;
    for step in 0..8_u32 {
        let (queue, after) = (&queues[step as usize % 2], &[events.last().unwrap_or(gate)]);
        let event = match step {
            // SAFETY: as the caller promises.
            0 => unsafe { start_write(queue, number, (0, BYTES), host, after) },
            4 => replay_of(queue, append.set_args(&[number, &(step - 1)]), after),
            1..=3 => queue.try_launch(append.set_args(&[number, &(step - 1)]), 1, after),
            5 => queue.try_launch(fetch.set_args(&[number, image]), 1, after),
            // SAFETY: as the caller promises.
            _ => unsafe { start_read(queue, number, (0, if step == 6 { 4 } else { BYTES }), host, after) },
        };
        events.push(event?);
    }
    Ok(())
}

/// Checks what must hold whatever fails. Gives the first error of a call or an event.
fn run_program() -> Result<(), cl_int> {
    let (objects, mut host, mut events) = (make_objects()?, vec![0; BYTES], Vec::new());
    // SAFETY: `host` outlives the waits below.
    let enqueued = unsafe { enqueue_chain(&objects, host.as_mut_ptr(), &mut events) };
    let (sender, calls) = mpsc::channel();
    for (index, event) in events.iter().enumerate() {
        let sender = sender.clone();
        event.on(CL_COMPLETE, move |status| sender.send((index, status)).unwrap());
    }
    drop(sender);
    std::thread::scope(|scope| {
        for event in &events {
            scope.spawn(move || assert_eq!(event.try_wait() == CL_SUCCESS, event.status() == CL_COMPLETE));
        }
        // SAFETY: the queue is live.
        scope.spawn(|| unsafe { clFinish(objects.queues[0].raw()) });
        objects.gate.set_status(CL_COMPLETE);
    });
    let statuses: Vec<_> = events.iter().map(Event::status).collect();
    let mut calls: Vec<_> = calls.iter().collect();
    calls.sort_unstable();
    assert_eq!(calls, statuses.iter().copied().enumerate().collect::<Vec<_>>(), "each callback runs once");
    let complete = statuses.iter().take_while(|&&status| status == CL_COMPLETE).count();
    assert!(statuses[complete..].iter().all(|&status| status < 0), "a command outlived its dependency: {statuses:?}");
    statuses.get(complete).map_or(enqueued, |&status| Err(status))?;
    assert_eq!(host[..4], 6234u32.to_ne_bytes());
    Ok(())
}

/// The next context opens the device afresh, and so makes every object again.
fn lose_device() {
    let context = Context::new();
    let (queue, buffer) = (context.queue(), context.buffer(&[0u8; 4]));
    faulty_vulkan::arm(Fault::Loss(Waits::Fail), 0);
    // The completion thread may meet the loss first, and then the call itself fails.
    assert!(!fill(&queue, &buffer, &[1], 0, 4).is_ok_and(|event| event.try_wait() == CL_SUCCESS));
    faulty_vulkan::disarm();
    // SAFETY: the queue is live.
    let refused = unsafe { clEnqueueMarkerWithWaitList(queue.raw(), 0, null(), null_mut()) };
    assert_eq!(refused, CL_OUT_OF_RESOURCES, "the old context goes on");
}

/// Gives the functions in which the fault made the program fail.
fn sweep(fault: Fault) -> BTreeSet<&'static str> {
    let mut failed_in = BTreeSet::new();
    // A driver that polls looks at its timeline thousands of times.
    for skipped in (0..150).chain((0..20).map(|doublings| 150 << doublings)) {
        lose_device();
        faulty_vulkan::arm(fault, skipped);
        let outcome = run_program();
        let Some(function) = faulty_vulkan::disarm() else {
            assert_eq!(outcome, Ok(()));
            break;
        };
        if let Err(code) = outcome {
            let expected = [CL_OUT_OF_RESOURCES, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_BUILD_PROGRAM_FAILURE];
            assert!(expected.contains(&code), "{code} after {fault:?} in {function:?}");
            failed_in.insert(function.to_str().unwrap());
        }
        if fault != Fault::NoMemory {
            // A loss that came after the program's last look at the device is found now, by the image's upload.
            drop(make_objects());
        }
        assert_eq!(run_program(), Ok(()), "in a new context after {fault:?} in {function:?}");
    }
    failed_in
}

#[test]
fn any_allocation_or_submission_may_fail() {
    in_each_memory_mode(|| {
        faulty_vulkan::install();
        let failed_in = sweep(Fault::NoMemory);
        for function in ["vkCreateDevice", "vkAllocateMemory", "vkCreateShaderModule", "vkQueueSubmit"] {
            assert!(failed_in.contains(function), "{failed_in:?}");
        }
    });
}

#[test]
fn the_device_may_be_lost_at_any_moment() {
    in_each_memory_mode(|| {
        faulty_vulkan::install();
        for waits in [Waits::Fail, Waits::Succeed] {
            let failed_in = sweep(Fault::Loss(waits));
            assert!(failed_in.contains("vkQueueSubmit") && failed_in.len() > 1, "{failed_in:?}");
        }
    });
}

#[test]
fn a_loss_that_only_submissions_report_ends_the_wait() {
    in_each_memory_mode(|| {
        faulty_vulkan::install();
        let context = Context::new();
        let (queue, nothing) = (context.queue(), context.build("kernel void nothing() {}", "").kernel("nothing"));
        // The launch's own submission goes through.
        faulty_vulkan::arm(Fault::Loss(Waits::TimeOut), 1);
        let launch = queue.launch(&nothing, 1, &[]);
        assert_ne!(launch.try_wait(), CL_SUCCESS);
        assert_eq!(launch.status(), CL_OUT_OF_RESOURCES);
        assert_ne!(faulty_vulkan::disarm(), Some(c"vkQueueSubmit"));
    });
}
