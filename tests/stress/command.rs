//! The command on vulcl itself.

use crate::{Bench, fixture};
use serde_json::json;
use std::fs;

#[test]
fn a_seeded_run_finds_nothing_on_vulcl() {
    let summary = Bench::vulcl().assert_clean("--no-scenarios --seed 0 --cases 10 --commands 400");
    assert_eq!((&summary["platform"], &summary["cases"], &summary["seed"]), (&json!("vulcl"), &json!(10), &json!(0)));
    assert_eq!(summary["library"], json!(support::driver_dir().join("libvulcl.so")));
    assert!(summary["commands"].as_u64() > Some(1000) && summary["callbacks"].as_u64() > Some(300), "{summary:#}");
}

/// `driver`'s tests have a long chain, which is slow under the validation layer.
#[test]
fn the_short_scenarios_pass_on_vulcl() {
    let summary = Bench::vulcl().assert_clean("--scenario nested-callbacks,barrier-loop,pointer-choice,constant-table");
    assert_eq!(summary["cases"].as_u64().unwrap() as usize + summary["skipped"].as_array().unwrap().len(), 4);
}

#[test]
fn a_replay_file_of_version_1_opens() {
    let bench = Bench::vulcl();
    let text = fs::read_to_string(fixture("version_1.json")).unwrap();
    fs::write(bench.folder.path().join("as-written.json"), &text).unwrap();
    fs::write(bench.folder.path().join("edited.json"), format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let output = bench.stress("--replay as-written.json edited.json").assert_success();
    assert!(output.stdout.starts_with("Platform: vulcl, ") && output.stdout.contains("Cases:    2 in "), "{output:?}");
    assert!(output.stdout.ends_with("32 commands, 600 launches in chains, 6 callbacks\nNo findings.\n"), "{output:?}");
    assert!(output.stderr.starts_with("Testing vulcl on ") && output.stderr.lines().count() == 1, "{output:?}");
}

#[test]
fn a_replay_file_with_recordings_opens() {
    let bench = Bench::vulcl();
    fs::copy(fixture("recordings.json"), bench.folder.path().join("recordings.json")).unwrap();
    let summary = bench.assert_clean("--replay recordings.json");
    assert_eq!((&summary["cases"], &summary["commands"]), (&json!(1), &json!(3)));
}

#[test]
fn a_bad_replay_file_is_refused_with_its_cause() {
    let bench = Bench::vulcl();
    let text = fs::read_to_string(fixture("version_1.json")).unwrap();
    for (old, new, complaint) in [
        (r#""version": 1"#, r#""version": 2"#, "version 2"),
        ("vulcl-stress", "other", "isn't a replay file"),
        (r#""marker""#, r#""teleport""#, "`teleport`"),
        (r#"{"query":5}"#, r#"{"query":50}"#, "step 12: it uses an event that doesn't exist"),
        (r#"{"flush":0}"#, r#"{"finish":0}"#, "step 4: it waits for what only a later step brings about"),
        (r#""buffers":[2]"#, r#""buffers":[0]"#, "step 5: it races with step 3"),
        (r#""group":64"#, r#""group":128"#, "step 19: the group size doesn't fit"),
    ] {
        fs::write(bench.folder.path().join("bad.json"), text.replace(old, new)).unwrap();
        let output = bench.stress("--replay bad.json");
        assert!(output.status.code() == Some(2) && output.stderr.contains(complaint), "{output:?}");
    }
}

#[test]
fn a_test_that_cant_be_made_doesnt_pass() {
    for (arguments, complaint) in [
        ("--platform no-such-platform", "no platform matches \"no-such-platform\""),
        ("--device 77", "no device matches \"77\"; the loader lists\n  0: "),
        ("--replay missing.json", "missing.json"),
        ("--duration 1ns", "the time was up"),
        ("--threads 0", "--threads"),
    ] {
        let output = Bench::vulcl().stress(arguments);
        assert!(output.status.code() == Some(2) && output.stderr.contains(complaint), "{output:?}");
    }
}
