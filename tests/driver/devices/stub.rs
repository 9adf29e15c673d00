//! The stub of i915, on which Mesa's real Intel drivers come up.

use std::process::Command;
use support::cl::*;
use support::{ChildOutput, Context, INTEL_GPUS, QueueExt, intel_gpu, on_intel_gpus};

#[test]
fn each_gpu_comes_up_and_takes_a_launch() {
    on_intel_gpus(&INTEL_GPUS, &[], |gpu| {
        let context = Context::new();
        let name = context.device().info_string(CL_DEVICE_NAME);
        assert!(name.contains(&format!("({}", gpu.to_uppercase())), "{name}");
        assert_eq!(context.device().info::<u32>(CL_DEVICE_VENDOR_ID), 0x8086);
        let kernel = context.build("kernel void k(global int *a) { a[get_global_id(0)]++; }", "").kernel("k");
        let buffer = context.buffer(&[0; 64]);
        context.queue().launch(kernel.set_args(&[&buffer]), 64, &[]).wait();
    });
}

#[test]
fn the_command_runs_a_program_on_the_stub_or_says_what_is_missing() {
    let run = |gpu, mesa: &str| {
        let mut command = Command::new(support::driver_dir().join("vulcl"));
        command.args(["run", "--on-stub", gpu, "--", "sh", "-c", "clinfo --list; exit"]).env_remove("VULCL_DEVICE");
        ChildOutput::of(command.envs((!mesa.is_empty()).then_some(("VULCL_INTEL_MESA", mesa))))
    };
    let output = run("tgl", "/no/such/folder");
    assert!(output.status.code() == Some(125) && output.stderr.contains("mesa-vulkan-drivers"), "{output:?}");
    let output = run("gen3", "");
    assert!(output.status.code() == Some(2) && output.stderr.contains("ivb, hsw"), "{output:?}");
    if intel_gpu("skl").is_some() {
        let listed = run("skl", "").assert_success().stdout;
        assert!(listed.contains("(SKL") && !listed.contains("llvmpipe"), "{listed}");
    }
}
