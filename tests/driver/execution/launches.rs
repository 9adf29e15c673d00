//! Ranges, and how arguments reach a kernel.

use crate::helpers::common::in_each_memory_mode;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Context, Local, QueueExt, Range, Value};

/// Each work-item adds 1 to its first word, and writes what it knows of itself to the others.
const IDENTIFY: &str = "kernel void identify(global ulong *out) {
    size_t cell = 0;
    for (int d = 2; d >= 0; d--) cell = cell * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    out += cell * 20;
    *out++ += 1;
    *out++ = get_work_dim();
    for (int d = 0; d < 3; d++) {
        *out++ = get_global_id(d); *out++ = get_local_id(d); *out++ = get_group_id(d);
        *out++ = get_local_size(d); *out++ = get_enqueued_local_size(d); *out++ = get_num_groups(d);
    }
}";

#[test]
fn work_items_know_their_places_with_offsets_and_partial_groups() {
    let context = Context::new();
    let (queue, identify) = (context.queue(), context.build(IDENTIFY, "-cl-std=CL3.0").kernel("identify"));
    let far = 1 << (context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS) - 1);
    let cases: [[&[usize]; 3]; 4] =
        [[&[10], &[4], &[far]], [&[3], &[4], &[0]], [&[8, 5], &[4, 2], &[7, 9]], [&[5, 3, 3], &[4, 2, 2], &[1, 0, 3]]];
    for [global, local, offset] in cases {
        let items: usize = global.iter().product();
        let out = context.buffer(&vec![0usize; items * 20]);
        queue.run(&identify, Range::new(global).local(local).offset(offset), &[&out]);
        let describe = |mut cell: usize| {
            let mut want = vec![1, global.len()];
            for axis in 0..3 {
                let [size, group] = [global, local].map(|sizes| sizes.get(axis).copied().unwrap_or(1));
                let (id, first) = (cell % size, offset.get(axis).copied().unwrap_or(0));
                let own_group = group.min(size - id / group * group);
                want.extend([first + id, id % group, id / group, own_group, group, size.div_ceil(group)]);
                cell /= size;
            }
            want
        };
        assert_eq!(queue.read(&out), (0..items).flat_map(describe).collect::<Vec<_>>(), "{global:?}");
    }
}

#[test]
fn a_range_may_have_more_groups_than_a_dispatch() {
    let source = "kernel void mark(global uint *out, uint d) { out[get_global_id(d) - 5] += get_group_id(d) + 1; }";
    let context = Context::new();
    let (queue, mark) = (context.queue(), context.build(source, "").kernel("mark"));
    for axis in 0..3 {
        let (out, mut global) = (context.buffer(&vec![0u32; 140_000]), [1; 3]);
        global[axis] = 140_000;
        queue.run(&mark, Range::new(&global).local(&[1; 3]).offset(&[5; 3]), &[&out, &(axis as u32)]);
        assert!(queue.read(&out).into_iter().eq(1..=140_000), "dimension {axis}");
    }
}

#[test]
fn any_global_size_gets_a_group_size() {
    let source =
        "kernel void mark(global uint *out) { out[get_global_id(1) * get_global_size(0) + get_global_id(0)]++; }";
    let context = Context::new();
    let queue = context.queue();
    for options in ["", "-cl-std=CL3.0"] {
        let mark = context.build(source, options).kernel("mark");
        for global in [[1009, 1], [1000, 3], [1, 512]] {
            let out = context.buffer(&[0u32; 4000]);
            queue.run(&mark, Range::new(&global), &[&out]);
            let want = (0..4000).map(|cell| u32::from(cell < global[0] * global[1]));
            assert!(queue.read(&out).into_iter().eq(want), "{global:?} with {options:?}");
        }
    }
}

#[test]
fn each_launch_keeps_its_own_arguments_past_the_push_constants() {
    let source = "typedef struct { uint words[240]; } Big;
        kernel void pick(Big big, global uint *out, uint slot) { out[slot] = big.words[0] + big.words[239]; }";
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, pick) = (context.queue(), context.build(source, "").kernel("pick"));
        let (out, gate) = (context.buffer(&[0u32; 600]), context.user_event());
        for slot in 0..600u32 {
            let big = Value((0..240).flat_map(|index| (slot * 1000 + index).to_ne_bytes()).collect());
            queue.launch(pick.set_args(&[&big, &out, &slot]), 1, &[&gate]);
        }
        gate.set_status(CL_COMPLETE);
        assert!(queue.read(&out).into_iter().eq((0..600).map(|slot| slot * 2000 + 239)));
    });
}

#[test]
fn local_arguments_are_aligned_and_apart_up_to_the_devices_last_byte() {
    let source = "kernel void spread(global uint *out, local uchar *bytes, local uint4 *quads, uint last) {
        local uint fixed[4];
        uint i = get_local_id(0);
        fixed[i] = 100; bytes[i] = 20; quads[last - i] = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[i] = fixed[3 - i] + bytes[3 - i] + quads[last - 3 + i].w + (size_t)quads % 16;
    }";
    let context = Context::new();
    let (queue, spread) = (context.queue(), context.build(source, "").kernel("spread"));
    let (out, room) =
        (context.buffer(&[0u32; 4]), context.device().info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) as usize - 32);
    let group = || Range::new(&[4]).local(&[4]);
    for bytes in [64, room] {
        queue.run(&spread, group(), &[&out, &Local(5), &Local(bytes), &(bytes as u32 / 16 - 1)]);
        assert_eq!(queue.read(&out), [123; 4]);
    }
    for bytes in [room + 1, usize::MAX] {
        spread.set_arg(2, &Local(bytes));
        assert_eq!(queue.try_launch(&spread, group(), &[]), Err(CL_OUT_OF_RESOURCES));
    }
}

#[test]
#[expect(deprecated)]
fn wrong_launches_get_their_codes_and_empty_ones_do_nothing() {
    let source = "kernel void bump(global uint *n) { atomic_inc(n); }
        kernel __attribute__((reqd_work_group_size(2, 2, 1))) void square(global uint *n) { atomic_inc(n); }";
    let context = Context::new();
    let (queue, program, count) = (context.queue(), context.build(source, ""), context.buffer(&[0u32]));
    let [bump, square] = ["bump", "square"].map(|name| program.kernel(name));
    let code = |kernel, range: Range| queue.try_launch(kernel, range, &[]).err();
    assert_eq!(code(&bump, 1.into()), Some(CL_INVALID_KERNEL_ARGS));
    bump.set_arg(0, &context.buffer(&[0u32]));
    assert_eq!(code(&bump, 1.into()), Some(CL_INVALID_KERNEL_ARGS), "its buffer was released");
    bump.set_arg(0, &count);
    square.set_arg(0, &count);

    let most = context.device().info::<usize>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    assert_eq!(code(&bump, Range::new(&[1; 4])), Some(CL_INVALID_WORK_DIMENSION));
    assert_eq!(code(&bump, Range::new(&[8]).offset(&[usize::MAX - 4])), Some(CL_INVALID_GLOBAL_OFFSET));
    assert_eq!(code(&bump, Range::new(&[1 << 60; 3])), Some(CL_INVALID_GLOBAL_WORK_SIZE));
    assert_eq!(code(&bump, Range::new(&[1 << 20]).local(&[1 << 20])), Some(CL_INVALID_WORK_ITEM_SIZE));
    for (kernel, global, local) in
        [(&bump, [6, 1], [4, 1]), (&bump, [6, 1], [0, 1]), (&bump, [most, 2], [most, 2]), (&square, [4, 4], [4, 1])]
    {
        assert_eq!(code(kernel, Range::new(&global).local(&local)), Some(CL_INVALID_WORK_GROUP_SIZE), "{local:?}");
    }
    assert_eq!(Context::new().queue().try_launch(&bump, 1, &[]), Err(CL_INVALID_CONTEXT));

    queue.launch(&bump, Range::new(&[4, 0]), &[]).wait();
    assert_eq!(queue.read(&count), [0]);
    queue.launch(&square, Range::new(&[4, 2]), &[]);
    // SAFETY: the handles are live.
    support::check(unsafe { clEnqueueTask(queue.raw(), bump.raw(), 0, null(), null_mut()) });
    assert_eq!(queue.read(&count), [9]);
}

#[test]
fn groups_that_overhang_a_range_run_each_work_item_once_and_no_more() {
    let context = Context::new();
    let source = "kernel void count(global uint *visits) {
        atomic_inc(&visits[(get_global_id(2) * 64 + get_global_id(1)) * 2048 + get_global_id(0)]);
    }";
    let (queue, kernel) = (context.queue(), context.build(source, "").kernel("count"));
    for [width, height, depth] in [[1009, 1, 1], [3, 1, 1], [67, 13, 1], [5, 7, 3], [1, 31, 1]] {
        // Even groups that ran whole would stay within it.
        let visits = context.buffer(&vec![0u32; 2048 * 64 * 8]);
        queue.run(&kernel, Range::new(&[width, height, depth]).offset(&[2, 1, 0]), &[&visits]);
        for (index, count) in queue.read(&visits).into_iter().enumerate() {
            let (x, y, z) = (index % 2048, index / 2048 % 64, index / 2048 / 64);
            let is_in_range = (2..2 + width).contains(&x) && (1..1 + height).contains(&y) && z < depth;
            assert_eq!(count, u32::from(is_in_range), "at {x}, {y}, {z} of {width}, {height}, {depth}");
        }
    }
}

/// A race in the Vulkan driver spoils as few as one launch in thousands: see docs/manual/nvidia.md.
#[test]
fn a_new_kernel_runs_its_own_code_while_other_threads_build_and_launch() {
    const FACTOR: u32 = 0x9e37_79b1;
    // They differ only in constants, so each may get a released one's place in the device's memory.
    let mut random = fastrand::Rng::with_seed(1);
    let kernels = [(); 7].map(|()| {
        let masks = [(); 24].map(|()| random.u32(1 << 30..1 << 31));
        let steps = masks.map(|mask| format!("x = (x ^ {mask}u) * {FACTOR}u;")).concat();
        let source = format!("kernel void mix(global uint *out, uint x) {{ {steps} out[get_global_id(0)] = x; }}");
        (source, masks.iter().fold(1, |x, mask| (x ^ mask).wrapping_mul(FACTOR)))
    });
    let context = Context::new();
    let is_cpu = context.device().info::<cl_device_type>(CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
    let take_turns = |first: usize| {
        let (queue, out) = (context.queue(), context.buffer(&[0u32; 4096]));
        for (source, expected) in kernels.iter().cycle().skip(first).take(if is_cpu { 20 } else { 4000 }) {
            queue.run(&context.build(source, "").kernel("mix"), 4096, &[&out, &1u32]);
            assert_eq!(queue.read(&out).iter().find(|&word| word != expected), None);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|first| _ = scope.spawn(move || take_turns(first))));
}

#[test]
fn each_work_item_of_a_range_that_is_coarsened_fourfold_runs_once() {
    const ITEMS: usize = (1 << 27) + 3;
    let context = Context::new();
    if context.device().info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) <= ITEMS as u64 {
        return support::skip("its buffer is too large for the device");
    }
    let source = "kernel void add(global uchar *x) { x[get_global_id(0)] += get_global_id(0); }";
    let (queue, bytes) = (context.queue(), context.buffer(&vec![1u8; ITEMS + 1]));
    queue.run(&context.build(source, "").kernel("add"), ITEMS, &[&bytes]);
    let (bytes, period) = (queue.read(&bytes), Vec::from_iter((1..=255).chain([0])));
    assert!(bytes[..ITEMS].chunks(256).all(|chunk| period.starts_with(chunk)) && bytes[ITEMS] == 1);
}
