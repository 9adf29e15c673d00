//! What `vulcl compile` shows between its passes, and for a device or a profile.

use super::command::vulcl;
use crate::helpers::building::binary;
use std::collections::BTreeMap;
use std::fs;
use support::{ChildOutput, Context, INTEL_GPUS, intel_gpu};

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
    // The last stages run once for each variant.
    let names = sections.iter().filter(|(name, _)| !name.ends_with("general variant")).map(|(name, _)| name);
    let names = names.map(|name| name.trim_end_matches(", for the usual variant"));
    assert!(sections.len() > 10 && names.eq(listed.lines()), "{listed}");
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

/// The table of `--stats`, as each kernel's figures by their headings.
fn stats(source: &str, arguments: &[&str]) -> BTreeMap<String, BTreeMap<String, u32>> {
    let table = compile(source, &[&["--stats"], arguments].concat(), &[]).assert_success().stdout;
    let mut rows = table.lines().map(|line| line.split_whitespace().map(String::from));
    let headings = rows.next().unwrap().skip(1);
    rows.map(|mut row| (row.next().unwrap(), headings.clone().zip(row.map(|it| it.parse().unwrap())).collect()))
        .collect()
}

const MEASURED: &str = "
    kernel void copy(global float *to, global const float *from) { to[get_global_id(0)] = from[get_global_id(0)]; }
    kernel void loops(global int *x, local int *spare) { while (x[get_global_id(0)] < x[0]) x[get_global_id(0)] *= 3; }
    kernel void samples(global float4 *x, image2d_t image, sampler_t by) { *x = read_imagef(image, by, x->xy); }";

#[test]
fn stats_give_the_figures_and_listings_of_each_intel_gpu() {
    for gpu in INTEL_GPUS.into_iter().take_while(|gpu| intel_gpu(gpu).is_some()) {
        let folder = tempfile::tempdir().unwrap();
        let table = stats(MEASURED, &["--for", gpu, "--output", folder.path().to_str().unwrap()]);
        assert!(table.keys().eq(["copy", "loops", "samples"]), "{gpu}: {table:?}");
        let copy = &table["copy"];
        assert!([8, 16, 32].contains(&copy["SIMD"]) && copy["cycles"] > copy["instr."], "{gpu}: {copy:?}");
        assert_eq!([copy["loops"], table["loops"]["loops"], copy["spills"], copy["fills"]], [0, 1, 0, 0], "{gpu}");
        // A load, a store and the thread's end, at least.
        assert!(copy["sends"] >= 3, "{gpu}: {copy:?}");
        // Small buffers are bound by descriptors. From Meteor Lake on, Mesa 26 loads the arguments by their address.
        assert!(copy["A64"] == 0 || (["mtl", "lnl"].contains(&gpu) && copy["A64"] == 1), "{gpu}: {copy:?}");
        let listing = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        assert!(listing("copy.asm").contains("EOT") && listing("copy.nir").contains("MESA_SHADER_COMPUTE"), "{gpu}");
    }
}

#[test]
fn stats_follow_the_launch() {
    if intel_gpu("skl").is_none() {
        return;
    }
    let copy =
        |arguments: &[&str]| stats(MEASURED, &[&["--for", "skl", "-k", "copy"], arguments].concat()).remove("copy");
    // Skylake has too few threads for 1,024 work-items at a lesser width.
    assert_eq!(["2,2", "32,32"].map(|group| copy(&["--group", group]).unwrap()["SIMD"]), [8, 32]);
    // A large launch is coarsened.
    assert!(copy(&["--groups", "65536"]).unwrap()["sends"] > copy(&[]).unwrap()["sends"]);

    let crowded = "kernel __attribute__((reqd_work_group_size(1024, 1, 1))) void k(volatile global float16 *x) {
        x += get_global_id(0);
        float16 a = x[0], b = x[1], c = x[2], d = x[3];
        x[0] = d, x[1] = c, x[2] = b, x[3] = a;
    }";
    let row = &stats(crowded, &["--for", "skl", "--group", "8"])["k"];
    assert!(row["SIMD"] == 32 && row["spills"] > 0 && row["fills"] > 0, "{row:?}");
    // Mesa 26.1's ANV leaves this figure at 0.
    let row = &stats(crowded, &["--for", "bdw"])["k"];
    assert!(row["scratch"] > 0, "{row:?}");
}

#[test]
fn stats_that_cannot_be_given_are_refused_with_the_reason() {
    let refusal = |arguments: &[&str], variables: &[(&str, &str)], status, reason| {
        let output = compile(SOURCE, arguments, variables);
        assert!(output.status.code() == Some(status) && output.stderr.contains(reason), "{output:?}");
    };
    refusal(&["--stats"], &[], 2, "--for");
    refusal(&["--for", "tgl", "--group", "8"], &[], 2, "--stats");
    refusal(&["--for", "tgl", "--stats", "--group", "8,0"], &[], 2, "positive numbers");
    refusal(&["--for", "tgl", "--stats"], &[("VULCL_INTEL_MESA", "/no/such/folder")], 1, "mesa-vulkan-drivers");
    if intel_gpu("tgl").is_some() {
        refusal(&["--for", "tgl", "--stats", "--group", "64,64"], &[("VULCL_DEVICE", "none")], 1, "1024 work-items");
    }
}
