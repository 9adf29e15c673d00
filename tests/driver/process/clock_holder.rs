//! The helper that keeps an NVIDIA GPU's clock up, on a stand-in for CUDA's driver.

use std::process::{Command, Output, Stdio};

/// Two GPUs, whose UUIDs end in their ordinals. The first is in an exclusive compute mode.
const CUDA: &str = r#"
#include <stdio.h>
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return ordinal < 2 ? 0 : 101; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, 0, 16); uuid[15] = device; return 0; }
int cuDeviceGetAttribute(int *value, int name, int device) { *value = device == 0 ? 3 : 0; return name != 20; }
int cuDevicePrimaryCtxRetain(void **context, int device) { printf("holding %d", device); return 0; }
"#;

#[test]
fn it_holds_only_the_gpu_that_it_is_given_and_ends_with_its_input() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cuda.c"), CUDA).unwrap();
    let build =
        Command::new("cc").args(["-shared", "-fPIC", "-o", "libcuda.so.1", "cuda.c"]).current_dir(&folder).status();
    assert!(build.unwrap().success());
    let libraries = format!("{}:{}", folder.path().display(), std::env::var("LD_LIBRARY_PATH").unwrap_or_default());
    let hold = |uuid| {
        let mut helper = Command::new(support::driver_dir().join("vulcl-compile"));
        helper.args(["--hold-clock", uuid]).env("LD_LIBRARY_PATH", &libraries).stdin(Stdio::null());
        let Output { status, stdout, stderr } = helper.output().unwrap();
        (status.success(), String::from_utf8([stdout, stderr].concat()).unwrap())
    };
    assert_eq!(hold("1"), (true, "holding 1".into()));
    for (uuid, cause) in [("0", "exclusive"), ("2", "cuDeviceGet")] {
        let (succeeds, output) = hold(uuid);
        assert!(!succeeds && output.contains(cause) && !output.contains("holding"), "{output}");
    }
}
