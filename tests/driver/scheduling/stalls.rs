//! Stall reports, as a user reads them on stderr.

use crate::helpers::common::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use support::cl::*;
use support::{Context, QueueExt, QueueReplayExt, rerun, role};

/// Runs `stall` in a child, until that has printed each of `lines` in turn. Then a byte on its input ends the stall.
fn expect_report(lines: &[&str], stall: impl FnOnce(&Context)) {
    let context = Context::new();
    if role().is_some() {
        return stall(&context);
    }
    let mut command = rerun("stalling");
    command.env("VULCL_STALL_REPORT_MS", "100").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut printed = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    for line in lines {
        assert!(printed.any(|printed| printed.contains(line)), "no line has {line:?}");
    }
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    let rest: Vec<_> = printed.collect();
    assert!(child.wait().unwrap().success(), "{rest:?}");
}

fn wait_for_parent() {
    std::io::stdin().read_exact(&mut [0]).unwrap();
}

#[test]
fn a_report_names_the_unset_user_event_and_the_callback_that_was_to_set_it() {
    let lines = [
        "it waits for marker (queue 1, event 0x",
        "which waits for kernel `append` (queue 1, event 0x",
        "which waits for user event 0x",
        "which nobody has set",
        "hasn't returned, and later callbacks (1) wait for it",
    ];
    expect_report(&lines, |context| {
        let (queue, digits, gate) = (context.queue(), Digits::new(context), context.user_event());
        let first = digits.append(&queue, 1, &[]);
        first.wait();
        digits.append(&queue, 2, &[&gate]);
        queue.marker(&[]);
        let (report, started) = std::sync::mpsc::channel();
        first.on(CL_COMPLETE, move |_| report.send(()).map(|()| wait_for_parent()).unwrap());
        first.on(CL_COMPLETE, move |_| gate.set_status(CL_COMPLETE));
        started.recv().unwrap();
        queue.finish();
        assert_eq!(digits.read(&queue), 12);
    });
}

#[test]
fn a_report_names_the_running_kernel() {
    let source =
        "kernel void grind(global uint *n, uint iterations) { while (iterations--) *n = *n * *n + iterations; }";
    expect_report(
        &["clWaitForEvents has made no progress for 0.1 s", "the device is running kernel `grind`"],
        |context| {
            let (queue, number, grind) =
                (context.queue(), context.buffer(&[3u32]), context.build(source, "").kernel("grind"));
            let parent = std::thread::spawn(wait_for_parent);
            // Each launch is twice as long as the one before, so no device is too fast or too slow.
            for doublings in (16..32).take_while(|_| !parent.is_finished()) {
                queue.run(&grind, 1, &[&number, &(1u32 << doublings)]);
            }
        },
    );
}

#[test]
fn a_report_names_the_kernels_of_a_command_buffer() {
    expect_report(&["it waits for command buffer with `one, two` (queue 1", "which nobody has set"], |context| {
        let (queue, gate) = (context.queue(), context.user_event());
        let (buffer, program) =
            (queue.command_buffer(), context.build("kernel void one() {} kernel void two() {}", ""));
        ["one", "two", "one"].iter().for_each(|name| _ = buffer.launch(&program.kernel(name), 1, &[]));
        buffer.finalize();
        queue.replay(&buffer, &[&gate]);
        std::thread::spawn(move || (wait_for_parent(), gate.set_status(CL_COMPLETE)));
        queue.finish();
    });
}
