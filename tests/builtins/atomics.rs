//! Atomics in global and local memory: what each does alone, and that none is lost when all work-items contend.

use crate::helpers::lanes::Runner;
use crate::helpers::values::{Kind, Type, encode, rows};
use std::fmt::Write;
use support::{Local, QueueExt, Range};

const RELAXED: &str = "memory_order_relaxed, memory_scope_work_group";
const EXTENSIONS: &str = "
    #ifdef cl_khr_int64_base_atomics
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    #endif
";

type Update = fn(i128, i128) -> i128;
const UPDATES: [(&str, Update); 7] = [
    ("add", |old, x| old + x),
    ("sub", |old, x| old - x),
    ("min", i128::min),
    ("max", i128::max),
    ("and", |old, x| old & x),
    ("or", |old, x| old | x),
    ("xor", |old, x| old ^ x),
];

fn atomic_types(runner: &Runner) -> Vec<Type> {
    let wide = runner.context.device().has_extension("cl_khr_int64_extended_atomics");
    runner.types().into_iter().filter(|of| of.bits == 32 || of.bits == 64 && wide).collect()
}

/// Expressions that update `*p`, or `*object` at the same place, with `x`, and whose value is what was there before.
fn operations(of: Type) -> Vec<(String, Update)> {
    let (replace, keep): (Update, Update) = (|_, x| x, |old, _| old);
    let mut all = vec![
        (format!("atomic_exchange_explicit(object, x, {RELAXED})"), replace),
        (
            format!(
                "(seen = atomic_load_explicit(object, {RELAXED}), atomic_store_explicit(object, x, {RELAXED}), seen)"
            ),
            replace,
        ),
        ("(atomic_init(object, x), old)".into(), replace),
    ];
    let swap = format!("atomic_compare_exchange_strong_explicit(object, &seen, x, memory_order_relaxed, {RELAXED})");
    all.push((format!("(seen = old, {swap} ? seen : x)"), replace));
    all.push((format!("(seen = as_{of}(~as_{}(old)), {swap} ? x : seen)", of.unsigned()), keep));
    if of.kind == Kind::Float {
        all.extend((of.bits == 32).then(|| ("atomic_xchg(p, x)".into(), replace)));
        return all;
    }
    all.extend(UPDATES.map(|(name, update)| (format!("atomic_fetch_{name}_explicit(object, x, {RELAXED})"), update)));
    for prefix in if of.bits == 32 { &["atomic", "atom"][..] } else { &["atom"] } {
        all.extend(UPDATES.map(|(name, update)| (format!("{prefix}_{name}(p, x)"), update)));
        all.push((format!("{prefix}_xchg(p, x)"), replace));
        all.push((format!("{prefix}_inc(p)"), |old, _| old + 1));
        all.push((format!("{prefix}_dec(p)"), |old, _| old - 1));
        all.push((format!("{prefix}_cmpxchg(p, old, x)"), replace));
        all.push((format!("{prefix}_cmpxchg(p, ~old, x)"), keep));
    }
    all
}

#[test]
fn each_returns_the_old_value_and_leaves_the_new() {
    const GROUP: usize = 16;
    let runner = Runner::new();
    for (of, space) in atomic_types(&runner).into_iter().flat_map(|of| [(of, "global"), (of, "local")]) {
        let (operations, rows) = (operations(of), &rows(&[of; 2])[..GROUP * 16]);
        let mut source = format!(
            "{EXTENSIONS} kernel void test(global const {of} *in, global {of} *out, {space} {of} *cells) {{
                 uint i = get_global_id(0);
                 {of} old = in[2 * i], x = in[2 * i + 1], seen;
                 volatile {space} {of} *p = cells + get_{space}_id(0);
                 volatile {space} atomic_{of} *object = (volatile {space} atomic_{of} *)p;
                 out += {} * i;\n",
            2 * operations.len()
        );
        for (expression, _) in &operations {
            writeln!(source, "*p = old; *out++ = {expression}; *out++ = *p;").unwrap();
        }
        let kernel = runner.context.build(source + "}", "-cl-std=CL3.0").kernel("test");
        let bytes = |count| runner.context.empty_buffer::<u8>(count * rows.len() * of.size());
        let (input, out, cells) =
            (runner.context.buffer(&encode(&rows.concat())), bytes(2 * operations.len()), bytes(1));
        kernel.set_arg(2, if space == "local" { &Local(GROUP * 8) } else { &cells });
        runner.queue.run(&kernel, Range::new(&[rows.len()]).local(&[GROUP]), &[&input, &out]);

        let results = of.decode(&runner.queue.read(&out));
        for (row, results) in rows.iter().zip(results.chunks(2 * operations.len())) {
            for ((expression, update), got) in operations.iter().zip(results.chunks(2)) {
                let expected = [row[0], of.wrap(update(row[0].int(), row[1].int()))];
                assert_eq!(got, expected, "{expression} in {space} memory, with old and x as {row:?}");
            }
        }
    }
}

#[test]
fn no_contended_update_is_lost() {
    const GROUP: usize = 64;
    const ITEMS: usize = 64 * GROUP;
    let runner = Runner::new();
    for of in atomic_types(&runner).into_iter().filter(|of| *of == of.unsigned()) {
        let source = format!(
            "{EXTENSIONS} kernel void test(global {of} *totals, global {of} *tickets) {{
                 local {of} count, sum;
                 local atomic_flag flag;
                 uint i = get_global_id(0);
                 if (get_local_id(0) == 0) count = sum = 0, atomic_flag_clear_explicit(&flag, {RELAXED});
                 work_group_barrier(CLK_LOCAL_MEM_FENCE);

                 tickets[atom_inc(&totals[0])] = 1;
                 mem_fence(CLK_GLOBAL_MEM_FENCE);
                 for ({of} guess = 0, seen; (seen = atom_cmpxchg(&totals[1], guess, guess + i)) != guess;) guess = seen;
                 atom_add(&count, ({of})3);
                 {of} guess = 0;
                 while (!atomic_compare_exchange_weak_explicit((local atomic_{of} *)&sum, &guess, guess + i,
                                                               memory_order_relaxed, {RELAXED})) {{}}
                 if (!atomic_flag_test_and_set_explicit(&flag, {RELAXED})) atom_inc(&totals[4]);
                 atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acq_rel, memory_scope_work_group);
                 work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);

                 if (get_local_id(0) == {GROUP} - 1) atom_add(&totals[2], count), atom_add(&totals[3], sum);
             }}"
        );
        let zeros = |count| runner.context.buffer(&vec![0u8; count * of.size()]);
        let (totals, tickets) = (zeros(5), zeros(ITEMS));
        let kernel = runner.context.build(source, "-cl-std=CL3.0").kernel("test");
        runner.queue.run(&kernel, Range::new(&[ITEMS]).local(&[GROUP]), &[&totals, &tickets]);

        let sum = ITEMS * (ITEMS - 1) / 2;
        let expected = [ITEMS, sum, 3 * ITEMS, sum, ITEMS / GROUP].map(|total| of.wrap(total as i128));
        assert_eq!(of.decode(&runner.queue.read(&totals)), expected);
        assert_eq!(of.decode(&runner.queue.read(&tickets)), [of.wrap(1); ITEMS]);
    }
}
