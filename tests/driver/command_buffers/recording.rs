//! What replays ask of Vulkan, counted at its border.

use super::appending;
use crate::helpers::wrapped_vulkan;
use ash::vk;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use support::cl::*;
use support::{Context, QueueExt, QueueReplayExt, Range, in_child, role};

const COUNTED: [&str; 3] = ["vkCmdDispatch", "vkCmdExecuteCommands", "vkQueueSubmit"];
const SUBMIT: usize = 2;
static CALLS: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];

fn counted(index: usize, arguments: [usize; 6], call: &dyn Fn() -> vk::Result) -> vk::Result {
    // A wait that lasts a second makes an empty submission, to find out whether the device is lost.
    // SAFETY: the driver's submissions have one description, in their third argument.
    let is_empty = index == SUBMIT && unsafe { (*(arguments[2] as *const vk::SubmitInfo)).command_buffer_count } == 0;
    CALLS[index].fetch_add(usize::from(!is_empty), SeqCst);
    call()
}

/// Runs `body` in a child whose submissions should take this many milliseconds.
fn counting(slice_ms: &str, body: impl FnOnce(&Context)) {
    let _context = role().is_none().then(Context::new);
    in_child(&[("VULCL_SLICE_MS", slice_ms), ("VULCL_CHECK", "0")], || {
        wrapped_vulkan::install(&COUNTED, counted);
        body(&Context::new());
    })
    .assert_success();
}

/// The dispatches, the executions of recordings and the submissions that `run` makes.
fn calls_of(run: impl FnOnce()) -> [usize; 3] {
    CALLS.iter().for_each(|calls| calls.store(0, SeqCst));
    run();
    CALLS.each_ref().map(|calls| calls.load(SeqCst))
}

fn appended(digits: &[u32], times: usize) -> [u32; 1] {
    [digits.repeat(times).into_iter().fold(0u32, |number, digit| number.wrapping_mul(10).wrapping_add(digit))]
}

#[test]
fn a_replay_records_nothing_again() {
    counting("0", |context| {
        let (queue, digits): (_, Vec<_>) = (context.queue(), (0..1000).collect());
        let (buffer, number) = appending(context, &queue, &digits);
        for _ in 0..3 {
            assert_eq!(calls_of(|| queue.replay(&buffer, &[]).wait()), [0, 1, 1]);
        }
        assert_eq!(queue.read(&number), appended(&digits, 3));
    });
}

#[test]
fn with_a_watchdog_that_holds_once_the_launches_are_known_to_be_short() {
    counting("1000000", |context| {
        // Launches with these digits are of one class, so the time of the first predicts that of the later ones.
        let (queue, digits) = (context.queue(), [1, 2, 3].repeat(333));
        let (buffer, number) = appending(context, &queue, &digits);
        let [measured, ..] = calls_of(|| queue.replay(&buffer, &[]).wait());
        assert!((1..100).contains(&measured), "{measured}");
        assert!(matches!(calls_of(|| queue.replay(&buffer, &[]).wait()), [0, _, 1]));
        assert_eq!(queue.read(&number), appended(&digits, 2));
    });
}

const CHURN: &str = "kernel void churn(global uint *out, global const uint *iterations) {
    uint x = out[get_global_id(0)] + 1;
    for (uint iteration = 0; iteration < *iterations; iteration++) x = x * x + 12345;
    out[get_global_id(0)] = x;
}";

fn churned(start: u32, launches: usize, iterations: u32) -> u32 {
    (0..launches)
        .fold(start, |x, _| (0..iterations).fold(x.wrapping_add(1), |x, _| x.wrapping_mul(x).wrapping_add(12345)))
}

#[test]
fn a_buffer_that_is_finalized_before_its_pipeline_is_ready_records_at_most_once() {
    counting("0", |context| {
        let (queue, churn) = (context.queue(), context.build(CHURN, "").kernel("churn"));
        let (buffer, out, iterations) = (queue.command_buffer(), context.buffer(&[0u32]), context.buffer(&[1u32]));
        let [dispatches, ..] = calls_of(|| {
            (0..100).for_each(|_| _ = buffer.launch(churn.set_args(&[&out, &iterations]), 1, &[]));
            buffer.finalize();
            queue.replay(&buffer, &[]).wait();
        });
        assert_eq!(dispatches, 100);
        assert_eq!(calls_of(|| queue.replay(&buffer, &[]).wait()), [0, 1, 1]);
        assert_eq!(queue.read(&out), [churned(0, 200, 1)]);
    });
}

/// 128 chains of 200,000 multiplications take over 20 ms on any device.
#[test]
fn a_replay_that_turns_slow_is_measured_again_and_goes_in_many_submissions() {
    counting("2", |context| {
        let (queue, churn) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), context.build(CHURN, "").kernel("churn"));
        let (buffer, out, iterations) = (queue.command_buffer(), context.buffer(&[0u32]), context.buffer(&[0u32]));
        (0..128).for_each(|_| _ = buffer.launch(churn.set_args(&[&out, &iterations]), 1, &[]));
        buffer.finalize();
        (0..3).for_each(|_| queue.replay(&buffer, &[]).wait());
        queue.write(&iterations, &[200_000]);
        queue.replay(&buffer, &[]).wait();
        let [dispatches, executions, submissions] = calls_of(|| queue.replay(&buffer, &[]).wait());
        assert!(dispatches == 128 && executions == 0 && submissions >= 5, "{dispatches} {executions} {submissions}");
        assert_eq!(queue.read(&out), [churned(3 * 128, 2 * 128, 200_000)]);
    });
}

#[test]
fn a_long_launch_in_a_replay_is_sliced() {
    counting("1", |context| {
        const ITEMS: usize = 1 << 17;
        let (queue, churn) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), context.build(CHURN, "").kernel("churn"));
        let (buffer, out, iterations) =
            (queue.command_buffer(), context.buffer(&vec![0u32; ITEMS]), context.buffer(&[9u32]));
        buffer.fill((&out, 0), &[1], 4 * ITEMS, &[]).unwrap();
        (0..2).for_each(|_| {
            _ = buffer.launch(churn.set_args(&[&out, &iterations]), Range::from(ITEMS).local(&[64]), &[])
        });
        buffer.finalize();
        let mut times = [0; 2];
        let [.., submissions] = calls_of(|| {
            let replay = queue.replay(&buffer, &[]);
            replay.wait();
            times = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|name| replay.time(name));
        });
        assert!(submissions >= 8 && times[0] < times[1], "{submissions} {times:?}");
        assert!(queue.read(&out) == vec![churned(0x0101_0101, 2, 9); ITEMS]);
    });
}
