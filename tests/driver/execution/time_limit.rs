//! `VULCL_KERNEL_TIMEOUT_MS`. Each spin takes seconds on any device, and would then end by itself.

use crate::helpers::building::{binary, from_binary};
use crate::helpers::common::Digits;
use crate::helpers::{edited_vulkan, wrapped_vulkan};
use support::cl::*;
use support::{ChildOutput, Context, Local, QueueExt, Range, in_child, rerun, role};

const LIMIT: &str = "VULCL_KERNEL_TIMEOUT_MS";

/// Every kernel takes an output, and the iterations of its spin. It writes only if it gets past the spin.
const SPINS: &str = "
    #define ME get_local_id(0)
    #define SYNC barrier(CLK_LOCAL_MEM_FENCE)
    #define KERNEL(name) kernel void name(global uint *out, ulong iterations)
    __attribute__((noinline)) uint spin(uint x, ulong iterations) {
        for (ulong iteration = 0; iteration < iterations; iteration++) x = x * x + 12345;
        return x;
    }
    KERNEL(plain) { out[ME] = spin(ME, iterations) | 1; }
    KERNEL(without_effects) { for (volatile ulong count = 0; count < iterations; count++); out[ME] = 1; }
    KERNEL(nested) {
        uint x = ME;
        for (ulong iteration = 0; iteration < iterations; iteration += 5) x = spin(x, 3 + x % 5);
        out[ME] = x | 1;
    }
    KERNEL(with_gotos) {
        uint x = ME;
        if (x & 1) goto second;
        first: x = x * x + 1;
        second: x ^= x >> 3;
        if (iterations--) goto first;
        out[ME] = x | 1;
    }
    KERNEL(with_barriers) {
        local uint shared;
        uint x = 0;
        for (ulong iteration = 0; iteration < iterations / 16; iteration++) {
            if (ME == iteration % 64) shared = x + 1;
            SYNC;
            x = shared;
            SYNC;
        }
        out[ME] = x | 1;
    }
    KERNEL(one_keeps_the_rest_waiting) {
        local uint shared;
        for (int round = 0; round < 3 + iterations % 2; round++) {
            if (ME == 37) shared = spin(round, round == 1 ? iterations : 1);
            SYNC;
            if (round == 2) out[ME] = shared | 1;
            SYNC;
        }
    }
    KERNEL(leader_keeps_the_rest_waiting) {
        local uint shared;
        if (ME == 0) shared = spin(3, iterations);
        SYNC;
        out[ME] = shared | 1;
    }";

const ITERATIONS: u64 = 1 << 31;

fn group() -> Range {
    Range::new(&[64]).local(&[64])
}

/// Runs `body` in a child with this limit, and gives the kernels that its stderr says were stopped.
fn stopped_kernels(milliseconds: &str, body: impl FnOnce(&Context)) -> Option<Vec<String>> {
    let context = Context::new();
    if role().is_some() {
        body(&context);
        return None;
    }
    // On a busy machine a stall report would join the lines.
    let variables = [(LIMIT, milliseconds), ("VULCL_STALL_REPORT_MS", "0")];
    let stderr = ChildOutput::of(rerun("limited").envs(variables)).assert_success().stderr;
    let end = format!("` was stopped: it ran past its limit of {milliseconds} ms ({LIMIT})");
    let name = |line: &str| line.strip_prefix("vulcl: kernel `")?.strip_suffix(&end).map(String::from);
    Some(stderr.lines().map(|line| name(line).unwrap_or(line.into())).collect())
}

#[test]
fn every_kind_of_spin_is_stopped_and_the_next_launch_works() {
    let names: Vec<_> = SPINS.split("    KERNEL(").skip(1).map(|rest| rest.split_once(')').unwrap().0).collect();
    let stopped = stopped_kernels("30", |context| {
        let (program, queue) = (context.build(SPINS, ""), context.queue());
        for name in &names {
            let (kernel, out) = (program.kernel(name), context.buffer(&[0u32; 64]));
            let event = queue.launch(kernel.set_args(&[&out, &ITERATIONS]), group(), &[]);
            assert_eq!(event.try_wait(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{name}");
            assert_eq!(event.status(), CL_OUT_OF_RESOURCES, "{name}");
            assert_eq!(queue.read(&out), [0; 64], "{name}");
            // Too few iterations for a poll, so no delay can make this one late.
            queue.run(&kernel, group(), &[&out, &32u64]);
            assert!(!queue.read(&out).contains(&0), "{name}");
        }
    });
    assert!(stopped.as_ref().is_none_or(|stopped| *stopped == names), "{stopped:?}");
}

#[test]
fn a_spin_is_stopped_where_the_batch_announces_its_start() {
    let _context = role().is_none().then(Context::new);
    let output = in_child(&[(LIMIT, "100")], || {
        edited_vulkan::as_ivy_bridge();
        let context = Context::new();
        let (kernel, out) = (context.build(SPINS, "").kernel("plain"), context.buffer(&[0u32]));
        let event = context.queue().launch(kernel.set_args(&[&out, &ITERATIONS]), 1, &[]);
        event.try_wait();
        assert_eq!(event.status(), CL_OUT_OF_RESOURCES);
    });
    assert!(output.assert_success().stderr.contains("ran past its limit"));
}

#[test]
fn a_device_that_keeps_the_first_flags_in_its_cache_stops_at_a_later_one() {
    /// Sets the flag of the thousandth poll, as the launch's control record goes by.
    fn cancel_late(_: usize, arguments: [usize; 6], call: &dyn Fn() -> ash::vk::Result) -> ash::vk::Result {
        // SAFETY: the record's second word is the address of the signals, which the host has too.
        unsafe { (arguments[4] as *const *mut u32).add(1).read_unaligned().byte_add(128 * (1 + 79)).write(1) };
        call()
    }
    if role().is_none() {
        if Context::new().device().info::<cl_device_type>(CL_DEVICE_TYPE) != CL_DEVICE_TYPE_CPU {
            return support::skip_without("device addresses that are the host's");
        }
        let settings = [(LIMIT, "10000000"), ("VULCL_DEVICE_PROFILE", "intel-gen9")];
        ChildOutput::of(rerun("limited").envs(settings)).assert_success();
        return;
    }
    wrapped_vulkan::install(&["vkCmdUpdateBuffer"], cancel_late);
    let context = Context::new();
    let (kernel, out) = (context.build(SPINS, "").kernel("plain"), context.buffer(&[0u32]));
    for (iterations, status) in [(1_000_000, CL_COMPLETE), (ITERATIONS, CL_OUT_OF_RESOURCES)] {
        let event = context.queue().launch(kernel.set_args(&[&out, &iterations]), 1, &[]);
        event.try_wait();
        assert_eq!(event.status(), status);
    }
}

#[test]
fn only_what_lists_a_stopped_kernel_fails_and_time_counts_from_the_start() {
    let stopped = stopped_kernels("1000", |context| {
        let (kernel, digits) = (context.build(SPINS, "").kernel("plain"), Digits::new(context));
        let (queue, gate) = (context.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), context.user_event());
        let [unwritten, out] = [(); 2].map(|()| context.buffer(&[0u32; 64]));
        // The gate lets these four into one batch. The third polls, after the second has used up a whole limit.
        let before = digits.append(&queue, 1, &[&gate]);
        let spinner = queue.launch(kernel.set_args(&[&unwritten, &ITERATIONS]), 1, &[&gate]);
        let polling = queue.launch(kernel.set_args(&[&out, &100_000u64]), 1, &[&gate]);
        let after = digits.append(&queue, 2, &[&before]);
        let listing = digits.append(&queue, 3, &[&spinner, &after]);
        gate.set_status(CL_COMPLETE);
        queue.finish();

        let statuses = [before, spinner, polling, after, listing].map(|event| event.status());
        assert_eq!(statuses, [0, CL_OUT_OF_RESOURCES, 0, 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST]);
        let expected = (0..100_000).fold(0u32, |x, _| x.wrapping_mul(x).wrapping_add(12345)) | 1;
        assert_eq!((digits.read(&queue), queue.read(&out)[0]), (12, expected));
    });
    assert!(stopped.as_ref().is_none_or(|stopped| stopped == &["plain"]), "{stopped:?}");
}

#[test]
fn a_launch_of_several_dispatches_is_stopped_as_one() {
    // Only the first few groups spin for long, so that the launch is finite without a limit too.
    let source = "kernel void many(global uint *out, ulong iterations) {
        uint x = get_global_id(0);
        for (ulong iteration = get_group_id(0) < 2 ? iterations : 2; iteration; iteration--) x = x * x + 1;
        out[get_global_id(0)] = x | 1;
    }";
    let stopped = stopped_kernels("30", |context| {
        let (kernel, queue) = (context.build(source, "-cl-std=CL3.0").kernel("many"), context.queue());
        // The last group is partial, and so a dispatch of its own.
        let (items, out) = (140_001, context.buffer(&vec![0u32; 140_001]));
        let event = queue.launch(kernel.set_args(&[&out, &ITERATIONS]), Range::new(&[items]).local(&[2]), &[]);
        assert_eq!(queue.read(&out)[..4], [0; 4]);
        assert_eq!(event.status(), CL_OUT_OF_RESOURCES);
    });
    assert!(stopped.as_ref().is_none_or(|stopped| stopped == &["many"]), "{stopped:?}");
}

#[test]
fn work_items_that_end_early_still_let_the_rest_through_a_barrier() {
    let source = "kernel void sloppy(global uint *out, uint n) {
        local uint sum;
        if (get_local_id(0) >= n) return;
        for (uint turn = 0; turn < n; turn++) {
            if (get_local_id(0) == turn) sum = turn ? sum + turn : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[get_local_id(0)] = sum;
    }";
    let stopped = stopped_kernels("100000", |context| {
        let (queue, out) = (context.queue(), context.buffer(&[0u32; 64]));
        queue.run(&context.build(source, "").kernel("sloppy"), group(), &[&out, &40u32]);
        assert_eq!(queue.read(&out), [&[780; 40][..], &[0; 24]].concat());
    });
    assert!(stopped.as_ref().is_none_or(Vec::is_empty), "{stopped:?}");
}

#[test]
fn a_kernel_may_take_all_local_memory() {
    let source = "kernel void rotate(global uint *out, ulong iterations, local uint *ring) {
        uint me = get_local_id(0), value = 100 + me;
        for (ulong iteration = 0; iteration < iterations; iteration++) {
            ring[me] = value;
            barrier(CLK_LOCAL_MEM_FENCE);
            value = ring[(me + 1) % 64];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[me] = value;
    }";
    let stopped = stopped_kernels("30", |context| {
        let (kernel, queue, out) =
            (context.build(source, "").kernel("rotate"), context.queue(), context.buffer(&[0u32; 64]));
        let all = Local(context.device().info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) as usize);
        queue.launch(kernel.set_args(&[&out, &(ITERATIONS / 32), &all]), group(), &[]);
        queue.run(&kernel, group(), &[&out, &5u64, &all]);
        assert_eq!(queue.read(&out), (0..64).map(|me| 100 + (me + 5) % 64).collect::<Vec<_>>());
    });
    assert!(stopped.as_ref().is_none_or(|stopped| stopped == &["rotate"]), "{stopped:?}");
}

#[test]
fn the_limit_holds_for_what_was_cached_or_saved_without_it() {
    let context = Context::new();
    let Some(path) = role() else {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, binary(&context.build(SPINS, ""))).unwrap();
        ChildOutput::of(rerun(file.path().to_str().unwrap()).env(LIMIT, "30")).assert_success();
        return;
    };
    for program in [context.build(SPINS, ""), from_binary(&context, &std::fs::read(path).unwrap()).unwrap()] {
        let (kernel, out) = (program.kernel("plain"), context.buffer(&[0u32]));
        let event = context.queue().launch(kernel.set_args(&[&out, &ITERATIONS]), 1, &[]);
        event.try_wait();
        assert_eq!(event.status(), CL_OUT_OF_RESOURCES);
    }
}
