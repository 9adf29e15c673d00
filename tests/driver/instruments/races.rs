//! `VULCL_RACES`, and `vulcl run --error-exitcode`.

use std::collections::BTreeSet;
use std::process::Command;
use support::cl::*;
use support::{ChildOutput, Context, Local, QueueExt, Range, in_child, rerun, role};

const KERNELS: &str = include_str!("races.cl");
const RACES: [(&str, &str); 2] = [("VULCL_RACES", "1"), ("VULCL_STALL_REPORT_MS", "0")];

struct Case {
    name: &'static str,
    /// `None` for a kernel without a fault.
    words: Option<&'static str>,
    lines: BTreeSet<u32>,
}

fn cases() -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for (text, line) in KERNELS.lines().zip(1..) {
        if let Some(head) = ["BUG(", "RIGHT("].iter().find_map(|start| text.strip_prefix(start)) {
            let name = head.split([',', ')']).next().unwrap();
            cases.push(Case { name, words: head.split('"').nth(1), lines: BTreeSet::new() });
        } else if let Some(case) = cases.last_mut().filter(|_| text.ends_with("//!")) {
            case.lines.insert(line);
        }
    }
    cases
}

/// Prints the name of each kernel that the device has.
fn run_kernels() {
    let context = Context::new();
    let has_features = context.device().text(CL_DEVICE_VERSION).contains("3.1");
    let (program, queue) =
        (context.build(KERNELS, if has_features { "-w -cl-std=CL3.0" } else { "-w" }), context.queue());
    for name in program.text(CL_PROGRAM_KERNEL_NAMES).split(';') {
        let (kernel, [a, b]) = (program.kernel(name), [(); 2].map(|()| context.buffer(&[0i32; 1024])));
        let event =
            queue.launch(kernel.set_args(&[&a, &b, &a, &Local(256), &64]), Range::new(&[128]).local(&[64]), &[]);
        event.wait();
        println!("{name}");
    }
}

fn assert_all_cases(output: &ChildOutput) {
    let mut wrong = Vec::new();
    let cases = Vec::from_iter(cases().into_iter().filter(|case| output.stdout.lines().any(|name| name == case.name)));
    assert!(cases.iter().filter(|case| case.words.is_some()).count() > 30, "{output:?}");
    for Case { name, words, lines } in cases {
        let reports = Vec::from_iter(output.stderr.lines().filter(|it| it.contains(&format!("kernel `{name}`"))));
        let number = |rest: &str| rest.split(':').next().unwrap().parse::<u32>().unwrap();
        let named = BTreeSet::from_iter(reports.iter().flat_map(|it| it.split("program.cl:").skip(1).map(number)));
        if named != lines || words.map_or(!reports.is_empty(), |words| !reports.iter().any(|it| it.contains(words))) {
            wrong.push(format!("{name} should have {words:?} on the lines {lines:?}, and has {reports:#?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_planted_bug_is_reported_with_its_lines_and_nothing_else() {
    assert_all_cases(&in_child(&RACES, run_kernels).assert_success());
}

/// Work-items (105, 202) and (108, 204) write one word. The second is in a partial group.
fn race_in_a_grid(words: usize) {
    let source = "kernel void grid(global int *large, global int *out) {
        size_t x = get_global_id(0), y = get_global_id(1);
        if (x == 105 && y == 202)
            out[3] = large[0] = 1;
        if (x == 108 && y == 204)
            out[3] = 2;
    }";
    let context = Context::new();
    let (grid, queue) = (context.build(source, "-cl-std=CL3.0").kernel("grid"), context.queue());
    let (large, out) = (context.buffer(&vec![0; words]), context.buffer(&[0; 4]));
    // With descriptors, the validation layer takes the dispatches of partial groups for a hazard.
    let global = if context.device().info::<u32>(CL_DEVICE_ADDRESS_BITS) == 64 { [9, 5] } else { [12, 6] };
    (0..3).for_each(|_| queue.run(&grid, Range::new(&global).local(&[4, 2]).offset(&[100, 200]), &[&large, &out]));
    assert_eq!(queue.read(&large)[0], 1);
}

#[test]
fn a_report_names_both_work_items_once_also_beside_checks_and_a_time_limit() {
    let more = [("VULCL_CHECK", "1"), ("VULCL_KERNEL_TIMEOUT_MS", "100000")];
    let stderr = in_child(&[&RACES[..], &more].concat(), || race_in_a_grid(1)).assert_success().stderr;
    let [first, second] = [(4, "(105, 202, 0)"), (6, "(108, 204, 0)")];
    let report = |(line, item), (other_line, other)| {
        format!(
            "vulcl: program.cl:{line}: kernel `grid`: data race: work-item {item} writes byte 12 of argument 1 `out`, \
             which work-item {other} of another group writes at program.cl:{other_line}\n"
        )
    };
    assert!([report(first, second), report(second, first)].contains(&stderr), "{stderr}");
}

#[test]
fn a_buffer_whose_shadow_doesnt_fit_is_named_and_the_others_are_watched() {
    let settings = [&RACES[..], &[("VULCL_SHADOW_MB", "1")]].concat();
    let stderr = in_child(&settings, || race_in_a_grid(1 << 20)).assert_success().stderr;
    let lines = Vec::from_iter(stderr.lines());
    assert!(lines.len() == 2 && lines[0].contains("data race"), "{stderr}");
    assert!(lines[1].contains("no room for the shadow of argument 0 `large`, so"), "{stderr}");
}

#[test]
fn groups_take_turns_with_the_shadow_of_local_memory_also_in_slices() {
    let source = "kernel void mirror(global int *out) {
        local int tile[64];
        size_t me = get_local_id(0), group = get_group_id(0) + 30 * get_group_id(1);
        if (group != 777 || me != 5) tile[me] = group;
        barrier(CLK_LOCAL_MEM_FENCE);
        int other = tile[63 - me];
        if (me == 0) out[group] = other;
    }";
    let output = in_child(&[&RACES[..], &[("VULCL_SHADOW_MB", "1"), ("VULCL_SLICE_MS", "1")]].concat(), || {
        let context = Context::new();
        let (out, queue) = (context.buffer(&[0; 900]), context.queue());
        queue.run(&context.build(source, "").kernel("mirror"), Range::new(&[30 * 64, 30]).local(&[64, 1]), &[&out]);
        assert!(queue.read(&out).into_iter().eq(0..900));
    });
    let report = "vulcl: program.cl:6: kernel `mirror`: uninitialised read: work-item (1786, 25, 0) reads byte 20 of \
                  local variable `tile`, which nothing has written\n";
    assert_eq!(output.assert_success().stderr, report);
}

#[test]
fn the_exit_code_tells_whether_anything_was_reported() {
    if role().is_some() {
        return race_in_a_grid(1);
    }
    let (_context, test) = (Context::new(), rerun("racy"));
    let vulcl = |options: &[&str]| {
        let mut command = Command::new(support::driver_dir().join("vulcl"));
        command.args(["run", "--error-exitcode", "42"]).args(options).arg("--");
        command
    };
    let code = |command: &mut Command| ChildOutput::of(command).status.code();
    let racy = |options| {
        let variables = test.get_envs().filter_map(|(name, value)| Some((name, value?)));
        code(vulcl(options).arg(test.get_program()).args(test.get_args()).envs(variables))
    };
    assert_eq!([racy(&["--races"]), racy(&["--check"])], [Some(42), Some(0)]);
    assert_eq!(code(vulcl(&[]).args(["sh", "-c", "exit 7"])), Some(7));
    // The program has the command pass a signal on to it.
    assert_eq!(code(vulcl(&[]).args(["sh", "-c", "kill -TERM $PPID; exec sleep 60"])), Some(128 + libc::SIGTERM));
    assert_eq!(code(vulcl(&[]).arg("no such program")), Some(127));
}
