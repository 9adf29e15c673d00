//! `VULCL_CHECK`. Buffers are sub-buffers, so that an access out of bounds would be harmless even if it were made.

use crate::helpers::building::{binary, compile, from_binary, link};
use crate::helpers::common::{Digits, sub_buffer};
use std::fs;
use std::process::Command;
use support::cl::*;
use support::{Buffer, ChildOutput, Context, Local, Program, QueueExt, Range, rerun, role};

const KERNELS: &str = include_str!("checks.cl");

/// What fills the memory on each side of a buffer.
const FENCE: i32 = 7;
const MARGIN: usize = 256;

/// A buffer of 64 zeros, in the middle of a larger one.
struct Fenced {
    whole: Buffer<i32>,
    inner: Buffer<i32>,
}

impl Fenced {
    fn new(context: &Context) -> Self {
        let whole = context.buffer(&[&[FENCE; MARGIN][..], &[0; 64], &[FENCE; MARGIN]].concat());
        Self { inner: sub_buffer(&whole, 0, 4 * MARGIN, 4 * 64).unwrap(), whole }
    }

    /// Its values, and whether all around them is as it was.
    fn read(&self, context: &Context) -> (Vec<i32>, bool) {
        let mut all = context.queue().read(&self.whole);
        (all.drain(MARGIN..MARGIN + 64).collect(), all.iter().all(|&value| value == FENCE))
    }
}

/// Runs the current test in a child that has checks, and gives its stderr.
fn checked(role: &str) -> String {
    // On a busy machine a stall report would join the lines.
    ChildOutput::of(rerun(role).envs([("VULCL_CHECK", "1"), ("VULCL_STALL_REPORT_MS", "0")])).assert_success().stderr
}

#[test]
fn each_fault_is_suppressed_and_reported_and_nothing_else() {
    let context = Context::new();
    if role().is_some() {
        return run_kernels(&context);
    }
    let stderr = checked("child");
    let (stops, reports): (Vec<_>, Vec<_>) = stderr.lines().partition(|line| line.contains("was stopped"));
    assert_eq!(stops, ["vulcl: kernel `searching_past_the_end` was stopped in a long loop after that"]);
    let marked = KERNELS.lines().zip(1..).filter_map(|(text, line)| Some((line, text.split_once("//! ")?.1)));
    assert_eq!(marked.clone().count(), reports.len(), "{stderr}");
    for ((line, expected), report) in marked.zip(reports) {
        let rest = report.strip_prefix(&format!("vulcl: program.cl:{line}: "));
        let rest = expected.split('*').fold(rest, |rest, piece| Some(rest?.split_once(piece)?.1));
        assert!(rest.is_some(), "line {line} should have `{expected}`:\n{stderr}");
    }
}

fn run_kernels(context: &Context) {
    let (program, queue) = (context.build(KERNELS, "-w"), context.queue());
    for name in KERNELS.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.strip_suffix(") {")) {
        let (kernel, [a, c]) = (program.kernel(name), [(); 2].map(|()| Fenced::new(context)));
        kernel.set_args(&[&a.inner, &c.inner, &Local(256), &[0usize], &64, &Local(4)]);
        let event = queue.launch(&kernel, Range::new(&[64]).local(&[64]), &[]);
        queue.finish();
        let (values, is_fence_whole) = a.read(context);
        assert!(is_fence_whole, "{name} wrote outside its buffer");
        assert_eq!(event.status(), if name.starts_with("right_") { 0 } else { CL_OUT_OF_RESOURCES }, "{name}");
        let expected: fn(i32) -> i32 = match name {
            "past_the_end" => |me| (me > 0).into(),
            // A read that is suppressed gives zero, and a write that is partly inside is suppressed whole.
            "before_the_start" | "partly_inside" | "null" | "one_leaves_early" => |_| 0,
            "right_barriers" => |me| 2 * me * (me - 1),
            _ => continue,
        };
        assert_eq!(values, (0..64).map(expected).collect::<Vec<_>>(), "{name}");
    }
}

/// Reads one int past its buffer.
const PEEK: &str = "kernel void peek(global int *a) {\n a[0] = a[64];\n}";

/// The status of a launch of [`PEEK`], and what it read.
fn peek(context: &Context, program: &Program) -> (cl_int, i32) {
    let (kernel, a) = (program.kernel("peek"), Fenced::new(context));
    let event = context.queue().launch(kernel.set_args(&[&a.inner]), 1, &[]);
    event.try_wait();
    (event.status(), a.read(context).0[0])
}

#[test]
fn checks_follow_the_setting_and_not_the_cache_or_a_binary() {
    let context = Context::new();
    let open = |path: &str| from_binary(&context, &fs::read(path).unwrap()).unwrap();
    if let Some(path) = role() {
        let built = context.build(PEEK, "");
        let saved = from_binary(&context, &binary(&built)).unwrap();
        for program in [&built, &saved, &open(&path)] {
            assert_eq!(peek(&context, program), (CL_OUT_OF_RESOURCES, 0));
        }
        return fs::write(path, binary(&built)).unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();
    fs::write(path, binary(&context.build(PEEK, ""))).unwrap();
    let stderr = checked(path);
    let lines: Vec<_> = stderr.lines().map(|line| line.split(": ").nth(1).unwrap()).collect();
    assert_eq!(lines, ["program.cl:2", "program.cl:2", "line unknown"], "{stderr}");
    for program in [context.build(PEEK, ""), open(path)] {
        // A descriptor may end where the sub-buffer does, and then what is read is the Vulkan driver's choice.
        assert_eq!(peek(&context, &program).0, CL_COMPLETE);
    }
}

#[test]
fn a_report_names_the_header_and_the_global_id_and_fails_what_lists_it() {
    let context = Context::new();
    if role().is_none() {
        let report = "vulcl: parts/put.h:2: kernel `grid`: work-item (107, 207, 0) writes out of bounds, at byte 256 \
                      of argument 0 `out`, which has 256 bytes\n";
        return assert_eq!(checked("child"), report);
    }
    let source = "#include \"parts/put.h\"
        kernel void grid(global int *out) { put(out, 1 + get_global_id(0) - 100 + 8 * (get_global_id(1) - 200)); }";
    let header = "void put(global int *to, int index) {\n to[index] = 1;\n}";
    let (program, _) = link(&context, "", &[&compile(&context, source, "", &[("parts/put.h", header)]).0]);
    let (kernel, out, queue) = (program.unwrap().kernel("grid"), Fenced::new(&context), context.queue());
    let (digits, gate) = (Digits::new(&context), context.user_event());
    let range = Range::new(&[8, 8]).local(&[4, 2]).offset(&[100, 200]);
    let faulty = queue.launch(kernel.set_args(&[&out.inner]), range, &[&gate]);
    let listing = digits.append(&queue, 1, &[&faulty]);
    digits.append(&queue, 2, &[]);
    gate.set_status(CL_COMPLETE);
    assert_eq!(digits.read(&queue), 2);
    assert_eq!(listing.status(), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

#[test]
fn the_command_offers_checks() {
    support::platform();
    let vulcl = |arguments: &[&str]| {
        let mut command = Command::new(support::driver_dir().join("vulcl"));
        ChildOutput::of(command.args(arguments).current_dir(support::repo_root())).assert_success().stdout
    };
    assert_eq!(vulcl(&["run", "--check", "--", "printenv", "VULCL_CHECK"]), "1\n");
    // Only barriers that may diverge pay for the check, which takes the place of them all.
    let barriers = |kernel: &str, more: &[&str]| {
        let arguments = ["compile", "tests/driver/execution/checks.cl", "--options=-w", "-S", "--kernel", kernel];
        vulcl(&[&arguments, more].concat()).matches("OpControlBarrier").count()
    };
    assert_eq!(barriers("local_memory", &["--check"]), barriers("local_memory", &[]));
    assert!(barriers("one_leaves_early", &["--check"]) > barriers("one_leaves_early", &[]));
}
