//! `vulcl profile` with `--summary`, `--counters`, `--report` and `--compare`. No test here depends on a time.

use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;
use support::cl::*;
use support::{ChildOutput, Context, QueueExt, Range, rerun, role};

const KERNELS: &str = include_str!("counters.cl");

fn profile(folder: &Path) -> Command {
    let mut command = Command::new(support::driver_dir().join("vulcl"));
    command.arg("profile").current_dir(folder).env("VULCL_STALL_REPORT_MS", "0");
    command
}

/// Gives the summary of `program`, and the folder that has the other files. In the child, it exits after the program.
fn profiled(options: &[&str], program: impl FnOnce(&Context)) -> (Value, ChildOutput, tempfile::TempDir) {
    let context = Context::new();
    if role().is_some() {
        program(&context);
        std::process::exit(0);
    }
    let (folder, test) = (tempfile::tempdir().unwrap(), rerun("profiled"));
    let mut command = profile(folder.path());
    command.args(["--summary", "summary.json"]).args(options).arg("--").arg(test.get_program()).args(test.get_args());
    let output =
        ChildOutput::of(command.envs(test.get_envs().filter_map(|(name, it)| Some((name, it?))))).assert_success();
    (serde_json::from_slice(&fs::read(folder.path().join("summary.json")).unwrap()).unwrap(), output, folder)
}

fn kernel<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let found = summary["kernels"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no kernel {name} in {summary:#}"))
}

fn numbers<const N: usize>(object: &Value, names: [&str; N]) -> [u64; N] {
    names.map(|name| object[name].as_u64().unwrap_or_else(|| panic!("no {name} in {object:#}")))
}

/// Each kernel's name, and the three numbers above it.
fn cases() -> impl Iterator<Item = (&'static str, Vec<u64>)> {
    let product = |factors: &str| factors.split('*').map(|it| it.parse::<u64>().unwrap()).product();
    KERNELS.lines().zip(KERNELS.lines().skip(1)).filter_map(move |(comment, head)| {
        Some((head.strip_prefix("KERNEL(")?.split(')').next()?, comment.split(' ').skip(1).map(product).collect()))
    })
}

#[test]
fn counts_are_those_of_the_source_and_counted_launches_give_the_same_bits() {
    let (summary, output, folder) = profiled(&["--report", "report.html"], |context| {
        let hostile = "// </td><script>alert(1)</script>";
        let source = KERNELS.replace("// a stride", hostile);
        let (program, queue) = (context.build(&source, "-w"), context.queue());
        let input = context.buffer(&Vec::from_iter((0..1 << 16).map(|it| (it % 997) as f32 / 100.0)));
        for (name, _) in cases() {
            let results = [(); 4].map(|()| {
                let out = context.buffer(&[0u32; 5 << 12]);
                queue.run(&program.kernel(name), Range::new(&[4096]).local(&[64]), &[&out, &input, &32]);
                queue.read(&out)
            });
            assert!(results.iter().all(|it| *it == results[0]) && results[0].iter().any(|&it| it != 0), "{name}");
        }
    });
    assert!(cases().count() >= 10);
    for (name, expected) in cases() {
        let kernel = kernel(&summary, name);
        assert_eq!(numbers(kernel, ["bytes_read", "bytes_written", "flops"])[..], expected, "{name}");
        assert_eq!(numbers(kernel, ["launches", "counted_launches", "first_launches", "timed_launches"]), [4, 1, 1, 2]);
        let verdict = kernel["verdict"].as_str().unwrap();
        assert!(verdict.starts_with(['B', 'R']) && output.stderr.contains(&format!("{name}: {verdict}")), "{verdict}");
    }
    assert_eq!(numbers(kernel(&summary, "doubles"), ["double_flops", "functions"]), [8192, 0]);
    assert_eq!(numbers(kernel(&summary, "functions"), ["double_flops", "functions"]), [0, 8192]);
    let line = |name, mark| {
        let number = KERNELS.lines().position(|text| text.ends_with(mark)).unwrap() + 1;
        kernel(&summary, name)["lines"].as_array().unwrap().iter().find(|it| it["line"] == number).unwrap()
    };
    assert_eq!(line("transpose", "// a stride")["stride"]["bytes"], 4096);
    assert_eq!(line("triangle", "// a divergent branch")["divergence"], 100);
    assert_eq!(line("product", "in[k * 64 + ME];")["divergence"], 0);

    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("reads with a stride of 4,096 bytes"));
    assert!(page.contains("<circle") && ["<script", "src=", "://"].iter().all(|it| !page.contains(it)), "{page}");
}

#[test]
fn the_mean_launch_weighs_each_size_and_the_program_gets_advice() {
    let (summary, ..) = profiled(&["--counters"], |context| {
        let source =
            "kernel void clear(global int *out, int n) { if (get_global_id(0) < n) out[get_global_id(0)] = 0; }";
        let (clear, queue, ones) = (context.build(source, "").kernel("clear"), context.queue(), vec![1; 1 << 16]);
        for (items, n, launches) in [(1024, 1000, 5), (1024, 10, 2), (4096, 4096, 3)] {
            (0..launches).for_each(|_| queue.run(&clear, items, &[&context.buffer(&ones), &n]));
        }
        queue.finish();
    });
    let clear = kernel(&summary, "clear");
    assert_eq!(
        numbers(clear, ["launches", "counted_launches", "bytes_written"]),
        [10, 3, 4 * (5000 + 20 + 12288) / 10]
    );
    assert_eq!(numbers(&summary, ["repeated_copies", "repeated_bytes"]), [9, 9 << 18]);
    assert!(summary["advice"].to_string().contains("again and again"), "{summary:#}");
}

#[test]
fn kernels_of_one_name_are_told_apart_by_their_programs() {
    let (summary, output, _) = profiled(&["--counters"], |context| {
        for (ty, launches) in [("char", 1), ("long", 2), ("char", 3)] {
            let run = context.build(format!("kernel void run(global {ty} *x) {{ *x = 1; }}"), "").kernel("run");
            (0..launches).for_each(|_| context.queue().run(&run, 1, &[&context.buffer(&[0u64])]));
        }
    });
    let kernels = summary["kernels"].as_array().unwrap().iter();
    let mut rows = Vec::from_iter(kernels.map(|it| numbers(it, ["namesake", "launches", "bytes_written"])));
    rows.sort_unstable();
    assert_eq!(rows, [[1, 4, 1], [2, 2, 8]]);
    assert!(output.stderr.contains("run #2: "), "{output:?}");
}

#[test]
fn a_summary_has_the_times_of_all_launches_but_the_first() {
    let (summary, output, _) = profiled(&[], |context| {
        let step = context.build("kernel void step(global float *x) { *x = sin(*x); }", "").kernel("step");
        let (queue, x) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), context.buffer(&[1f32]));
        for _ in 0..6 {
            let event = queue.launch(step.set_args(&[&x]), 1, &[]);
            event.wait();
            println!("took {}", event.time(CL_PROFILING_COMMAND_END) - event.time(CL_PROFILING_COMMAND_START));
        }
    });
    let took = output.stdout.lines().filter_map(|line| line.split_once("took ")?.1.parse::<u64>().ok());
    let mut times = Vec::from_iter(took);
    let first = times.remove(0);
    times.sort_unstable();
    let names = ["launches", "first_ns", "total_ns", "min_ns", "median_ns", "max_ns"];
    assert_eq!(numbers(kernel(&summary, "step"), names), [6, first, times.iter().sum(), times[0], times[2], times[4]]);
    assert!(kernel(&summary, "step")["flops"].is_null());
}

#[test]
fn a_comparison_shows_what_changed_and_refuses_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let entry = |name, median: u64| json!({"name": name, "launches": 10, "total_ns": 10 * median, "median_ns": median});
    let files = [
        ("a", json!({"kernels": [entry("solve", 9000), entry("old\u{1b}", 100), entry("still", 500)]})),
        ("b", json!({"kernels": [entry("solve", 3000), entry("added", 200), entry("still", 500)]})),
        ("trace", json!([])),
    ];
    files.iter().for_each(|(name, json)| fs::write(folder.path().join(name), json.to_string()).unwrap());
    let compare = |other| ChildOutput::of(profile(folder.path()).args(["--compare", "a", other]));
    let text = compare("b").assert_success().stdout;
    let rows = Vec::from_iter(text.lines().skip(1).take(4).map(|it| Vec::from_iter(it.split_whitespace()).join(" ")));
    assert_eq!(rows[0], "solve 10 9.0µs → 3.0µs 3.00× as fast 90.0µs → 30.0µs");
    assert!(rows[1].starts_with("added") && rows[1].contains(" new ") && rows[3].contains("the same"), "{text}");
    assert!(rows[2].starts_with(r"old\u{1b}") && rows[2].contains(" gone "), "{text}");
    for (other, cause) in [("trace", "no list of kernels"), ("missing", "No such file")] {
        let output = compare(other);
        assert!(output.status.code() == Some(125) && output.stderr.contains(cause), "{output:?}");
    }
}
