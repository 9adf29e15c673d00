//! The `vulcl` command, as a user runs it.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use support::{ChildOutput, Context, cl};

/// The command, without the variables by which this test selected the driver.
pub fn vulcl(arguments: &[&str]) -> Command {
    vulcl_at(&support::driver_dir().join("vulcl"), arguments)
}

pub fn vulcl_at(path: &Path, arguments: &[&str]) -> Command {
    support::platform();
    let mut command = Command::new(path);
    command.args(arguments).env_remove("OCL_ICD_VENDORS").env_remove("OCL_ICD_FILENAMES");
    command
}

pub fn compile_c(folder: &Path, arguments: &[&str]) {
    ChildOutput::of(Command::new("cc").current_dir(folder).args(arguments)).assert_success();
}

/// Another process writes these: a file that was open here while another test forked would be busy when it is run.
pub fn copy_binaries(folder: &Path, names: &[&str]) {
    ChildOutput::of(Command::new("cp").current_dir(support::driver_dir()).args(names).arg(folder)).assert_success();
}

/// In another process, likewise.
pub fn write_script(path: &Path, script: &str) {
    let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
    ChildOutput::of(Command::new("sh").args(["-c", write]).arg(path).arg(script)).assert_success();
}

#[test]
fn run_selects_vulcl_for_the_example_and_leaves_no_files() {
    let [folder, temporary] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let examples = support::repo_root().join("kernels/examples");
    compile_c(folder.path(), &[examples.join("histogram.c").to_str().unwrap(), "-lOpenCL"]);
    let mut command = vulcl(&["run", "--", "./a.out"]);
    command.arg(examples.join("histogram.cl")).current_dir(&folder).env("TMPDIR", temporary.path());
    let output = ChildOutput::of(&mut command).assert_success();
    assert!(output.stdout.starts_with("vulcl on ") && output.stdout.ends_with("is right\n"), "{output:?}");
    assert_eq!([&folder, &temporary].map(|folder| fs::read_dir(folder).unwrap().count()), [1, 0]);
}

#[test]
fn run_passes_on_arguments_statuses_and_signals() {
    let run = |arguments: &[&str]| ChildOutput::of(vulcl(&["run"]).args(arguments));
    assert_eq!(run(&["printf", "%s|", "--help", "a  b", "$HOME", "--"]).stdout, "--help|a  b|$HOME|--|");
    assert_eq!(run(&["--", "sh", "-c", "exit 42"]).status.code(), Some(42));
    assert_eq!(run(&["--", "sh", "-c", "kill -TERM $$"]).status.signal(), Some(libc::SIGTERM));
    assert_eq!(run(&["--", "/"]).status.code(), Some(126));
    let missing = run(&["--", "no-such-program"]);
    assert!(missing.status.code() == Some(127) && missing.stderr.contains("no-such-program"), "{missing:?}");
}

#[test]
fn run_lifts_the_list_of_sycl_devices_unless_the_user_has_one() {
    const LIST: &str = "SYCL_DEVICE_ALLOWLIST";
    let mut command = vulcl(&["run", "--", "printenv", LIST]);
    assert_eq!(ChildOutput::of(command.env_remove(LIST)).stdout, "BackendName:opencl\n");
    assert_eq!(ChildOutput::of(command.env(LIST, "DeviceType:gpu")).stdout, "DeviceType:gpu\n");
}

#[test]
fn run_refuses_a_program_whose_own_loader_ignores_the_selection() {
    let folder = tempfile::tempdir().unwrap();
    let loader = "#include <string.h>
        int clGetPlatformIDs(int room, void **list, int *count) { *count = 1; return 0; }
        int clGetPlatformInfo(void *platform, int query, long room, char *text, long *size) {
            if (size) *size = sizeof \"Other\";
            if (text) strcpy(text, \"Other\");
            return 0;
        }";
    fs::write(folder.path().join("loader.c"), loader).unwrap();
    fs::write(folder.path().join("main.c"), "int main(void) { return 0; }").unwrap();
    compile_c(folder.path(), &["loader.c", "-shared", "-fPIC", "-o", "libOpenCL.so.1"]);
    compile_c(folder.path(), &["main.c", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-l:libOpenCL.so.1"]);
    let output = ChildOutput::of(vulcl(&["run", "--", "./a.out"]).current_dir(&folder).env_remove("LD_LIBRARY_PATH"));
    assert_eq!(output.status.code(), Some(125), "{output:?}");
    assert!(output.stderr.contains("couldn't select vulcl") && output.stderr.contains("Other"), "{output:?}");
}

#[test]
fn info_shows_the_device_or_what_to_install() {
    let name = Context::new().device().info_string(cl::CL_DEVICE_NAME);
    let output = ChildOutput::of(&mut vulcl(&["info"])).assert_success();
    assert!(output.stdout.contains(&format!(": {name}\n")), "{output:?}");

    let output = ChildOutput::of(vulcl(&["info"]).env("VK_DRIVER_FILES", "/no/such/driver.json"));
    assert!(output.status.code() == Some(1) && output.stdout.to_lowercase().contains("install"), "{output:?}");
}

#[test]
fn info_says_where_doubles_are_in_software() {
    for (setting, is_said) in [("", true), ("0", false)] {
        let variables = [("VULCL_DEVICE_PROFILE", "intel-gen12"), ("VULCL_SOFTWARE_DOUBLES", setting)];
        let text = ChildOutput::of(vulcl(&["info"]).envs(variables)).assert_success().stdout;
        assert!(text.contains("in software") == is_said && text.contains("cl_khr_fp64") == is_said, "{text}");
    }
}

#[test]
fn a_stray_literal_needs_no_doubles_and_software_ones_need_no_capability() {
    let folder = tempfile::tempdir().unwrap();
    let compile = |factor: &str, more: &[&str]| {
        fs::write(folder.path().join("k.cl"), format!("kernel void k(global float *x) {{ *x *= {factor}; }}")).unwrap();
        let output =
            ChildOutput::of(vulcl(&["compile", "k.cl", "-S"]).args(more).current_dir(&folder)).assert_success();
        (output.stdout.contains("Float64"), output.stderr.contains("in software"))
    };
    assert_eq!(compile("0.5", &[]), (false, false));
    assert_eq!(compile("0.1", &[]), (true, false));
    assert_eq!(compile("0.1", &["--without", "hardware-fp64"]), (false, true));
    assert_eq!(compile("0.1", &["--without", "hardware-fp64", "--options", "-w"]), (false, false));
}

#[test]
fn compile_needs_no_device() {
    let folder = tempfile::tempdir().unwrap();
    let source = "kernel void one(global TYPE *out) { *out = 1; }\nkernel void two(global int *out) { *out = 2; }";
    fs::write(folder.path().join("my kernels.cl"), source).unwrap();
    let compile = |arguments: &[&str]| {
        let mut command = vulcl(&["compile", "my kernels.cl"]);
        ChildOutput::of(command.args(arguments).current_dir(&folder).env("VK_DRIVER_FILES", "/no/such/driver.json"))
    };
    let succeed =
        |arguments: &[&str]| compile(&[&["--options", "-DTYPE=int"], arguments].concat()).assert_success().stdout;

    assert!(succeed(&[]).starts_with("one(int* out): "));
    let text = succeed(&["--kernel", "two", "--disassemble"]);
    assert!(text.starts_with("; two(") && text.matches("OpEntryPoint").count() == 1, "{text}");
    assert_eq!(succeed(&["--output", "new/folder"]), "");
    for name in ["one", "two"] {
        let module = fs::read(folder.path().join(format!("new/folder/{name}.spv"))).unwrap();
        assert!(module.starts_with(&0x0723_0203u32.to_le_bytes()));
    }

    for (arguments, complaint) in [
        (&[][..], "my kernels.cl:1:24: error"),
        (&["--options", "-DTYPE=int", "--kernel", "three"], "no kernel \"three\""),
        (&["--options", "-DTYPE=double", "--without", "fp64"], "cl_khr_fp64"),
        (&["--options", "-nonsense"], "-nonsense"),
    ] {
        let output = compile(arguments);
        assert!(output.status.code() == Some(1) && output.stderr.contains(complaint), "{output:?}");
    }
}
