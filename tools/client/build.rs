//! Compiles the stub of i915 into a shared library, which `src/intel.rs` embeds.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    let sources = ["../intel/i915_stub.c", "../intel/abi.h"];
    sources.iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    println!("cargo::rerun-if-env-changed=CC");
    let library = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("i915_stub.so");
    let mut cc = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    cc.args(["-O1", "-shared", "-fPIC", "-pthread", "-s", sources[0], "-ldl", "-o"]).arg(library);
    assert!(cc.status().is_ok_and(|status| status.success()), "{cc:?} failed");
}
