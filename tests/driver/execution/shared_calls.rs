//! Kernels that inlining would make too large: their code stays in step with their source, and they give the same
//! results.

use support::cl::*;
use support::{Context, DeviceExt, Program, QueueExt, Range, in_child};

const ITEMS: usize = 64;
const GROUP: usize = 32;

/// Without sharing, each program here has many megabytes of code.
const MOST_BINARY_BYTES: usize = 400 << 10;

fn steps(count: u32) -> String {
    (0..count).map(|step| format!("v = (v ^ v >> {}) * {}u;\n", 3 + step % 13, 2654435761 + 2 * step)).collect()
}

fn stepped(count: u32, value: u32) -> u32 {
    (0..count).fold(value, |v, step| (v ^ v >> (3 + step % 13)).wrapping_mul(2654435761 + 2 * step))
}

/// `f0` is `leaf`, and each further function is `node`, in which `F` is the one before.
fn tree(depth: usize, parameters: &str, leaf: &str, node: &str) -> String {
    let function = |level: usize| {
        let body = level.checked_sub(1).map_or(leaf.into(), |below| node.replace('F', &format!("f{below}")));
        format!("uint f{level}(uint v{parameters}) {{ {body} return v; }}\n")
    };
    (0..=depth).map(function).collect()
}

fn build(context: &Context, source: &str, options: &str) -> Program {
    let program = context.build(source, options);
    let bytes = program.info::<usize>(CL_PROGRAM_BINARY_SIZES);
    assert!(bytes < MOST_BINARY_BYTES, "the binary has {bytes} bytes");
    program
}

/// Each work-item's `v` after `body`, which starts with its id.
fn results(context: &Context, functions: &str, body: &str, options: &str) -> Vec<u32> {
    let source = format!(
        "{functions} kernel void k(global uint *x) {{ uint v = get_global_id(0); {body} x[get_global_id(0)] = v; }}"
    );
    let (queue, values) = (context.queue(), context.buffer(&[0u32; ITEMS]));
    queue.run(&build(context, &source, options).kernel("k"), Range::from(ITEMS).local(&[GROUP]), &[&values]);
    queue.read(&values)
}

fn each_item(answer: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..ITEMS as u32).map(answer).collect()
}

fn with_setting(variable: (&str, &str), body: impl FnOnce(&Context)) {
    // Starts the reader of the child's validation messages.
    let _context = Context::new();
    in_child(&[variable], || body(&Context::new())).assert_success();
}

#[test]
fn work_items_take_their_own_ways_through_a_tree() {
    fn answer(depth: usize, mut v: u32) -> u32 {
        let Some(below) = depth.checked_sub(1) else { return stepped(100, v) };
        let kept = v;
        v = if v & 1 == 1 { answer(below, v) } else { v };
        (0..1 + (kept >> 1 & 1)).fold(v, |v, iteration| answer(below, v.wrapping_add(iteration))) ^ kept
    }
    let node =
        "uint kept = v; if (v & 1) v = F(v); for (uint i = 0; i <= (kept >> 1 & 1); i++) v = F(v + i); v ^= kept;";
    let found = results(&Context::new(), &tree(10, "", &steps(100), node), "v = f10(v);", "");
    assert_eq!(found, each_item(|id| answer(10, id)));
}

#[test]
fn a_tree_may_be_deeper_than_any_count_of_its_paths() {
    let functions = tree(70, "", &steps(20), "v = v & 1 ? F(v >> 1) + 3 : F(v + 7) * 5;");
    fn answer(depth: usize, v: u32) -> u32 {
        match depth {
            0 => stepped(20, v),
            _ if v & 1 == 1 => answer(depth - 1, v >> 1).wrapping_add(3),
            _ => answer(depth - 1, v + 7).wrapping_mul(5),
        }
    }
    assert_eq!(results(&Context::new(), &functions, "v = f70(v);", ""), each_item(|id| answer(70, id)));
}

fn passes_pointers_and_structs(context: &Context, options: &str) {
    let leaf = format!("{} *own += v; *near ^= v; *far += 1; v += pair.a + table[pair.b & 1];", steps(100));
    let parameters = ", uint *own, local uint *near, global uint *far, constant uint *table, Pair pair";
    let node = "v = F(v, own, near, far, table, pair); pair.b++; v = F(v, own, near, far, table, pair);";
    let functions = format!(
        "typedef struct {{ uint a, b; }} Pair; constant uint TABLE[] = {{11, 22}}; {}",
        tree(8, parameters, &leaf, node)
    );
    let body = "local uint all[32]; local uint *near = all + get_local_id(0); global uint *far = x + v;
        uint own = 0; *near = 0;
        v = f8(v, &own, near, far, TABLE, (Pair){v, 0});
        v += own + *near + *far;";
    let answer = |id: u32| {
        let (mut own, mut near) = (0u32, 0);
        let v = (0..256u32).fold(id, |v, leaf| {
            let v = stepped(100, v);
            (own, near) = (own.wrapping_add(v), near ^ v);
            v.wrapping_add(id + [11, 22][leaf.count_ones() as usize & 1])
        });
        [own, near, 256].into_iter().fold(v, u32::wrapping_add)
    };
    assert_eq!(results(context, &functions, body, options), each_item(answer));
}

#[test]
fn pointers_of_every_space_and_structs_are_passed() {
    let context = Context::new();
    passes_pointers_and_structs(&context, "");
    if context.device().has_feature("__opencl_c_generic_address_space") {
        passes_pointers_and_structs(&context, "-cl-std=CL3.0");
    }
}

#[test]
fn pointers_are_passed_without_device_addresses() {
    with_setting(("VULCL_DEVICE_PROFILE", "intel-gen7"), |context| passes_pointers_and_structs(context, ""));
}

/// Work-items make different numbers of calls on their way to each barrier.
fn meets_at_barriers(context: &Context) {
    let leaf = "for (uint i = 0; i < get_local_id(0) % 3; i++) v = mix_up(v);
        all[get_local_id(0)] = v; barrier(CLK_LOCAL_MEM_FENCE);
        if (v & 1) v = mix_up(v);
        v += all[(get_local_id(0) + 9) % 32]; barrier(CLK_LOCAL_MEM_FENCE);";
    let functions = format!("uint mix_up(uint v) {{ {} return v; }}", steps(2000))
        + &tree(7, ", local uint *all", leaf, "v = F(F(v, all), all);");
    let mut values = each_item(|id| id);
    for _ in 0..128 {
        let stored = each_item(|id| (0..id % 32 % 3).fold(values[id as usize], |v, _| stepped(2000, v)));
        values = each_item(|id| {
            let (own, other) = (stored[id as usize], stored[(id / 32 * 32 + (id + 9) % 32) as usize]);
            if own & 1 == 1 { stepped(2000, own) } else { own }.wrapping_add(other)
        });
    }
    assert_eq!(results(context, &functions, "local uint all[32]; v = f7(v, all);", ""), values);
}

#[test]
fn a_group_meets_at_barriers_in_shared_functions() {
    meets_at_barriers(&Context::new());
}

#[test]
fn a_group_meets_under_a_time_limit_too() {
    with_setting(("VULCL_KERNEL_TIMEOUT_MS", "100000"), meets_at_barriers);
}

#[test]
fn lanes_that_part_meet_again_for_sub_group_operations() {
    // Each count is of the lanes that are together, and each `expected` of those that should be.
    let functions = "
        uint together(void) { return sub_group_non_uniform_reduce_add(1u); }
        uint detour(uint v) { return v % 4 ? v + 4 : v + 8; }
        uint expected(uint least) {
            uint count = 0;
            for (uint lane = 0; lane < get_sub_group_size(); lane++) count += lane % 4 >= least;
            return count;
        }";
    let body = "uint lane = get_sub_group_local_id(), wrong = 0;
        v = lane;
        for (uint i = 0; i <= lane % 4; i++) {
            wrong += together() != expected(i);
            if (lane & 4) v = detour(detour(v));
            if (lane % 4 == 3) { wrong += together() != expected(3); continue; }
            if (lane & 1) v = detour(v);
        }
        wrong += sub_group_non_uniform_reduce_add(1u) != get_sub_group_size();
        v = 100 * wrong + (v - lane) % 4 + 1;";
    with_setting(("VULCL_INLINE_BUDGET", "0"), |context| {
        if support::requires("cl_khr_subgroup_non_uniform_arithmetic") {
            assert_eq!(results(context, functions, body, "-cl-std=CL3.0"), [1; ITEMS]);
        }
    });
}

#[test]
fn hundreds_of_calls_of_built_ins_give_what_a_loop_gives() {
    // All the terms are live at once.
    let terms: String = (0..300).map(|i| format!("float t{i} = pow(a, {i} * 0.01f) + sin(a * {i});\n")).collect();
    let sum: String = (0..300).rev().map(|i| format!("sum += t{i};")).collect();
    let body = format!(
        "#pragma OPENCL FP_CONTRACT OFF
        float a = 1 + v * 0.01f, sum = 0, looped = 0; {terms} {sum}
        for (int i = 299; i >= 0; i--) looped += pow(a, i * 0.01f) + sin(a * i);
        v = sum == looped && sum > 200;"
    );
    assert_eq!(results(&Context::new(), "", &format!("{{\n{body}}}"), ""), [1; ITEMS]);
}

#[test]
fn a_long_run_of_doubles_in_software_is_exact() {
    let run: String = (1..=400).map(|i| format!("a = a * 0.{i} + b; b = b / {i}.5 - a * 0.01;\n")).collect();
    let body = format!("{{\n#pragma OPENCL FP_CONTRACT OFF\ndouble a = v, b = 1; {run} v = as_ulong(a + b); }}");
    let answer = |id: u32| {
        let (a, b) = (1..=400).fold((f64::from(id), 1.0), |(a, b), i| {
            let a = a * format!("0.{i}").parse::<f64>().unwrap() + b;
            (a, b / (f64::from(i) + 0.5) - a * 0.01)
        });
        (a + b).to_bits() as u32
    };
    with_setting(("VULCL_DEVICE_PROFILE", "intel-gen12"), |context| {
        assert_eq!(results(context, "", &body, ""), each_item(answer));
    });
}

#[test]
fn a_small_kernel_beside_a_large_one_has_its_calls_inlined() {
    let functions = tree(9, "", &steps(100), "v = F(F(v) + 1);");
    let small = "kernel void small(global uint *x) { x[0] = f1(x[0]); }";
    let large = "kernel void large(global uint *x) { x[0] = f9(x[0]); }";
    let code = |source: String| {
        let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
        std::fs::write(&file, source).unwrap();
        let mut command = std::process::Command::new(support::driver_dir().join("vulcl"));
        let command = command.arg("compile").arg(file.path()).args(["--kernel", "small", "-S"]);
        support::ChildOutput::of(command).assert_success().stdout
    };
    assert_eq!(code(format!("{functions}{small}{large}")), code(format!("{functions}{small}")));
}
