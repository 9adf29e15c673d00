//! Launches on a device with a watchdog: cut into slices that neither the kernel nor the program can tell from one.

use crate::helpers::common::*;
use crate::helpers::edited_vulkan;
use crate::helpers::faulty_vulkan::{self, Fault, Waits};
use support::cl::*;
use support::{ChildOutput, Context, QueueExt, Range, in_child, role};

const DESCRIBE: &str = "
kernel void describe(global uint *out, global uint *count, local uint *shared, uint iterations) {
    size_t at = get_global_linear_id();
    shared[get_local_linear_id()] = at;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint hash = shared[0];
    for (uint d = 0; d < 3; d++) {
        hash = hash * 31 + get_global_id(d);
        hash = hash * 31 + get_group_id(d);
        hash = hash * 31 + get_num_groups(d) + get_local_size(d) + get_global_size(d) + get_global_offset(d);
    }
    for (uint iteration = 0; iteration < iterations; iteration++)
        hash = hash * 1664525 + (hash >> 13);
    out[at] += hash;
    atomic_inc(count);
}";
const SOURCE: &str = "
kernel void number(global uint *out) { out[get_global_id(0)] += get_global_id(0); }
kernel void tell() { if (get_global_id(0) % 50000 == 0) printf(\"%d\\n\", (int)get_global_id(0)); }";

/// Runs `body` in a child whose slices are 1 ms long, and logged.
fn sliced(more: &[(&str, &str)], body: impl FnOnce()) -> ChildOutput {
    let _context = role().is_none().then(Context::new);
    in_child(&[&[("VULCL_SLICE_MS", "1"), ("VULCL_LOG", "vulcl::slice=debug")], more].concat(), body).assert_success()
}

fn slices(output: &ChildOutput, kernel: &str) -> usize {
    output.stderr.lines().filter(|line| line.contains("vulcl::slice") && line.contains(kernel)).count()
}

/// What `describe` adds to each element.
fn described(global: [usize; 3], group: [usize; 3], offset: [usize; 3], iterations: u32) -> Vec<u32> {
    let linear = |[x, y, z]: [usize; 3]| x + global[0] * (y + global[1] * z);
    let hash = |at: usize| {
        let id = [at % global[0], at / global[0] % global[1], at / global[0] / global[1]];
        let first: [usize; 3] = std::array::from_fn(|d| id[d] / group[d] * group[d]);
        let of_axis = |d: usize| {
            let sizes = global[d].div_ceil(group[d]) + group[d].min(global[d] - first[d]) + global[d] + offset[d];
            [id[d] + offset[d], id[d] / group[d], sizes]
        };
        let hash = (0..3)
            .flat_map(of_axis)
            .fold(linear(first) as u32, |it, part| it.wrapping_mul(31).wrapping_add(part as u32));
        (0..iterations).fold(hash, |it, _| it.wrapping_mul(1_664_525).wrapping_add(it >> 13))
    };
    (0..global.iter().product()).map(hash).collect()
}

#[test]
fn a_long_launch_is_sliced_from_its_first_run_on_with_the_same_results() {
    let output = sliced(&[], || {
        let context = Context::new();
        let queue = context.queue_with(CL_QUEUE_PROFILING_ENABLE);
        let kernel = context.build(DESCRIBE, "-cl-std=CL3.0").kernel("describe");
        // The last has partial groups in every dimension.
        let ranges = [([262_144, 1, 1], [64, 1, 1]), ([1000, 248, 1], [8, 4, 1]), ([101, 53, 47], [4, 4, 2])];
        for ((global, group), offset) in ranges.into_iter().zip([[0, 0, 0], [5, 9, 0], [1, 2, 3]]) {
            let items: usize = global.iter().product();
            let (out, count) = (context.buffer(&vec![0u32; items]), context.buffer(&[0u32]));
            kernel.set_args(&[&out, &count, &support::Local(256), &20u32]);
            let range = Range::new(&global).local(&group).offset(&offset);
            // The second launch follows the first onto the device, and is sliced by the first one's time.
            let [first, second] = [(); 2].map(|()| queue.launch(&kernel, range.clone(), &[]));
            let twice = described(global, group, offset, 20).into_iter().map(|hash| hash.wrapping_mul(2));
            assert!(queue.read(&out).into_iter().eq(twice), "{global:?}");
            assert_eq!(queue.read(&count), [2 * items as u32]);
            let times =
                [first, second].map(|it| [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|at| it.time(at)));
            assert!(times.as_flattened().is_sorted(), "{times:?}");
        }
    });
    assert!(slices(&output, "describe") >= 3 * 15, "{output:?}");
}

#[test]
fn groups_of_our_choice_printf_and_callbacks_are_as_without_slices() {
    let output = sliced(&[], || {
        let context = Context::new();
        let (queue, program, out) = (context.queue(), context.build(SOURCE, ""), context.buffer(&vec![0u32; 300_100]));
        let event = queue.launch(program.kernel("number").set_args(&[&out]), 300_007, &[]);
        let (sender, calls) = std::sync::mpsc::channel();
        for status in [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE] {
            let (sender, queue, out) = (sender.clone(), context.queue(), out.clone());
            event.on(status, move |status| {
                sender.send((status, (status == CL_COMPLETE).then(|| queue.read(&out)))).unwrap()
            });
        }
        drop(sender);
        let expected = (0..300_007).chain([0; 93]).collect();
        assert!(calls.iter().eq([(CL_SUBMITTED, None), (CL_RUNNING, None), (CL_COMPLETE, Some(expected))]));
        queue.run(&program.kernel("tell"), 200_000, &[]);
    });
    let mut printed: Vec<u32> = output.stdout.lines().map(|line| line.parse().unwrap()).collect();
    printed.sort_unstable();
    assert_eq!(printed, [0, 50_000, 100_000, 150_000]);
    assert!(slices(&output, "number") > 1 && slices(&output, "tell") > 1, "{output:?}");
}

#[test]
fn a_profile_turns_slices_on_and_the_setting_turns_them_off() {
    if role().is_some() {
        let context = Context::new();
        let out = context.buffer(&vec![0u32; 1 << 20]);
        return context.queue().run(&context.build(SOURCE, "").kernel("number"), 1 << 20, &[&out]);
    }
    let _context = Context::new();
    for (setting, is_sliced) in [("", true), ("0", false)] {
        let settings =
            [("VULCL_DEVICE_PROFILE", "intel-gen9"), ("VULCL_SLICE_MS", setting), ("VULCL_LOG", "vulcl::slice=debug")];
        let output = ChildOutput::of(support::rerun("child").envs(settings)).assert_success();
        assert_eq!(slices(&output, "number") > 0, is_sliced, "{output:?}");
    }
}

#[test]
fn a_device_that_cant_copy_timestamps_still_times_and_slices_its_launches() {
    let output = sliced(&[], || {
        edited_vulkan::as_ivy_bridge();
        let context = Context::new();
        let (queue, items) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), 1 << 16);
        let kernel = context.build(DESCRIBE, "-cl-std=CL3.0").kernel("describe");
        let (out, count) = (context.buffer(&vec![0u32; items]), context.buffer(&[0u32]));
        // It takes over a millisecond on a CPU, and with this many more iterations on a GPU.
        let is_cpu = context.device().info::<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
        kernel.set_args(&[&out, &count, &support::Local(256), &if is_cpu { 2000u32 } else { 2_000_000 }]);
        for turn in ["first", "second"] {
            eprintln!("the {turn} launch");
            queue.launch(&kernel, Range::new(&[items]).local(&[64]), &[]).wait();
        }
        assert_eq!(queue.read(&count), [2 << 16]);
    });
    // With times of 0 it would go whole.
    let second = output.stderr.split_once("the second launch").unwrap().1;
    assert!(second.matches("vulcl::slice").count() > 1, "{output:?}");
}

#[test]
fn the_time_limit_counts_all_slices_together() {
    let output = sliced(&[("VULCL_KERNEL_TIMEOUT_MS", "200")], || {
        // Each slice is short, and all of them together take seconds on the fastest device.
        let source = "kernel void spin(global uint *out) {
            uint hash = get_global_id(0);
            for (uint iteration = 0; iteration < 5000; iteration++)
                hash = hash * 1664525 + (hash >> 13);
            out[0] = hash;
        }";
        let context = Context::new();
        let (queue, out) = (context.queue(), context.buffer(&[0u32]));
        let event = queue.launch(context.build(source, "").kernel("spin").set_args(&[&out]), 4_000_000_000, &[]);
        event.try_wait();
        assert_eq!(event.status(), CL_OUT_OF_RESOURCES);
    });
    assert_eq!(output.stderr.matches("`spin` was stopped").count(), 1, "{output:?}");
}

#[test]
fn a_loss_at_any_slice_fails_the_launch_and_a_reset_names_the_kernel_and_the_remedy() {
    let output = sliced(&[], || {
        faulty_vulkan::install();
        for skipped in 0..12 {
            let context = Context::new();
            let (queue, out, gate) = (context.queue(), context.buffer(&vec![0u32; 1 << 20]), context.user_event());
            let (kernel, digits) = (context.build(SOURCE, "").kernel("number"), Digits::new(&context));
            let launch = queue.launch(kernel.set_args(&[&out]), 1 << 20, &[&gate]);
            let next = digits.append(&queue, 1, &[]);
            faulty_vulkan::arm(Fault::Loss(Waits::Fail), skipped);
            gate.set_status(CL_COMPLETE);
            assert!(
                next.try_wait() != CL_SUCCESS && launch.try_wait() != CL_SUCCESS && faulty_vulkan::disarm().is_some()
            );
        }
    });
    let told = ["the device is lost. It was running kernel `number`", "VULCL_SLICE_MS", "less to do"];
    assert!(output.stderr.lines().any(|line| told.iter().all(|words| line.contains(words))), "{output:?}");
}
