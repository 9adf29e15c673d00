//! Rates, and a launch that is long enough for the system to reset the GPU, were it submitted whole.

use super::math;
use crate::doctor::session::{Session, expect};
use anyhow::Result;
use std::time::{Duration, Instant};

const SOURCE: &str = include_str!("../../../../kernels/self_test/time.cl");

/// The seconds that one `run` takes, over about this time and after one to warm up.
fn seconds(time: Duration, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    run()?;
    let (started, mut runs) = (Instant::now(), 0u32);
    while runs == 0 || started.elapsed() < time {
        run()?;
        runs += 1;
    }
    Ok(started.elapsed().as_secs_f64() / f64::from(runs))
}

/// `time` is that of each measurement.
pub fn rates(session: &Session, time: Duration) -> Result<String> {
    const VECTORS: usize = 2 << 20;
    let mut host = vec![[1u32; 4]; VECTORS];
    let (to, from) = (session.buffer(&host)?, session.buffer(&host)?);
    let copy = session.kernel(&session.build(SOURCE, "")?, "copy", &[&to, &from])?;
    let launches = |count: usize, items| {
        seconds(time, || {
            (0..count).try_for_each(|_| session.launch(&copy, items, None)).and_then(|()| session.finish())
        })
    };
    let gigabytes = size_of_val(&host[..]) as f64 / 1e9;
    let mut lines = vec![
        format!("a launch and its wait {:.1} µs", launches(1, 1)? * 1e6),
        format!("a queued launch {:.1} µs", launches(1000, 1)? * 1e3),
        format!("a kernel's copy {:.1} GB/s", 2.0 * gigabytes / launches(1, VECTORS)?),
        format!("a read {:.1} GB/s", gigabytes / seconds(time, || session.read_into(&to, &mut host))?),
    ];
    for real in ["float"].into_iter().chain(math::has_doubles(session)?.then_some("double")) {
        const ITEMS: usize = 1 << 16;
        let (program, out) = (
            session.build(math::SOURCE, &format!("-DREAL={real}"))?,
            session.buffer(&vec![0x3f00_0000u32; 2 * ITEMS + 2])?,
        );
        // Enough laps to outweigh the launch, on a device of any speed.
        let (mut laps, mut taken) = (1u32, 0.0);
        while taken < time.as_secs_f64() / 100.0 && laps < 1 << 14 {
            laps *= 4;
            let kernel = session.kernel(&program, "multiply_add", &[&out, &laps])?;
            taken = seconds(time / 4, || session.launch(&kernel, ITEMS, None).and_then(|()| session.finish()))?;
        }
        lines.push(format!("{real} {:.2} GFLOPS", 16.0 * f64::from(laps) * ITEMS as f64 / taken / 1e9));
    }
    Ok(lines.join("\n"))
}

pub fn long_launch(session: &Session, time: Duration) -> Result<String> {
    let run = |items: usize| {
        // Built anew, so that the driver meets each launch unprepared.
        let (counters, sink) = (session.buffer(&[0u32; 1024])?, session.buffer(&[0u32])?);
        let kernel = session.kernel(&session.build(SOURCE, "")?, "spin", &[&counters, &sink])?;
        session.launch(&kernel, 1024, Some(64)).and_then(|()| session.finish())?;
        let started = Instant::now();
        session.launch(&kernel, items, Some(64))?;
        expect("a count of work-items", &session.read(&counters)?, |_| items as u32 / 1024 + 1)?;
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
