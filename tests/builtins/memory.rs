//! `vloadn` and `vstoren` in each address space, and copies by a whole group.

use crate::helpers::lanes::{FILL, PRAGMAS, Runner, suffix};
use crate::helpers::values::{Kind, Type, Value, encode, seeded};
use support::{Local, QueueExt, Range};

/// Floats are whole numbers, which no device alters in passing.
fn distinct(of: Type, count: usize) -> Vec<Value> {
    let mut random = seeded();
    let float = of.kind == Kind::Float;
    (0..count).map(|_| if float { of.nearest(random.i16(..).into()) } else { of.wrap(random.i64(..).into()) }).collect()
}

#[test]
fn vectors_pass_through_every_address_space_unaligned() {
    const ITEMS: usize = 16;
    let runner = Runner::new();
    for of in runner.types().into_iter().flat_map(|of| [of; 2]) {
        let n = runner.next_width();
        // Each work-item reads its neighbour's vector from local memory.
        let source = format!(
            "{PRAGMAS}
             kernel void test(global const {of} *from_global, constant {of} *from_constant, global {of} *out) {{
                 local {of} shared[{ITEMS} * {n} + 1];
                 {of} own[2 * {n} + 1];
                 uint i = get_local_id(0);
                 vstore{n}(vload{n}(i, from_global + 1), i, shared + 1);
                 barrier(CLK_LOCAL_MEM_FENCE);
                 vstore{n}(vload{n}(i ^ 1, shared + 1), i & 1, own + 1);
                 vstore{n}(vload{n}(i, from_constant + 1), ~i & 1, own + 1);
                 vstore{n}(vload{n}(i & 1, own + 1), i, out + 1);
                 vstore{n}(vload{n}(~i & 1, own + 1), {ITEMS} + i, out + 1);
             }}"
        );
        let values = distinct(of, ITEMS * n + 1);
        let vector = |index: usize| encode(&values[1 + index * n..][..n]);
        let mut expected = vec![FILL; of.size()];
        expected.extend((0..ITEMS).map(|i| i ^ 1).chain(0..ITEMS).flat_map(vector));
        expected.extend(vec![FILL; of.size()]);

        let (input, out) =
            (runner.context.buffer(&encode(&values)), runner.context.buffer(&vec![FILL; expected.len()]));
        let kernel = runner.context.build(source, "").kernel("test");
        runner.queue.run(&kernel, Range::new(&[ITEMS]).local(&[ITEMS]), &[&input, &input, &out]);
        assert_eq!(runner.queue.read(&out), expected, "{of}{n}");
    }
}

#[test]
fn halves_pass_through_every_address_space() {
    let runner = Runner::new();
    let source = "kernel void test(constant half *in, global half *out) {
        local ushort4 shared[4];
        ushort own[5];
        uint i = get_local_id(0);
        vstorea_half4(vload_half4(i, in), i, (local half *)shared);
        barrier(CLK_LOCAL_MEM_FENCE);
        vstore_half3_rtz(vloada_half3(i ^ 1, (local half *)shared), 0, (half *)own + 1);
        vstore_half_rtp(vload_half(4 * (i ^ 1) + 3, (local half *)shared), 4, (half *)own);
        vstore_half4(vload_half4(0, (half *)own + 1), i, out);
    }";
    let halves: Vec<u16> = (0..16).map(|index| index * 2000 + 1).collect();
    let (input, out) = (runner.context.buffer(&halves), runner.context.empty_buffer::<u16>(16));
    runner.queue.run(&runner.context.build(source, "").kernel("test"), Range::new(&[4]).local(&[4]), &[&input, &out]);
    assert_eq!(runner.queue.read(&out), (0..16).map(|index| halves[index ^ 4]).collect::<Vec<_>>());
}

#[test]
fn groups_copy_together() {
    // Neither a multiple of the group's size nor smaller than it.
    const COUNT: usize = 53;
    const GROUPS: usize = 3;
    let runner = Runner::new();
    for (of, width) in runner.types().into_iter().zip([1, 3, 2, 1, 4, 3, 8, 1, 1, 16, 3]) {
        let vector = format!("{of}{}", suffix(width));
        // The first half of `shared` is gathered and then copied out, and the second is copied in and then scattered.
        let source = format!(
            "{PRAGMAS}kernel void test(global const {vector} *in, global {vector} *out, local {vector} *shared) {{
                 in += get_group_id(0) * 3 * {COUNT};
                 out += get_group_id(0) * 3 * {COUNT};
                 prefetch(in, {COUNT});
                 event_t first = async_work_group_strided_copy(shared, in, {COUNT}, 3, 0);
                 first = async_work_group_copy(shared + {COUNT}, in + 1, {COUNT}, first);
                 wait_group_events(1, &first);
                 event_t second[2];
                 second[0] = async_work_group_copy(out, shared + 1, {COUNT}, 0);
                 second[1] = async_work_group_strided_copy(out + {COUNT}, shared + {COUNT}, {COUNT}, 2, 0);
                 wait_group_events(2, second);
             }}"
        );
        let size = of.size() * width.next_power_of_two();
        let bytes = encode(&distinct(of, GROUPS * 3 * COUNT * width.next_power_of_two()));
        let (input, out) = (runner.context.buffer(&bytes), runner.context.buffer(&vec![FILL; bytes.len()]));
        let range = Range::new(&[GROUPS * 4, 3, 2]).local(&[4, 3, 2]);
        let kernel = runner.context.build(source, "").kernel("test");
        runner.queue.run(&kernel, range, &[&input, &out, &Local(2 * COUNT * size)]);

        let (mut expected, gap) = (Vec::new(), vec![FILL; size]);
        for group in bytes.chunks(3 * COUNT * size) {
            let vectors: Vec<_> = group.chunks(size).collect();
            let shared: Vec<_> = vectors.iter().step_by(3).chain(&vectors[1..=COUNT]).copied().collect();
            expected.extend(&shared[1..=COUNT]);
            expected.extend(shared[COUNT..].iter().flat_map(|&vector| [vector, &gap[..]]));
        }
        for (index, (got, expected)) in runner.queue.read(&out).chunks(size).zip(expected).enumerate() {
            assert_eq!(got[..width * of.size()], expected[..width * of.size()], "{vector} number {index}");
        }
    }
}
