//! What `vulcl compile` shows between its passes, and for a device or a profile.

use super::command::vulcl;
use crate::helpers::building::binary;
use std::fs;
use support::{ChildOutput, Context};

const SOURCE: &str = "
    float twice(float x) { return 2 * x; }
    kernel void k(global float *x) { x[1] = twice(x[0]) * (float)sizeof(size_t); }";

fn compile(source: &str, arguments: &[&str], variables: &[(&str, &str)]) -> ChildOutput {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("k.cl"), source).unwrap();
    ChildOutput::of(vulcl(&["compile", "k.cl"]).args(arguments).envs(variables.iter().copied()).current_dir(&folder))
}

/// Each pass's name, with the IR after it.
fn sections(output: &ChildOutput) -> Vec<(&str, &str)> {
    output.stdout.split("; The IR after ").skip(1).map(|section| section.split_once('\n').unwrap()).collect()
}

#[test]
fn the_ir_can_be_printed_after_every_listed_pass() {
    let listed = ChildOutput::of(&mut vulcl(&["compile", "--list-passes"])).assert_success().stdout;
    let output = compile(SOURCE, &["--print-after", "all"], &[]).assert_success();
    let sections = sections(&output);
    assert!(sections.len() > 10 && sections.iter().map(|(name, _)| *name).eq(listed.lines()), "{listed}");
    assert!(sections.iter().all(|(_, ir)| ir.contains("spir_kernel void @k(")), "{output:?}");
}

#[test]
fn the_printed_ir_is_that_of_the_named_passes_with_or_without_the_cache() {
    // The plain build must not be taken from the cache for those that print.
    assert!(compile(SOURCE, &[], &[]).assert_success().stdout.starts_with("k(float* x): "));
    for _ in 0..2 {
        let output = compile(SOURCE, &["--print-after", "inline,front"], &[]).assert_success();
        let calls: Vec<_> = sections(&output).into_iter().map(|(name, ir)| (name, ir.contains("@twice("))).collect();
        assert_eq!(calls, [("front", true), ("inline", false)]);
        assert!(!output.stdout.contains("bytes of SPIR-V"), "{output:?}");
    }
}

#[test]
fn a_build_that_fails_prints_the_ir_as_far_as_it_got() {
    let source = "int f(int x) { return x ? f(x - 1) : 0; } kernel void k(global int *x) { *x = f(*x); }";
    let output = compile(source, &["--print-after", "all"], &[]);
    assert!(output.status.code() == Some(1) && output.stderr.contains("recursive"), "{output:?}");
    assert_eq!(sections(&output).last().unwrap().0, "keep_kernels");
}

#[test]
fn an_unknown_pass_or_target_is_refused_with_the_known_ones() {
    for (arguments, known) in [(["--print-after", "inlining"], "inline, "), (["--for", "intel-gen3"], "intel-gen12")] {
        let output = compile(SOURCE, &arguments, &[]);
        assert!(!output.status.success() && output.stdout.is_empty() && output.stderr.contains(known), "{output:?}");
    }
    let output = compile(SOURCE, &["--for", "device", "--without", "fp64"], &[]);
    assert!(output.status.code() == Some(2) && output.stderr.contains("--without"), "{output:?}");
}

#[test]
fn the_code_for_the_device_is_what_its_programs_get() {
    let folder = tempfile::tempdir().unwrap();
    compile(SOURCE, &["--for", "device", "--output", folder.path().to_str().unwrap()], &[]).assert_success();
    let bytes = fs::read(folder.path().join("k.spv")).unwrap();
    // A binary holds the words in a variable-length encoding, seven bits to a byte.
    let mut encoded = Vec::new();
    for mut word in bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)) {
        while word > 0x7f {
            encoded.push(word as u8 | 0x80);
            word >>= 7;
        }
        encoded.push(word as u8);
    }
    let binary = binary(&Context::new().build(SOURCE, ""));
    assert!(binary.windows(encoded.len()).any(|part| part == encoded));
}

#[test]
fn a_profile_takes_away_what_its_generation_lacks() {
    let text = |arguments: &[&str], variables: &[(&str, &str)]| {
        compile(SOURCE, &[arguments, &["-S"]].concat(), variables).assert_success().stdout
    };
    let gen7 = text(&["--for", "intel-gen7"], &[("VULCL_DEVICE_PROFILE", "intel-gen9")]);
    assert!(!gen7.contains("Int64") && !gen7.contains("PhysicalStorageBuffer"), "{gen7}");
    assert_eq!(gen7, text(&["--for", "device"], &[("VULCL_DEVICE_PROFILE", "intel-gen7")]));
    assert!(text(&["--for", "intel-gen7", "--check"], &[]).len() > 2 * gen7.len());

    let doubles = "kernel void k(global double *x) { *x *= 0.1; }";
    let output = compile(doubles, &["--for", "intel-gen12"], &[]).assert_success();
    assert!(output.stderr.contains("in software"), "{output:?}");
}

#[test]
fn a_target_needs_a_device() {
    let output = compile(SOURCE, &["--for", "intel-gen9"], &[("VULCL_DEVICE", "no such name")]);
    assert!(output.status.code() == Some(1) && output.stderr.contains("picks no device"), "{output:?}");
}
