//! Each fault of `shim.c` must give its finding, of the right kind, and a C program that reproduces it.

use crate::{Bench, findings};
use serde_json::{Value, json};
use std::fs;
use support::ChildOutput;

/// Seed 0 relies on no promise, 1 ends with an error, and 3 relies on all promises. With one thread, no race decides
/// whether a marker is enqueued before the user event that it lists is set.
fn one_case(seed: u32) -> String {
    format!("--no-scenarios --seed {seed} --cases 1 --commands 300 --threads 1")
}

/// Returns the finding's example.
#[track_caller]
fn find(bench: &Bench, arguments: &str, rule: &str, promises: &[&str]) -> Value {
    let summary = bench.summary(arguments);
    let kind = if promises.is_empty() { "specification" } else { "promise" };
    let is_it = |it: &&Value| it["rule"] == rule && it["kind"] == kind && it["promises"] == json!(promises);
    let finding = findings(&summary).iter().find(is_it).unwrap_or_else(|| panic!("no {rule} in {summary:#}"));
    if !promises.is_empty() {
        assert!(findings(&summary).iter().all(|it| it["kind"] == "promise"), "{summary:#}");
    }
    finding["example"].clone()
}

fn run_program(bench: &Bench, example: &Value, deadline: u32) -> ChildOutput {
    let (program, deadline) = (example["program"].as_str().unwrap(), format!("-DDEADLINE={deadline}"));
    bench.compile(&["-std=c11", "-pedantic", &deadline, program, "-lOpenCL"]);
    ChildOutput::of(&mut bench.command(bench.folder.path().join("a.out")))
}

/// For a fault that shows without a deadline. Its program must also pass once the fault is gone.
#[track_caller]
fn assert_caught(fault: &'static str, seed: u32, rule: &str, promises: &[&str]) {
    let mut bench = Bench::shim(fault);
    let example = find(&bench, &format!("{} --shrink-time 0", one_case(seed)), rule, promises);
    let output = run_program(&bench, &example, 100);
    assert!(output.status.code() == Some(1) && output.stderr.contains(&format!("REPRODUCED {rule}")), "{output:?}");
    bench.fault = Some("none");
    let output = ChildOutput::of(&mut bench.command(bench.folder.path().join("a.out"))).assert_success();
    assert!(output.stderr.ends_with("not reproduced\n") && !output.stderr.contains("also"), "{output:?}");
}

#[track_caller]
fn assert_stall_caught(bench: &Bench, arguments: &str, rule: &str, promises: &[&str]) {
    let example = find(bench, &format!("{arguments} --shrink-time 0 --deadline 1s"), rule, promises);
    let output = run_program(bench, &example, 1);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
}

#[test]
fn the_shim_alone_gives_no_finding() {
    let summary = Bench::shim("none").assert_clean("--no-scenarios --seed 0 --cases 4 --commands 300");
    assert!(summary["platform"].as_str().unwrap().starts_with("Shim "), "{summary:#}");
}

#[test]
fn lost_callback() {
    assert_stall_caught(&Bench::shim("lost-callback"), &one_case(1), "callback-lost-on-error", &[]);
}

#[test]
fn doubled_callback() {
    assert_caught("doubled-callback", 3, "callback-repeated", &["P5"]);
}

#[test]
fn early_callback() {
    assert_caught("early-callback", 1, "callback-early", &[]);
}

#[test]
fn callback_with_the_wrong_status() {
    assert_caught("wrong-status", 0, "callback-status", &[]);
}

#[test]
fn ignored_wait_list() {
    assert_caught("ignored-wait-list", 0, "ran-early", &[]);
}

#[test]
fn swallowed_error() {
    assert_caught("swallowed-error", 1, "error-swallowed", &[]);
}

#[test]
fn wrong_data() {
    assert_caught("short-fill", 0, "wrong-data", &[]);
}

/// Seed 10 has command buffers, and seed 20 has them with shared virtual memory.
#[test]
fn wrong_data_from_a_command_buffer() {
    [10, 20].into_iter().for_each(|seed| assert_caught("doubled-recording", seed, "wrong-data", &[]));
}

#[test]
fn wrong_data_in_shared_virtual_memory() {
    if support::platform().devices()[0].info::<u64>(support::cl::CL_DEVICE_SVM_CAPABILITIES) == 0 {
        return support::skip_without("shared virtual memory");
    }
    assert_caught("short-svm-fill", 40, "wrong-data", &[]);
}

#[test]
fn wrong_timestamp() {
    assert_caught("wrong-time", 0, "times-unordered", &[]);
}

#[test]
fn missing_flush_breaches_only_a_promise() {
    let bench = Bench::shim("missing-flush");
    bench.assert_clean("--portable --no-scenarios --seed 0 --cases 5 --commands 300");
    assert_stall_caught(&bench, "--scenario nested-callbacks", "hang", &["P1"]);
}

#[test]
fn ignored_flush_breaches_the_specification() {
    let bench = Bench::shim("ignored-flush");
    let launch = json!({"launch": {"kernel": "spin", "buffers": [0], "value": 1, "group": 16}});
    let actions = [
        json!({"enqueue": {"queue": 0, "command": launch}}),
        json!({"flush": 0}),
        json!({"callback": {"event": 0, "status": "complete"}}),
    ];
    let steps: Vec<_> =
        actions.iter().zip(0..).map(|(it, id)| json!({"id": id, "by": {"thread": 0}, "do": it})).collect();
    let case = json!({
                "format": "vulcl-stress",
                "version": 1,
                "queues": [{"out_of_order": false, "profiling": false}],
                "buffers": [{"words": 16, "memory": "device"}],
                "steps": steps,
    });
    fs::write(bench.folder.path().join("flushed.json"), case.to_string()).unwrap();
    assert_stall_caught(&bench, "--replay flushed.json", "hang", &[]);
}

#[test]
fn blocking_enqueue() {
    assert_stall_caught(&Bench::shim("blocking-enqueue"), &one_case(0), "enqueue-blocks", &["P2"]);
}

#[test]
fn a_crash_is_shrunk_saved_and_replayed() {
    let bench = Bench::shim("crash");
    let example = find(&bench, &format!("{} --shrink-time 10m", one_case(1)), "crash", &[]);
    assert!(example["message"].as_str().unwrap().ends_with("42, after printing \"the shim gives up\""), "{example:#}");
    assert!(example["steps"] == 2 && example["steps_before_shrinking"].as_u64() > Some(4), "{example:#}");
    assert_eq!(run_program(&bench, &example, 100).status.code(), Some(42));

    let picture = fs::read_to_string(bench.folder.path().join(example["picture"].as_str().unwrap())).unwrap();
    let picture = roxmltree::Document::parse(&picture).unwrap();
    for text in ["Shim <&\"*/\\ é>", "end user event 0"] {
        assert!(picture.descendants().any(|node| node.text().is_some_and(|it| it.contains(text))), "{picture:?}");
    }

    // A rule is saved once in a run, and never over an earlier run's files.
    let summary =
        bench.summary(&format!("--replay {} --repeat 2 --shrink-time 0", example["replay"].as_str().unwrap()));
    let finding = &findings(&summary)[0];
    assert!(finding["cases"] == 2 && finding["example"]["replay"] == "stress-findings/crash-2.json", "{summary:#}");
    assert_eq!(fs::read_dir(bench.folder.path().join("stress-findings")).unwrap().count(), 6);
}

/// The case would hang for an hour, and the test's own watchdog allows three minutes.
#[test]
fn the_duration_ends_a_case_that_hangs() {
    let output = Bench::shim("missing-flush").stress("--scenario nested-callbacks --deadline 1h --duration 2s");
    let complaints = ["nothing was tested", "the time was up"];
    assert!(output.status.code() == Some(2) && complaints.iter().any(|it| output.stderr.contains(it)), "{output:?}");
}
