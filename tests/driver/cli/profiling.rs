//! `vulcl profile` and `VULCL_TRACE`: the trace, the summary, and spans in a Rust host.

use crate::helpers::common::*;
use crate::helpers::trace::Trace;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, mpsc};
use support::cl::*;
use support::{ChildOutput, Context, Queue, QueueExt, Range, rerun, role};

fn profile(output: &Path) -> Command {
    let mut command = Command::new(support::driver_dir().join("vulcl"));
    command.arg("profile").arg("--output").arg(output).arg("--");
    command
}

/// Runs `program` under `vulcl profile`. In the child, it exits after that.
fn profiled(role_name: &str, program: impl FnOnce()) -> (Trace, ChildOutput) {
    if role().is_some() {
        program();
        std::process::exit(0);
    }
    let (_context, folder, test) = (Context::new(), tempfile::tempdir().unwrap(), rerun(role_name));
    let path = folder.path().join("a trace.json");
    let mut command = profile(&path);
    command
        .arg(test.get_program())
        .args(test.get_args())
        .envs(test.get_envs().filter_map(|(name, it)| Some((name, it?))));
    let output = ChildOutput::of(command.env("VULCL_CACHE_DIR", folder.path().join("cache")));
    assert!(path.exists(), "{output:?}");
    (Trace::read(&path), output)
}

/// The words of the summary's line that starts with these.
fn summary_line<'a>(output: &'a ChildOutput, start: &str) -> Vec<&'a str> {
    let line = output.stderr.lines().find_map(|line| line.trim_start().strip_prefix(start));
    line.unwrap_or_else(|| panic!("no {start:?} in {}", output.stderr)).split_whitespace().collect()
}

#[test]
fn nested_callbacks_are_traced_whole_and_in_causal_order() {
    const DEPTH: usize = 50;
    fn launch_next(queue: Queue, digits: Arc<Digits>, left: usize, done: mpsc::Sender<()>) {
        if left == 0 {
            done.send(()).unwrap();
        } else {
            digits.append(&queue, 1, &[]).on(CL_COMPLETE, move |_| launch_next(queue, digits, left - 1, done));
        }
    }
    let (trace, output) = profiled("nested", || {
        let (context, (done, ended)) = (Context::new(), mpsc::channel());
        let (queue, digits) = (context.queue(), Arc::new(Digits::new(&context)));
        launch_next(queue.clone(), digits.clone(), DEPTH, done);
        ended.recv().unwrap();
        digits.read(&queue);
    });
    let output = output.assert_success();
    let [launches, kernels, callbacks] = ["clEnqueueNDRangeKernel", "append", "callback"].map(|name| trace.named(name));
    assert_eq!([launches.len(), kernels.len(), callbacks.len()], [DEPTH; 3]);
    for level in 0..DEPTH {
        let [launch, kernel, callback] = [&launches, &kernels, &callbacks].map(|all| &trace.slices[all[level]]);
        assert!(launch.start <= kernel.start && kernel.start < kernel.end && kernel.end <= callback.start);
        assert_eq!(trace.sources("enqueue", kernels[level]), [launches[level]]);
        assert_eq!(trace.sources("callback", callbacks[level]), [kernels[level]]);
        assert_eq!((&*kernel.track, &*kernel.category), ("queue 1 on device 0", "kernel"));
        assert_eq!(callback.track, "vulcl-callback");
        if let Some(next) = launches.get(level + 1).map(|&index| &trace.slices[index]) {
            assert!(callback.start <= next.start && next.end <= callback.end && next.track == callback.track);
        }
    }
    for phase in ["clBuildProgram", "build", "compile", "front end", "optimisation", "SPIR-V", "pipeline"] {
        assert!(!trace.named(phase).is_empty(), "{phase}");
    }
    assert_eq!(trace.open_stages, [""; 0]);
    assert_eq!(summary_line(&output, "append")[0], DEPTH.to_string());
    assert_eq!(summary_line(&output, "read buffer")[..2], ["1", "4"]);
}

#[test]
fn a_traced_kernel_has_the_times_of_event_profiling_and_arrows_from_its_wait_list() {
    let (trace, output) = profiled("timed", || {
        let context = Context::new();
        let (plain, timed, gate) =
            (context.queue(), context.queue_with(CL_QUEUE_PROFILING_ENABLE), context.user_event());
        let source = "kernel void grüße(global float *x) { for (int i = 0; i < 2000; i++) *x = *x / 2 + i; }";
        let ([_, program], values) = ([(); 2].map(|()| context.build(source, "")), context.buffer(&[0f32]));
        let (kernel, digits) = (program.kernel("grüße"), Digits::new(&context));
        let first = digits.append(&plain, 1, &[]);
        let event = timed.launch(kernel.set_args(&[&values]), Range::new(&[1, 1]), &[&first, &gate]);
        gate.set_status(CL_COMPLETE);
        event.wait();
        eprintln!("times {} {}", event.time(CL_PROFILING_COMMAND_START), event.time(CL_PROFILING_COMMAND_END));
        // SAFETY: the event is live, and there is no answer to write.
        let code =
            unsafe { clGetEventProfilingInfo(first.raw(), CL_PROFILING_COMMAND_END, 0, [].as_mut_ptr(), &mut 0) };
        assert_eq!(code, CL_PROFILING_INFO_NOT_AVAILABLE);
        assert!(context.try_build(source, "-\"\\\n\u{1b}[2J").is_err());
    });
    let output = output.assert_success();
    let index = trace.named("grüße")[0];
    let (kernel, times) = (&trace.slices[index], summary_line(&output, "times"));
    // Microseconds in a double lose the last digit on a machine that has been up for months.
    assert!([kernel.start, kernel.end].iter().zip(times).all(|(ours, it)| ours.abs_diff(it.parse().unwrap()) < 10));
    assert_eq!((&*kernel.track, &kernel.arguments["shape"]), ("queue 2 on device 0", &"1x1 / 1x1".into()));
    let mut sources: Vec<_> = trace.sources("wait list", index).iter().map(|&it| &trace.slices[it].name).collect();
    sources.sort();
    assert_eq!(sources, ["append", "clSetUserEventStatus"]);
    assert_eq!(summary_line(&output, "builds")[3..], ["count", "4,", "cache", "hits", "1"]);
    assert_eq!(trace.named("error").len(), 2);
}

#[test]
fn overlapping_and_failed_commands_make_a_valid_trace() {
    let (trace, output) = profiled("mixed", || {
        let context = Context::new();
        let (queue, digits) = (context.queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), Digits::new(&context));
        let (large, mut host, gate) = (context.buffer(&[0u8; 1 << 20]), vec![0; 1 << 20], context.user_event());
        digits.append(&queue, 0, &[&gate]);
        let words = context.buffer(&[0u32; 1000]);
        for index in 0..1000 {
            fill(&queue, &words, &[0], 4 * index, 4).unwrap();
            queue.marker(&[]);
        }
        // SAFETY: `host` outlives the wait below.
        unsafe { start_read(&queue, &large, (0, 1 << 20), host.as_mut_ptr(), &[]) }.unwrap();
        gate.set_status(-7);
        queue.finish();
    });
    let output = output.assert_success();
    assert_eq!([trace.named("fill buffer").len(), trace.named("marker").len()], [1000; 2]);
    assert_eq!(trace.slices[trace.named("append")[0]].category, "failed");
    assert_eq!(summary_line(&output, "fill buffer")[..2], ["1000", "4000"]);
    assert_eq!(summary_line(&output, "failed commands"), ["1"]);
}

#[test]
fn a_trace_survives_a_kill_in_a_hang_and_shows_what_was_waiting() {
    let (trace, output) = profiled("killed", || {
        let context = Context::new();
        let (queue, digits, gate) = (context.queue(), Digits::new(&context), context.user_event());
        // They fill several of the parts in which the file is mapped.
        (0..2000).for_each(|_| drop(digits.append(&queue, 0, &[])));
        queue.finish();
        digits.append(&queue, 0, &[&gate]);
        std::thread::spawn(move || queue.finish());
        let path = std::env::var_os("VULCL_TRACE").unwrap();
        eventually(|| String::from_utf8_lossy(&std::fs::read(&path).unwrap()).matches("clFinish").count() == 2);
        // SAFETY: the call has no preconditions.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    assert_eq!(output.status.signal(), Some(libc::SIGKILL), "{output:?}");
    assert_eq!(trace.named("append").len(), 2000);
    assert!(trace.named("append").iter().all(|&index| trace.slices[index].arguments["waiting_ns"].is_u64()));
    assert_eq!(trace.slices[trace.named("clFinish")[1]].end, u64::MAX);
    assert_eq!(trace.open_stages, ["waiting"]);
}

#[test]
fn a_second_process_gets_a_file_of_its_own() {
    let (trace, output) = profiled("outer", || {
        let context = Context::new();
        if role().unwrap() == "outer" {
            let inner = ChildOutput::of(&mut rerun("inner")).assert_success();
            let path = inner.stderr.split_once("the trace is in ").unwrap().1.trim().trim_matches('"');
            assert_eq!(Trace::read(path.as_ref()).named("marker").len(), 1);
        }
        context.queue().marker(&[]);
    });
    output.assert_success();
    assert_eq!(trace.named("marker").len(), 1);
}

#[test]
fn a_trace_that_cant_be_written_stops_the_command_but_not_the_driver() {
    let bad = "/no such folder/trace.json";
    let output = support::in_child(&[("VULCL_TRACE", bad)], || Context::new().queue().finish()).assert_success();
    assert!(output.stderr.contains("can't write a trace"), "{output:?}");
    for path in [bad, "/"] {
        let output = ChildOutput::of(profile(path.as_ref()).args(["echo", "ran"]));
        assert!(output.status.code() == Some(125) && output.stdout.is_empty(), "{output:?}");
    }
}

#[test]
fn a_rust_program_gets_the_spans_in_its_own_subscriber() {
    let _context = Context::new();
    let mut command = Command::new(support::driver_dir().join("examples/subscriber"));
    command.env("VULCL_COMPILER", support::driver_dir().join("vulcl-compile")).env("NO_COLOR", "1");
    let output = ChildOutput::of(&mut command).assert_success().stdout;
    assert!(output.contains("simulation:clEnqueueNDRangeKernel") && output.ends_with("[1, 4, 9, 16]\n"), "{output}");
    assert!(output.lines().any(|line| line.contains("kernel=\"square\"") && line.contains("ended=")), "{output}");
}
