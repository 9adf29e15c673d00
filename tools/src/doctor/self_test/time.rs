//! Rates, and a launch that is long enough for the system to reset the GPU, were it submitted whole.

use super::math;
use crate::doctor::session::{Session, expect, in_groups};
use anyhow::Result;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};
use vulcl_client::{Kernel, Queue, Range, call};

pub const SOURCE: &str = include_str!("../../../../kernels/self_test/time.cl");

/// The mean seconds that one `run` takes. It runs once to warm up, and then for about `time`.
fn seconds(time: Duration, mut run: impl FnMut()) -> f64 {
    run();
    let (started, mut runs) = (Instant::now(), 0u32);
    while runs == 0 || started.elapsed() < time {
        run();
        runs += 1;
    }
    started.elapsed().as_secs_f64() / f64::from(runs)
}

/// The mean seconds that `count` launches and a wait for them take.
fn launch_seconds(queue: &Queue, kernel: &Kernel, count: usize, range: Range, time: Duration) -> f64 {
    seconds(time, || {
        (0..count).for_each(|_| queue.submit(kernel, &range));
        queue.finish();
    })
}

/// Measures latencies, bandwidths and arithmetic, each for about `time`.
pub fn rates(session: &Session, time: Duration) -> Result<String> {
    const VECTORS: usize = 2 << 20;
    let mut host = vec![[1u32; 4]; VECTORS];
    let (to, from) = (session.context.buffer(&host), session.context.buffer(&host));
    let copy = session.build(SOURCE, "")?.kernel("copy");
    copy.set_args(&[&to, &from]);
    let launches = |count, items: usize| launch_seconds(&session.queue, &copy, count, items.into(), time);
    let gigabytes = size_of_val(&host[..]) as f64 / 1e9;
    let mut lines = vec![
        format!("a launch and its wait {:.1} µs", launches(1, 1) * 1e6),
        format!("a queued launch {:.1} µs", launches(1000, 1) * 1e3),
        format!("a kernel's copy {:.1} GB/s", 2.0 * gigabytes / launches(1, VECTORS)),
        format!("a read {:.1} GB/s", gigabytes / seconds(time, || session.queue.read_into(&to, &mut host))),
    ];
    let most = session.number(opencl_sys::CL_DEVICE_MAX_WORK_GROUP_SIZE) as usize;
    let by_group = [32, 64, 128, 256, 1024].into_iter().filter(|&group| group <= most).map(|group| {
        let taken = launch_seconds(&session.queue, &copy, 1, in_groups(VECTORS, group), time / 4);
        format!("{:.1} in groups of {group}", 2.0 * gigabytes / taken)
    });
    lines.push(format!("that copy's rate is {}", by_group.collect::<Vec<_>>().join(", ")));
    for real in ["float"].into_iter().chain(math::has_doubles(session).then_some("double")) {
        const ITEMS: usize = 1 << 16;
        let (program, out) = (
            session.build(math::SOURCE, &format!("-DREAL={real}"))?,
            session.context.buffer(&vec![0x3f00_0000u32; 2 * ITEMS + 2]),
        );
        // Enough iterations to outweigh the launch, on a device of any speed.
        let (mut iterations, mut taken) = (1u32, 0.0);
        while taken < time.as_secs_f64() / 100.0 && iterations < 1 << 14 {
            iterations *= 4;
            let kernel = program.kernel("multiply_add");
            taken = launch_seconds(&session.queue, kernel.set_args(&[&out, &iterations]), 1, ITEMS.into(), time / 4);
        }
        lines.push(format!("{real} {:.2} GFLOPS", 16.0 * f64::from(iterations) * ITEMS as f64 / taken / 1e9));
    }
    Ok(lines.join("\n"))
}

/// Runs where buffers are staged, so that the device does the transfers. The fill and the copy are long enough to slice.
pub fn staged(session: &Session, time: Duration) -> Result<String> {
    const WORDS: usize = 32 << 20;
    let mut host: Vec<_> = (0..WORDS as u32).collect();
    let (to, from, queue) = (session.context.buffer(&host), session.context.buffer(&host), session.queue.raw());
    let (half, pattern) = (2 * WORDS, [7u32]);
    // SAFETY: the handles are live, and the pattern has four bytes.
    unsafe {
        call!(clEnqueueFillBuffer(queue, to.raw(), pattern.as_ptr().cast(), 4, 0, half, 0, null(), null_mut())).check();
        call!(clEnqueueCopyBuffer(queue, from.raw(), to.raw(), 0, half, half, 0, null(), null_mut())).check();
    }
    let read = seconds(time, || session.queue.read_into(&to, &mut host));
    expect("a fill and a copy", &host, |index| index.checked_sub(WORDS / 2).map_or(7, |from| from as u32))?;
    Ok(format!("a read {:.1} GB/s", size_of_val(&host[..]) as f64 / 1e9 / read))
}

pub fn long_launch(session: &Session, time: Duration) -> Result<String> {
    let run = |items: usize| {
        // A new program each time, so that the driver has no timings from the earlier launches.
        let (counters, sink) = (session.context.buffer(&[0u32; 1024]), session.context.buffer(&[0u32]));
        let kernel = session.build(SOURCE, "")?.kernel("spin");
        session.queue.submit(kernel.set_args(&[&counters, &sink]), &in_groups(1024, 64));
        session.queue.finish();
        let started = Instant::now();
        session.queue.submit(&kernel, &in_groups(items, 64));
        expect("a count of work-items", &session.queue.read(&counters), |_| items as u32 / 1024 + 1)?;
        anyhow::Ok(started.elapsed())
    };
    let mut items = 1024;
    loop {
        let taken = run(items)?;
        if taken >= time / 2 || items >= 1 << 31 {
            return Ok(format!("{items} work-items in one launch of {taken:.1?}"));
        }
        items = (items * (time.div_duration_f64(taken) as usize).min(32)).min(1 << 31);
    }
}
