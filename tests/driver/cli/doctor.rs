//! `vulcl doctor`, on this machine and with each thing broken in turn.

use crate::cli::command::{compile_c, copy_binaries, vulcl, vulcl_at, write_script};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use support::{ChildOutput, Context, cl};
use tempfile::{TempDir, tempdir};

/// A busy machine mustn't look like a hang.
const DOCTOR: &[&str] = &["doctor", "--timeout", "3600"];

/// An OpenCL library whose one platform is called NAME, and whose other calls do as little as they can.
const MOCK_LOADER: &str = r#"
    #include <stdlib.h>
    #include <string.h>
    int clGetPlatformIDs(int room, void **list, int *count) { *count = 1; return 0; }
    int clGetPlatformInfo(void *platform, int query, long room, char *text, long *size) {
        if (size) *size = sizeof NAME;
        if (text) strcpy(text, NAME);
        return 0;
    }
    int clEnqueueNDRangeKernel() { return ON_LAUNCH; }
    int clGetDeviceIDs(void *platform, long type, int room, void **list, int *count) { *count = 1; return 0; }
    /* A buffer's handle is its size. */
    long clCreateBuffer(void *context, long flags, long size, void *host, int *code) { *code = 0; return size; }
    int clGetMemObjectInfo(long buffer, int query, long room, long *value, long *size) {
        if (size) *size = sizeof *value;
        if (value) *value = buffer;
        return 0;
    }
    #define CREATE(name, ...) long name(__VA_ARGS__, int *code) { return *code = 0; }
    CREATE(clCreateContext, long a, long b, long c, long d, long e) CREATE(clCreateCommandQueue, long a, long b, long c)
    CREATE(clCreateProgramWithSource, long a, long b, long c, long d) CREATE(clCreateKernel, long a, long b)
    #define IDLE(name) long name() { return 0; }
    IDLE(clBuildProgram) IDLE(clSetKernelArg) IDLE(clEnqueueReadBuffer) IDLE(clReleaseContext)
    IDLE(clReleaseCommandQueue) IDLE(clReleaseMemObject) IDLE(clReleaseProgram) IDLE(clReleaseKernel)"#;

/// A folder for mocks. It is also the vendors folder and the first place for libraries, so the machine's own
/// registrations don't matter.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn prepare(&self, mut command: Command) -> Command {
        let inherited: Vec<_> = std::env::var_os("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths).collect();
        let libraries = std::env::join_paths([self.0.path().into()].into_iter().chain(inherited)).unwrap();
        command.env("OCL_ICD_VENDORS", self.path("")).env("LD_LIBRARY_PATH", libraries);
        command
    }

    fn doctor(&self) -> Command {
        self.prepare(vulcl(DOCTOR))
    }

    fn library(&self, name: &str, source: &str) {
        fs::write(self.path("mock.c"), source).unwrap();
        compile_c(self.0.path(), &["mock.c", "-w", "-shared", "-fPIC", "-o", name]);
    }

    /// A library that does this when it is loaded.
    fn faulty_library(&self, name: &str, fault: &str) {
        let headers = "#include <signal.h>\n#include <unistd.h>";
        self.library(name, &format!("{headers}\n__attribute__((constructor)) static void load() {{ {fault}; }}"));
    }

    fn mock_loader(&self, file: &str, name: &str, on_launch: &str) {
        let macros = format!("#define NAME {name:?}\n#define ON_LAUNCH {on_launch}\n");
        self.library(file, &(macros + MOCK_LOADER));
    }

    fn register(&self, name: &str, library: &Path) {
        fs::write(self.path(name), format!("{}\n", library.display())).unwrap();
    }
}

/// Checks that the doctor gives a finding of this verdict and subject that has all these words.
#[track_caller]
fn finds(command: &mut Command, verdict: &str, subject: &str, words: &[&str]) -> ChildOutput {
    let output = ChildOutput::of(command);
    // A finding's further lines are indented.
    let findings = output.stdout.replace("\n ", " ");
    let matches = |line: &str| {
        line.strip_prefix(verdict).is_some_and(|rest| rest.trim_start().starts_with(subject))
            && words.iter().all(|word| line.contains(word))
    };
    assert!(
        findings.lines().any(matches),
        "no {verdict} of {subject} has {words:?}:\n{}{}",
        output.stdout,
        output.stderr
    );
    assert!(findings.lines().all(|line| !line.starts_with("PROBLEM") || line.contains("Fix: ")), "{output:?}");
    assert_eq!(output.status.code(), Some(findings.contains("PROBLEM").into()), "{output:?}");
    output
}

#[test]
fn a_sound_machine_has_no_problem_and_is_left_as_it_was() {
    let name = Context::new().device().info_string(cl::CL_DEVICE_NAME);
    let machine = Machine::new();
    let mut doctor = machine.doctor();
    doctor.env("VULCL_CACHE_DIR", machine.path("not/yet")).env("TMPDIR", machine.path(""));
    let output = finds(&mut doctor, "ok", "device", &[&name, "right result"]).assert_success();
    for finding in [&format!("version {}.", support::llvm_version()), "only under `vulcl run`", "not/yet"] {
        assert!(output.stdout.contains(finding), "{output:?}");
    }
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 0);
}

#[test]
fn a_missing_foreign_or_crashing_driver() {
    let machine = Machine::new();
    copy_binaries(machine.0.path(), &["vulcl"]);
    let mut doctor = machine.prepare(vulcl_at(&machine.path("vulcl"), DOCTOR));
    finds(&mut doctor, "PROBLEM", "driver", &["libvulcl.so", "can't be loaded", "install vulcl again"]);
    finds(&mut doctor, "PROBLEM", "compiler", &["vulcl-compile", "can't be started", "install vulcl again"]);
    machine.mock_loader("libvulcl.so", "OpenCL 3.0 vulcl 0.0.1", "0");
    finds(&mut doctor, "PROBLEM", "driver", &["another release", "0.0.1"]);
    machine.faulty_library("libvulcl.so", "raise(SIGKILL)");
    finds(&mut doctor, "PROBLEM", "driver", &["crashed", "SIGKILL"]);
}

#[test]
fn a_compiler_of_another_release_or_without_its_llvm() {
    let machine = Machine::new();
    let mut doctor = machine.doctor();
    doctor.env("VULCL_COMPILER", machine.path("compiler"));
    write_script(&machine.path("compiler"), "echo vulcl-compile 0.0.1 with LLVM 22");
    let output = finds(&mut doctor, "PROBLEM", "compiler", &["another release", "VULCL_COMPILER"]);
    assert!(output.stdout.contains("no kernel can be tried"), "{output:?}");

    let listing = ChildOutput::of(Command::new("ldd").arg(support::driver_dir().join("vulcl-compile"))).stdout;
    let llvm = listing.split_whitespace().find(|word| word.starts_with("libLLVM")).unwrap();
    fs::write(machine.path(llvm), "").unwrap();
    finds(&mut machine.doctor(), "PROBLEM", "compiler", &[llvm, "install the clang"]);
}

#[test]
fn a_missing_foreign_or_failing_clang() {
    let machine = Machine::new();
    let (clang, install) = (machine.path("clang"), format!("install clang {}", support::llvm_version()));
    let mut doctor = machine.doctor();
    doctor.env("VULCL_CLANG", &clang);
    finds(&mut doctor, "PROBLEM", "clang", &["there is no clang", &install]);
    write_script(&clang, "echo 'warning: clang=14.0.6 [-W#pragma-messages]' >&2");
    finds(&mut doctor, "PROBLEM", "clang", &["version 14.0.6", &install]);
    write_script(&clang, "echo 'error: no opencl-c-base.h' >&2; exit 1");
    finds(&mut doctor, "PROBLEM", "clang", &["opencl-c-base.h", &install]);
}

#[test]
fn a_missing_deaf_or_crashing_opencl_loader() {
    let machine = Machine::new();
    fs::write(machine.path("libOpenCL.so.1"), "").unwrap();
    finds(&mut machine.doctor(), "PROBLEM", "loader", &["no OpenCL loader", "ocl-icd-libopencl1"]);
    machine.mock_loader("libOpenCL.so.1", "Other", "0");
    let path = machine.path("libOpenCL.so.1");
    finds(&mut machine.doctor(), "PROBLEM", "loader", &[path.to_str().unwrap(), "Other", "LD_LIBRARY_PATH"]);
    machine.faulty_library("libOpenCL.so.1", "_exit(0)");
    finds(&mut machine.doctor(), "PROBLEM", "loader", &["without an answer"]);
}

#[test]
fn registrations_that_are_right_stale_foreign_or_ignored() {
    let machine = Machine::new();
    machine.register("right.icd", &support::driver_dir().join("libvulcl.so"));
    let output = finds(&mut machine.doctor(), "ok", "registration", &["right.icd"]).assert_success();
    assert!(output.stdout.contains("programs find [\"vulcl\"]"), "{output:?}");

    machine.register("stale.icd", &machine.path("gone/libvulcl.so"));
    finds(&mut machine.doctor(), "PROBLEM", "registration", &["gone/libvulcl.so", "remove", "stale.icd"]);

    let machine = Machine::new();
    fs::write(machine.path("libvulcl.so"), "").unwrap();
    machine.register("foreign.icd", &machine.path("libvulcl.so"));
    let output = finds(&mut machine.doctor(), "PROBLEM", "platforms", &["is registered, but", "lists []"]);
    assert!(output.stdout.contains("foreign.icd names another vulcl"), "{output:?}");
}

#[test]
fn another_driver_that_crashes_is_named() {
    let machine = Machine::new();
    machine.library("harmless.so", "");
    machine.faulty_library("broken.so", "raise(SIGKILL)");
    machine.register("a.icd", &machine.path("harmless.so"));
    machine.register("b.icd", &machine.path("broken.so"));
    let output = finds(&mut machine.doctor(), "PROBLEM", "platforms", &["crashed", "b.icd"]);
    assert!(output.stdout.contains("right result"), "{output:?}");
}

#[test]
fn no_vulkan_loader_no_driver_or_no_device() {
    let machine = Machine::new();
    finds(machine.doctor().env("VK_DRIVER_FILES", "/no/such.json"), "PROBLEM", "Vulkan", &["mesa-vulkan-drivers"]);
    let output = finds(machine.doctor().env("VULCL_DEVICE", "nonesuch"), "PROBLEM", "Vulkan", &["picks no device"]);
    assert!(output.stdout.contains("is left out: VULCL_DEVICE"), "{output:?}");
    fs::write(machine.path("libvulkan.so.1"), "").unwrap();
    finds(&mut machine.doctor(), "PROBLEM", "Vulkan", &["libvulkan1"]);
}

#[test]
fn vulkan_that_crashes_or_hangs() {
    let machine = Machine::new();
    machine.faulty_library("libvulkan.so.1", "raise(SIGKILL)");
    finds(&mut machine.doctor(), "PROBLEM", "Vulkan", &["crashed", "VK_DRIVER_FILES"]);
    // On a busy machine other checks may pass the deadline too. This one is made whatever became of them.
    machine.faulty_library("libvulkan.so.1", "sleep(600)");
    finds(&mut machine.prepare(vulcl(&["doctor", "--timeout", "1"])), "PROBLEM", "Vulkan", &["hung", "1 s"]);
}

#[test]
fn a_kernel_that_fails_crashes_or_is_wrong() {
    let machine = Machine::new();
    for (on_launch, finding) in
        [("-5", "clEnqueueNDRangeKernel gave error -5"), ("(_Exit(9), 0)", "status: 9"), ("0", "is 0, not 3969")]
    {
        machine.mock_loader("libOpenCL.so.1", "vulcl", on_launch);
        finds(&mut machine.doctor(), "PROBLEM", "device", &[finding, "VULCL_DEVICE"]);
    }
}

#[test]
fn a_cache_that_is_off_or_cannot_be_written() {
    let machine = Machine::new();
    finds(machine.doctor().env("VULCL_CACHE_MB", "0"), "note", "cache", &["off"]).assert_success();
    fs::write(machine.path("file"), "").unwrap();
    let mut doctor = machine.doctor();
    finds(doctor.env("VULCL_CACHE_DIR", machine.path("file/cache")), "PROBLEM", "cache", &["VULCL_CACHE_DIR"]);
}

#[test]
fn without_vulkan_a_program_sees_no_vulcl_device_and_no_message() {
    let machine = Machine::new();
    machine.register("a.icd", &support::driver_dir().join("libvulcl.so"));
    let source = "#include <CL/cl.h>
        int main(void) {
            cl_platform_id platform;
            cl_uint count;
            return clGetPlatformIDs(1, &platform, 0)
                || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, 0, &count) != CL_DEVICE_NOT_FOUND;
        }";
    fs::write(machine.path("main.c"), source).unwrap();
    compile_c(machine.0.path(), &["main.c", "-lOpenCL"]);
    let mut program = machine.prepare(vulcl_at(&machine.path("a.out"), &[]));
    // The driver would take a folder with its name in the path for a request.
    program.current_dir(machine.0.path()).env("OCL_ICD_VENDORS", "./").env("VK_DRIVER_FILES", "/no/such.json");
    program.env_remove("VULCL_LOG").env_remove("VULCL_DEVICE");
    for _ in ["no Vulkan driver", "no Vulkan loader"] {
        let output = ChildOutput::of(&mut program).assert_success();
        assert!(!output.stderr.contains("vulcl"), "{output:?}");
        fs::write(machine.path("libvulkan.so.1"), "").unwrap();
    }
}

#[test]
fn a_report_has_each_test_of_the_device_and_nothing_private() {
    let (context, machine) = (Context::new(), Machine::new());
    let (path, name) = (machine.path("report.txt"), context.device().info_string(cl::CL_DEVICE_NAME));
    let mut doctor = machine.doctor();
    doctor.arg("--brief").arg("--report").arg(&path).env("VULCL_DEVICE", "0");
    ChildOutput::of(doctor.env("VULCL_CACHE_DIR", machine.path("secret")).env("USER", "secret")).assert_success();
    let report = fs::read_to_string(path).unwrap();
    assert_eq!(report.matches("\n    ok: ").count(), 20, "{report}");
    for wanted in [&name, "ok       clang", "VULCL_CACHE_DIR=<path>", "fma 0", "GFLOPS", "No findings"] {
        assert!(report.contains(wanted), "no {wanted:?} in {report}");
    }
    assert!(!report.contains("secret") && !report.replace("GB/s", "").replace(" / ", "").contains('/'), "{report}");
}

#[test]
fn a_report_shows_wrong_results_and_one_that_cant_be_written_stops_the_doctor_at_once() {
    let machine = Machine::new();
    machine.mock_loader("libOpenCL.so.1", "vulcl", "0");
    let output = ChildOutput::of(machine.doctor().args(["--brief", "--report"]).current_dir(machine.path("")));
    let report = fs::read_to_string(machine.path("vulcl-report.txt")).unwrap();
    assert!(output.status.code() == Some(1) && report.contains("FAILED: arithmetic is wrong"), "{report}");

    let output = ChildOutput::of(machine.doctor().arg("--report").arg(machine.path("no such folder/report")));
    assert!(output.stdout.is_empty() && output.stderr.contains("can't be written"), "{output:?}");
}
