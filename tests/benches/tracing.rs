//! What tracing adds to a queued launch: `cargo bench --bench tracing`.
//!
//! Runs with and without a trace take turns, each in a process of its own, and the fastest round of each counts.
//! A traced launch has timestamp queries, whose cost is the Vulkan driver's. The last two rows leave that out.

use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::time::Instant;
use support::{ChildOutput, Context, check, cl, role};

const COMMANDS: u32 = 5000;
const ROUNDS: usize = 5;
const PROCESSES: usize = 2;
/// A launch makes a span for the call and one for the command.
const SPANS_IN_A_LAUNCH: f64 = 2.0;

/// Nanoseconds for each of `count` things that `run` does.
fn fastest(count: u32, mut run: impl FnMut()) -> f64 {
    let round = |_| {
        let start = Instant::now();
        run();
        start.elapsed().as_nanos() as f64 / f64::from(count)
    };
    (0..ROUNDS).map(round).fold(f64::MAX, f64::min)
}

/// The times of a launch, of a launch on a queue that profiles, and of a marker.
fn times() -> [f64; 3] {
    let context = Context::new();
    let count = context.buffer(&[0u32]);
    let kernel = context.build("kernel void add(global uint *n) { *n += 1; }", "").kernel("add");
    let raw = kernel.set_args(&[&count]).raw();
    // SAFETY: the handles are live, and the range has one dimension.
    let launch = |on| unsafe { cl::clEnqueueNDRangeKernel(on, raw, 1, null(), &1, null(), 0, null(), null_mut()) };
    // SAFETY: the queue is live.
    let marker = |on| unsafe { cl::clEnqueueMarkerWithWaitList(on, 0, null(), null_mut()) };
    let time = |properties, enqueue: &dyn Fn(cl::cl_command_queue) -> cl::cl_int| {
        let queue = context.queue_with(properties);
        fastest(COMMANDS, || {
            (0..COMMANDS).for_each(|_| check(enqueue(queue.raw())));
            queue.finish();
        })
    };
    let times = [time(0, &launch), time(cl::CL_QUEUE_PROFILING_ENABLE, &launch), time(0, &marker)];
    assert_eq!(context.queue().read(&count), [2 * COMMANDS * ROUNDS as u32]);
    times
}

fn main() {
    if role().is_some() {
        return println!("{}", serde_json::json!(times()));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut best = [[f64::MAX; 3]; 2];
    for _ in 0..PROCESSES {
        for (best, trace) in best.iter_mut().zip([PathBuf::new(), folder.path().join("trace.json")]) {
            let mut child = support::rerun("timer");
            child.env("VULCL_TRACE", trace).env("VULCL_TEST_VALIDATION", "0").env("VK_INSTANCE_LAYERS", "");
            let times: [f64; 3] = serde_json::from_str(&ChildOutput::of(&mut child).assert_success().stdout).unwrap();
            *best = [0, 1, 2].map(|row| times[row].min(best[row]));
        }
    }
    println!("{:<34}{:>10}{:>10}{:>10}", "ns a command", "off", "on", "added");
    for (row, name) in ["queued launch", "the same, on a queue that profiles", "marker"].into_iter().enumerate() {
        let [off, on] = best.map(|times| times[row]);
        println!("{name:<34}{off:>10.0}{on:>10.0}{:>10.0}", on - off);
    }
    // Too small to show in a launch's time, so it is timed by itself.
    let unused = |index| drop(std::hint::black_box(tracing::debug_span!("unused", index)));
    let disabled = SPANS_IN_A_LAUNCH * fastest(1 << 24, || (0..1 << 24).for_each(unused));
    println!("when off, a launch's spans take {disabled:.1} ns, {:.2}% of it", 100.0 * disabled / best[0][0]);
}
