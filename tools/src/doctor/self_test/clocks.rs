//! Tests of how long the device says that a kernel took, and of stopping one.

use super::time::SOURCE;
use crate::doctor::session::Session;
use anyhow::{Result, bail, ensure};
use opencl_sys::*;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};
use vulcl_client::{Kernel, Queue, call, create, function, handle, info};

/// The child of [`time_limit`] has this as its `VULCL_KERNEL_TIMEOUT_MS`.
pub const LIMIT_MS: u64 = 20;

handle!(Event, clRetainEvent, clReleaseEvent, clGetEventInfo);

/// Launches one work-item, and gives its event and the host's time once it has ended.
fn run(queue: &Queue, kernel: &Kernel) -> (Event, Duration) {
    let (started, mut event) = (Instant::now(), null_mut());
    // SAFETY: the handles are live, there is one size, and the event's reference is ours.
    unsafe {
        call!(clEnqueueNDRangeKernel(queue.raw(), kernel.raw(), 1, null(), &1, null(), 0, null(), &mut event)).check();
        // The event tells of a failure too.
        function!(clWaitForEvents)(1, &event);
        (Event::from_raw(event), started.elapsed())
    }
}

/// Gives the first answer of `judge` on ever longer launches. Each has twice the iterations of the last, until one takes
/// `long`. Launches like that one are then repeated a few times, since a busy host can spoil any of them.
fn lengthen<T>(
    session: &Session,
    queue: &Queue,
    long: Duration,
    mut judge: impl FnMut(&Event, Duration) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let (kernel, hash) = (session.build(SOURCE, "")?.kernel("chain"), session.context.buffer(&[0u32]));
    // This one waits for the compiler.
    run(queue, kernel.set_args(&[&hash, &1u32]));
    let (mut iterations, mut repeats) = (1u32 << 10, 0);
    while repeats < 5 && iterations != 0 {
        let (event, taken) = run(queue, kernel.set_args(&[&hash, &iterations]));
        if let Some(answer) = judge(&event, taken)? {
            return Ok(Some(answer));
        }
        (iterations, repeats) = if taken < long { (iterations << 1, 0) } else { (iterations, repeats + 1) };
    }
    Ok(None)
}

/// Slices are sized by the device's times, so those must agree with the host's.
pub fn timestamps(session: &Session) -> Result<String> {
    const LONG: Duration = Duration::from_millis(30);
    let (context, device) = (session.context.raw(), session.device.raw());
    // SAFETY: the handles are live, and the new queue's reference is ours.
    let queue =
        unsafe { Queue::from_raw(create!(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE)).check()) };
    let mut last = String::new();
    let agreeing = lengthen(session, &queue, 2 * LONG, |event, taken| {
        // SAFETY: the event is live, and `info` passes a buffer of the size that it states.
        let query =
            |name, size, value, out| unsafe { function!(clGetEventProfilingInfo)(event.raw(), name, size, value, out) };
        let times = [CL_PROFILING_COMMAND_SUBMIT, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END];
        let times: [u64; 3] = times.map(|name| info(name, query));
        ensure!(times.is_sorted(), "a launch's times are out of order: {times:?}");
        let own = Duration::from_nanos(times[2] - times[1]);
        last = format!("{own:.1?} by the device for a launch of {taken:.1?}");
        Ok((taken >= LONG && own >= taken / 2 && own <= taken * 11 / 10).then_some(()))
    })?;
    ensure!(agreeing.is_some(), "the clocks disagree: {last}");
    Ok(last)
}

/// The kernel ends by itself, in well under the 640 ms after which Linux may reset a GPU.
pub fn time_limit(session: &Session) -> Result<String> {
    let long = Duration::from_millis(10 * LIMIT_MS);
    let stopped = lengthen(session, &session.queue, long, |event, taken| {
        Ok((event.info::<cl_int>(CL_EVENT_COMMAND_EXECUTION_STATUS) < 0).then_some(taken))
    })?;
    let Some(taken) = stopped else { bail!("no kernel of up to {long:?} was stopped at its limit of {LIMIT_MS} ms") };
    // A lost device would have failed the launch too.
    let hash = session.context.buffer(&[0u32]);
    session.launch(&session.build(SOURCE, "")?, "chain", 1, &[&hash, &1u32]);
    ensure!(session.queue.read(&hash) == [1], "a launch after the stopped one is wrong");
    Ok(format!("a kernel with a limit of {LIMIT_MS} ms was stopped after {taken:.1?}"))
}
