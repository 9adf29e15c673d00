//! A device without addresses, and without integers of other than 32 bits: what the driver and compiler make up for.

use crate::helpers::common::sub_buffer;
use support::cl::*;
use support::{Argument, Context, Local, QueueExt, Range, in_child};

fn on_gen7(body: impl FnOnce(&Context)) {
    // Starts the reader of the child's validation messages.
    let _context = Context::new();
    in_child(&[("VULCL_DEVICE_PROFILE", "intel-gen7")], || body(&Context::new())).assert_success();
}

#[test]
fn addresses_have_32_bits() {
    on_gen7(|context| {
        assert_eq!(context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS), 32);
        let source = "kernel void k(global uint *out) {
            out[0] = sizeof out, out[1] = sizeof(size_t), out[2] = get_global_id(0);
        }";
        let (queue, out, kernel) = (context.queue(), context.buffer(&[0u32; 3]), context.build(source, "").kernel("k"));
        kernel.set_args(&[&out]);
        let last = u32::MAX as usize - 1;
        queue.launch(&kernel, Range::from(1).offset(&[last]), &[]);
        assert_eq!(queue.read(&out), [4, 4, last as u32]);
        let refusal = |range: Range| queue.try_launch(&kernel, range, &[]).err();
        assert_eq!(refusal(Range::from(2).offset(&[last])), Some(CL_INVALID_GLOBAL_OFFSET));
        assert_eq!(refusal(Range::from(1 << 32)), Some(CL_INVALID_GLOBAL_WORK_SIZE));
    });
}

#[test]
fn a_binary_is_for_one_width_of_addresses() {
    on_gen7(crate::compilation::programs::runs_the_stored_binary_of_its_address_width);
}

#[test]
fn one_buffer_may_be_several_arguments() {
    // `p` lies in two bindings. The load through it runs past the end of one of them.
    let source = "kernel void k(global int *part, global int *whole, global int *again, global int *out, int choice) {
        whole[33] = 1, part[1] += 10, again[33] += 100;
        global int *p = choice ? whole + 34 : part;
        vstore4((int4)(whole[33], part - whole, again == whole, vload4(0, p).w), 0, out);
    }";
    on_gen7(|context| {
        let (queue, out) = (context.queue(), context.buffer(&[0i32; 4]));
        let whole = context.buffer(&Vec::from_iter(0..64i32));
        let part = sub_buffer(&whole, 0, 128, 16).unwrap();
        queue.run(&context.build(source, "").kernel("k"), 1, &[&part, &whole, &whole, &out, &1i32]);
        assert_eq!(queue.read(&out), [111, 32, 1, 37]);
    });
}

#[test]
fn a_stored_pointer_is_good_in_a_later_launch_that_has_its_buffer() {
    let source = "typedef struct { global int *to; } Link;
        kernel void store(global Link *links, global int *a, global int *b) { links[0].to = b + 1, links[1].to = a; }
        kernel void follow(global int *b, global Link *links, global int *a) { *links[get_global_id(0)].to += 5; }";
    on_gen7(|context| {
        let (queue, program) = (context.queue(), context.build(source, ""));
        let [links, a, b] = [[0, 0], [10, 20], [30, 40]].map(|words: [i32; 2]| context.buffer(&words));
        queue.run(&program.kernel("store"), 1, &[&links, &a, &b]);
        queue.run(&program.kernel("follow"), 2, &[&b, &links, &a]);
        assert_eq!([queue.read(&a), queue.read(&b)], [[15, 20], [30, 45]]);
    });
}

#[test]
fn a_stored_pointer_fails_a_launch_that_lacks_its_buffer() {
    let source = "typedef global int *Link;
        kernel void store(global uint *link, global int *far) { *(global Link *)link = far; }
        kernel void loads(global uint *link, global int *out) { *out = **(global Link *)link; }
        kernel void stores(global uint *link, global int *out) { **(global Link *)link = 7; }
        kernel void adds(global uint *link, global int *out) { atomic_inc(*(global Link *)link); }
        kernel void from_null(global uint *link, global int *out) { *out = ((global char *)0)[*link]; }
        kernel void in_no_space(global uint *link, global int *out) { *out = *(constant int *)*link; }";
    let kernels = ["loads", "stores", "adds", "from_null", "in_no_space"];
    // Starts the reader of the child's validation messages.
    let _context = Context::new();
    let output = in_child(&[("VULCL_DEVICE_PROFILE", "intel-gen7")], || {
        let context = Context::new();
        let (queue, program) = (context.queue(), context.build(source, ""));
        let [link, far, out] = [0, 5, 0].map(|word: i32| context.buffer(&[word]));
        queue.run(&program.kernel("store"), 1, &[&link, &far]);
        for name in kernels {
            let failed = context.queue().launch(program.kernel(name).set_args(&[&link, &out]), 1, &[]);
            assert_eq!(failed.try_wait(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{name}");
            assert_eq!(failed.status(), CL_OUT_OF_RESOURCES, "{name}");
            assert_eq!([queue.read(&far), queue.read(&out)], [[5], [0]], "{name}");
        }
        for (name, after) in kernels.into_iter().zip([5, 7, 8, 8]) {
            queue.run(&program.kernel(name), 1, &[&link, &far]);
            assert_eq!(queue.read(&far), [after], "{name}");
        }
    });
    let said = output.assert_success().stderr;
    kernels.iter().for_each(|name| assert!(said.contains(&format!("kernel `{name}` followed a pointer")), "{said}"));
}

#[test]
fn racing_stores_to_a_byte_leave_one_of_the_values() {
    // Each work-item stores a different bit, and a group's lanes run in step, so that their atomics interleave.
    let source = "kernel void k(global uchar *bytes) {
        local uchar shared;
        uchar own = 1 << get_local_id(0);
        shared = own;
        bytes[1] = own;
        ((volatile global uchar *)bytes)[2] = own;
        ((global ushort *)bytes)[2] = own * 0x101;
        vstore4((uchar4)own, 0, bytes + 7);
        barrier(CLK_LOCAL_MEM_FENCE);
        bytes[12] = shared;
    }";
    on_gen7(|context| {
        let (queue, bytes, kernel) =
            (context.queue(), context.buffer(&[255u8; 14]), context.build(source, "").kernel("k"));
        queue.launch(kernel.set_args(&[&bytes]), Range::from(8).local(&[8]), &[]);
        let bytes = queue.read(&bytes);
        let bits: Vec<_> = bytes.iter().map(|byte| byte.count_ones()).collect();
        assert_eq!(bits, [8, 1, 1, 8, 1, 1, 8, 1, 1, 1, 1, 8, 1, 8]);
        assert_eq!(bytes[4], bytes[5]);
    });
}

#[test]
fn a_kernel_may_use_as_many_buffers_as_the_device_binds() {
    let source = |count: usize| {
        let (parameters, sum): (String, String) =
            (0..count).map(|n| (format!(", constant int *in{n}"), format!(" + *in{n}"))).unzip();
        format!("kernel void sum(global int *out, local int *unused{parameters}) {{ *out = 0{sum}; }}")
    };
    on_gen7(|context| {
        let most = context.device().info::<u32>(CL_DEVICE_MAX_CONSTANT_ARGS) as i32;
        let (queue, out) = (context.queue(), context.buffer(&[0i32]));
        let inputs: Vec<_> = (0..most).map(|n| context.buffer(&[n])).collect();
        let arguments = [&out as &dyn Argument, &Local(4)].into_iter().chain(inputs.iter().map(|it| it as _));
        queue.run(&context.build(source(inputs.len()), "").kernel("sum"), 1, &Vec::from_iter(arguments));
        assert_eq!(queue.read(&out), [(0..most).sum::<i32>()]);

        let program = context.build(source(64), "");
        // SAFETY: the program is live, and the name ends in a zero.
        let made = support::create(|code| unsafe { clCreateKernel(program.raw(), c"sum".as_ptr(), code) });
        assert_eq!(made, Err(CL_OUT_OF_RESOURCES));
    });
}

/// An expression in `a` and `b`, or in `x` and `y`, which are the same with a sign.
type Operation = (&'static str, fn(u64, u64) -> u64);

fn signed(a: u64, b: u64, operation: fn(i64, i64) -> i64) -> u64 {
    operation(a as i64, b as i64) as u64
}

const OPERATIONS: &[Operation] = &[
    ("a + b", u64::wrapping_add),
    ("a - b", u64::wrapping_sub),
    ("a * b", u64::wrapping_mul),
    ("a * 0x100000000", |a, _| a << 32),
    ("a / (b | !b)", |a, b| a / b.max(1)),
    ("a % (b | !b)", |a, b| a % b.max(1)),
    ("(uint)a / (ulong)((uint)b | 1)", |a, b| (a as u32 / (b as u32 | 1)).into()),
    ("x / 2 / (y | !y)", |a, b| signed(a, b.max(1), |x, y| x / 2 / y)),
    ("x / 2 % (y | !y)", |a, b| signed(a, b.max(1), |x, y| x / 2 % y)),
    ("a / 3", |a, _| a / 3),
    ("a % 1000000007", |a, _| a % 1_000_000_007),
    ("a / 0x100000001", |a, _| a / 0x1_0000_0001),
    ("a % ULONG_MAX", |a, _| a % u64::MAX),
    ("x / -10", |a, b| signed(a, b, |x, _| x / -10)),
    ("x % 4096", |a, b| signed(a, b, |x, _| x % 4096)),
    ("x / LONG_MIN", |a, b| signed(a, b, |x, _| x / i64::MIN)),
    ("a << b", |a, b| a << (b % 64)),
    ("a >> b", |a, b| a >> (b % 64)),
    ("x >> y", |a, b| signed(a, b % 64, |x, y| x >> y)),
    ("a << 31 ^ a << 32 ^ a << 33", |a, _| a << 31 ^ a << 32 ^ a << 33),
    ("x >> 1 ^ x >> 32 ^ x >> 63", |a, b| signed(a, b, |x, _| x >> 1 ^ x >> 32 ^ x >> 63)),
    ("(a < b) + 2 * (a >= b) + 4 * (a == b)", |a, b| if a < b { 1 } else { 2 + 4 * u64::from(a == b) }),
    ("(x <= y) + 2 * (x > y)", |a, b| signed(a, b, |x, y| if x <= y { 1 } else { 2 })),
    ("min(a, b) ^ max(x, y)", |a, b| a.min(b) ^ signed(a, b, i64::max)),
    ("abs(x)", |a, _| (a as i64).unsigned_abs()),
    ("as_uint((float)a)", |a, _| (a as f32).to_bits().into()),
    ("as_uint((float)x)", |a, _| (a as i64 as f32).to_bits().into()),
    ("(ulong)((float)a * 0.75f)", |a, _| (a as f32 * 0.75) as u64),
    ("(long)((float)x * 0.75f)", |a, _| (a as i64 as f32 * 0.75) as i64 as u64),
];

#[test]
fn arithmetic_on_pairs_of_words_is_the_hosts() {
    let lines: String = OPERATIONS.iter().map(|(text, _)| format!("*out++ = {text};\n")).collect();
    let source = format!(
        "kernel void k(global const ulong *in, global ulong *out) {{
            ulong a = in[get_global_id(0)], b = in[get_global_id(1)];
            long x = a, y = b;
            out += {} * (get_global_id(0) * get_global_size(1) + get_global_id(1));
            {lines}
        }}",
        OPERATIONS.len()
    );
    // Around each word's edge, around the ties of a conversion to float, and of every length.
    let edges = [1, 1 << 31, 1 << 32, 1 << 63, 0, 0x0100_0001 << 8, 0x0100_0003 << 38, 0x8000_0080 << 32];
    let mut random = fastrand::Rng::with_seed(7);
    let near = edges.into_iter().flat_map(|edge: u64| [edge.wrapping_sub(1), edge, edge + 1]);
    let values: Vec<_> =
        near.chain((0..64).map(|bits| random.u64(..) >> bits)).flat_map(|it| [it, it.wrapping_neg()]).collect();
    on_gen7(|context| {
        let (queue, count) = (context.queue(), values.len());
        let (input, out) = (context.buffer(&values), context.empty_buffer::<u64>(count * count * OPERATIONS.len()));
        queue.run(&context.build(&source, "").kernel("k"), Range::new(&[count, count]), &[&input, &out]);
        let pairs = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
        for ((a, b), results) in pairs.zip(queue.read(&out).chunks(OPERATIONS.len())) {
            for (&(text, operation), &result) in OPERATIONS.iter().zip(results) {
                assert_eq!(result, operation(a, b), "`{text}` of {a:#x} and {b:#x}");
            }
        }
    });
}
