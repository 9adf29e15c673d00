//! Checks each profile against Mesa's real driver for a GPU of its generation, so that the two can't drift apart.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;
use support::cl::*;
use support::{ChildOutput, Context, intel_gpu, rerun, role};

/// Meteor Lake lies between two profiles, and has none of its own.
const PROFILES: [(&str, &str); 6] = [
    ("ivb", "intel-gen7"),
    ("hsw", "intel-gen7"),
    ("bdw", "intel-gen8"),
    ("skl", "intel-gen9"),
    ("tgl", "intel-gen12"),
    ("lnl", "intel-xe2"),
];

/// What a device offers, by name. A limit has its value, and an ability has 1. More is always better.
type Offer = BTreeMap<String, u64>;

macro_rules! named {
    ($($query:ident),+ $(,)?) => { [$((stringify!($query), $query)),+] };
}

/// Its SPIR-V declares the capabilities that the compiler may use on a device.
const SOURCE: &str = "
    kernel void k(global char *bytes, global short *shorts, global long *longs, global double *doubles) {
        local char few[64];
        local float more[64];
        size_t i = get_local_id(0);
        few[i] = bytes[i], more[i] = shorts[i] / 3.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        bytes[i] = few[63 - i], longs[i] *= more[63 - i], doubles[i] += 0.1;
        #ifdef cl_khr_fp16
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        ((global half *)shorts)[i] *= 3;
        #endif
    }";

fn print_offer() {
    let device = Context::new().device();
    for (name, query) in named![
        CL_DEVICE_ADDRESS_BITS,
        CL_DEVICE_MAX_WORK_GROUP_SIZE,
        CL_DEVICE_LOCAL_MEM_SIZE,
        CL_DEVICE_MAX_MEM_ALLOC_SIZE,
        CL_DEVICE_MAX_CONSTANT_ARGS,
        CL_DEVICE_MAX_READ_IMAGE_ARGS,
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
        CL_DEVICE_MAX_SAMPLERS,
        CL_DEVICE_IMAGE2D_MAX_WIDTH,
        CL_DEVICE_IMAGE3D_MAX_DEPTH,
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE,
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
    ] {
        println!("{name} = {}", device.number(query));
    }
    for (name, query) in named![
        CL_DEVICE_SINGLE_FP_CONFIG,
        CL_DEVICE_DOUBLE_FP_CONFIG,
        CL_DEVICE_SVM_CAPABILITIES,
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES,
    ] {
        (0..64).filter(|bit| device.number(query) >> bit & 1 == 1).for_each(|bit| println!("{name} bit {bit} = 1"));
    }
    device.info_string(CL_DEVICE_EXTENSIONS).split_whitespace().for_each(|name| println!("{name} = 1"));
    device.named_versions(CL_DEVICE_OPENCL_C_FEATURES).iter().for_each(|(name, _)| println!("{name} = 1"));
}

/// Of the first device under these variables, and under `profile` unless that is empty.
fn offer(variables: &[(&str, OsString)], profile: &str) -> Offer {
    let output = |command: &mut Command| {
        let command = command.envs(variables.iter().cloned()).env("VULCL_DEVICE_PROFILE", profile);
        ChildOutput::of(command).assert_success().stdout
    };
    let queried = output(&mut rerun("child"));
    let numbers = queried.lines().filter_map(|line| line.split_once(" = "));
    let mut offer: Offer = numbers.map(|(name, value)| (name.into(), value.parse().unwrap())).collect();
    assert!(offer.len() > 30, "{queried}");

    let file = tempfile::Builder::new().suffix(".cl").tempfile().unwrap();
    std::fs::write(&file, SOURCE).unwrap();
    let mut compile = Command::new(support::driver_dir().join("vulcl"));
    let module = output(compile.args(["compile", "--for", "device", "-S"]).arg(file.path()));
    offer.extend(module.lines().filter(|line| line.starts_with("OpCapability")).map(|line| (line.into(), 1)));
    offer
}

/// The names of which `one` has more.
fn beyond<'a>(one: &'a Offer, other: &Offer) -> Vec<&'a str> {
    one.iter().filter(|&(name, value)| value > other.get(name).unwrap_or(&0)).map(|(name, _)| &**name).collect()
}

#[test]
fn a_profile_cuts_what_its_gpu_lacks_and_nothing_else() {
    if role().is_some() {
        println!();
        return print_offer();
    }
    let mut drifts = Vec::new();
    for (gpu, profile) in PROFILES {
        let Some(stub) = intel_gpu(gpu) else { return };
        let (real, cut, imitation) = (offer(&stub, ""), offer(&stub, profile), offer(&[], profile));
        // A profile keeps the least of its generation's GPUs, and of Mesa's releases.
        let is_less_elsewhere = |name: &str| match gpu {
            "skl" | "tgl" | "lnl" => name == "CL_DEVICE_LOCAL_MEM_SIZE",
            _ => false,
        };
        let lost = beyond(&real, &cut).into_iter().filter(|name| !is_less_elsewhere(name));
        drifts.extend(lost.map(|name| format!("{profile} cuts {name}, which {gpu} has")));
        drifts.extend(beyond(&imitation, &real).iter().map(|name| format!("{profile} has more {name} than {gpu}")));
    }
    assert!(drifts.is_empty(), "{drifts:#?}");
}
