//! Measures the most that a device does in a second, once, and keeps that in the cache.
//!
//! It runs in a process of its own, `vulcl ceilings`, so that none of the program's checks or traces slows it.

use crate::doctor::session::Session;
use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use vulcl::profile::{Ceilings, Profile};
use vulcl_client::cl::*;

const SOURCE: &str = include_str!("ceilings.cl");
const SLOWING: [&str; 6] =
    ["VULCL_CHECK", "VULCL_RACES", "VULCL_COUNTERS", "VULCL_TRACE", "VULCL_LOG", "VULCL_KERNEL_TIMEOUT_MS"];
/// Of each of two buffers. It is several times any device's caches.
const BUFFER_BYTES: u64 = 512 << 20;
const ITEMS_PER_UNIT: usize = 16 << 10;
const LEAST_SECONDS: f64 = 0.03;

/// Gives each device its ceilings. Where that fails, its kernels keep their counts, and go without a verdict.
pub fn add(profile: &mut Profile) {
    for (&number, device) in &mut profile.devices {
        let tell = |why: &_| eprintln!("vulcl: couldn't measure device {number}: {why:#}");
        device.ceilings = of_device(number).inspect_err(tell).ok();
    }
}

fn of_device(number: u64) -> Result<Ceilings> {
    let mut command = Command::new(std::env::current_exe()?);
    SLOWING.into_iter().for_each(|variable| _ = command.env_remove(variable));
    let output = command.arg("ceilings").env("VULCL_DEVICE", number.to_string()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the measurement ended with {}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn print() -> Result<ExitCode> {
    crate::select_driver()?;
    let device = vulcl::survey().devices.into_iter().next().context("there is no device")?;
    let mut key = DefaultHasher::new();
    (format!("{device:?}"), SOURCE, env!("CARGO_PKG_VERSION")).hash(&mut key);
    let path = vulcl::cache_folder().map(|folder| folder.join(format!("ceilings-{:016x}.json", key.finish())));
    let cached = path.as_ref().and_then(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
    let text = serde_json::to_string(&cached.map_or_else(|| measure(&device), Ok)?)?;
    // Without a cache they are only measured again.
    path.iter().for_each(|path| _ = std::fs::write(path, &text));
    crate::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn measure(device: &vulcl::Device) -> Result<Ceilings> {
    eprintln!("vulcl: measuring the ceilings of {}", device.name);
    let session = Session::open()?;
    let (program, compute_units) = (session.build(SOURCE, "")?, session.number(CL_DEVICE_MAX_COMPUTE_UNITS));
    let bytes =
        1usize << BUFFER_BYTES.min(session.number(CL_DEVICE_MAX_MEM_ALLOC_SIZE)).min(device.memory_bytes / 16).ilog2();
    let halves = vec![0.5f32; bytes / 4];
    let [to, from] = [(); 2].map(|()| session.context.buffer(&halves));

    // The seconds of one launch, at best. Launches are repeated until they are long enough to time.
    let seconds = |name: &str, items: usize, rounds: i32| {
        let kernel = program.kernel(name);
        kernel.set_args(&[&to, &from, &rounds]);
        let time = |launches: u32| {
            let start = Instant::now();
            (0..launches).for_each(|_| session.queue.submit(&kernel, &items.into()));
            session.queue.finish();
            start.elapsed().as_secs_f64() / f64::from(launches)
        };
        time(1);
        let launches = (LEAST_SECONDS / time(1)).ceil() as u32;
        (0..4).map(|_| time(launches)).fold(f64::INFINITY, f64::min)
    };
    let streams = [("scale_words", 4, 2.0), ("scale_vectors", 16, 2.0), ("read_vectors", 64, 1.0)];
    let streams = streams.map(|(name, each, passes)| passes * bytes as f64 / seconds(name, bytes / each, 0));
    let items = compute_units as usize * ITEMS_PER_UNIT;
    let rate = |name, rounds: i32, each: f64| items as f64 * f64::from(rounds) * each / seconds(name, items, rounds);
    let double_rounds = if device.has_software_doubles { 4 } else { 64 };
    let has_doubles = session.device.has_extension("cl_khr_fp64");
    Ok(Ceilings {
        bytes: streams.into_iter().fold(0.0, f64::max),
        flops: rate("multiply_add_float", 256, 64.0),
        double_flops: has_doubles.then(|| rate("multiply_add_double", double_rounds, 64.0)),
        functions: rate("functions", 32, 6.0),
        local_accesses: rate("read_local", 64, 8.0),
        launch_ns: 1e9 * seconds("scale_words", 1, 0),
        has_software_doubles: device.has_software_doubles,
        compute_units,
        lanes: session.device.info::<usize>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) as u64,
    })
}
