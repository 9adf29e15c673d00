//! Runs programs on the host and on the device. Each side has a process of its own, so a crash is an outcome, and
//! prints a line for each program: the work-items' hashes, then the counters.

use crate::program::{ARENA_WORDS, GROUPS, MOST_ITEMS, Program, SCRATCH_BYTES, prelude};
use crate::statement::ATOMICS;
use crate::tree;
use crate::types::{Type, WIDTHS};
use std::fmt::Write;
use std::process::Command;
use std::{env, fs};
use support::{ChildOutput, Context, QueueExt, Range};

/// The first argument of the device's process.
pub const ON_DEVICE: &str = "--on-device";

/// The lines printed, or what went wrong.
pub type Outcome = Result<Vec<String>, String>;

pub fn source(programs: &[Program]) -> String {
    prelude() + &programs.iter().map(|program| tree::text(&program.nodes)).collect::<String>()
}

/// Undefined behaviour that clang can check for is a trap here, so it is never blamed on the device.
pub fn on_host(programs: &[Program]) -> Outcome {
    let mut text = host_header() + include_str!("host.c") + &source(programs) + "int main(void) {\n";
    for program in programs {
        writeln!(text, "launch(\"{0}\", {0}, {1});", program.kernel_name(), program.group_size).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let (file, executable) = (folder.path().join("host.c"), folder.path().join("host"));
    fs::write(&file, text + "}\n").unwrap();
    let usual = || format!("clang-{}", support::llvm_version()).into();
    let mut clang = Command::new(env::var_os("VULCL_CLANG").unwrap_or_else(usual));
    clang.args(["-w", "-fsigned-char", "-fsanitize=undefined", "-fsanitize-trap=undefined"]);
    output(clang.arg(file).arg("-o").arg(&executable))?;
    output(&mut Command::new(executable))
}

/// What OpenCL C has and C lacks, for each type.
fn host_header() -> String {
    let mut text = format!(
        "enum {{ GROUPS = {GROUPS}, MOST_ITEMS = {MOST_ITEMS}, SCRATCH_BYTES = {SCRATCH_BYTES}, \
         ARENA_WORDS = {ARENA_WORDS}, COUNTERS = {} }};\n",
        ATOMICS.len()
    );
    for of in Type::scalars().filter(|of| of.signed) {
        writeln!(text, "typedef unsigned {of} u{of};").unwrap();
    }
    for lanes in WIDTHS {
        writeln!(text, "#define vload{lanes}(offset, ...) LOAD({lanes}, (__VA_ARGS__))").unwrap();
        writeln!(text, "#define vstore{lanes}(vector, offset, p) STORE({lanes}, vector, p)").unwrap();
        for element in Type::scalars() {
            let of = element.with_lanes(lanes);
            writeln!(text, "typedef {element} {of} __attribute__((ext_vector_type({lanes})));").unwrap();
            writeln!(text, "#define as_{of}(x) __builtin_bit_cast({of}, x)").unwrap();
            writeln!(text, "#define convert_{of}(x) __builtin_convertvector(x, {of})").unwrap();
        }
    }
    text
}

pub fn on_device(programs: &[Program]) -> Outcome {
    on_device_with(programs, &[])
}

pub fn on_device_with(programs: &[Program], variables: &[(&str, &str)]) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, source(programs)).unwrap();
    let launches = programs.iter().map(|program| format!("{}:{}", program.kernel_name(), program.group_size));
    let mut device = Command::new(env::current_exe().unwrap());
    output(device.arg(ON_DEVICE).arg(file.path()).args(launches).envs(variables.iter().copied()))
}

/// The device's process. Its arguments are a source file, then `KERNEL:GROUP_SIZE` for each program.
pub fn device_main(mut arguments: impl Iterator<Item = String>) {
    let context = Context::new();
    let queue = context.queue();
    let program = context.build(fs::read(arguments.next().unwrap()).unwrap(), "-w");
    let scratch = context.empty_buffer::<u8>(SCRATCH_BYTES);
    for launch in arguments {
        let (name, size) = launch.split_once(':').unwrap();
        let size: usize = size.parse().unwrap();
        let (out, counters) = (context.buffer(&vec![0u64; GROUPS * size]), context.buffer(&[0u32; ATOMICS.len()]));
        let range = Range::new(&[GROUPS * size]).local(&[size]);
        queue.run(&program.kernel(name), range, &[&out, &counters, &scratch, &ARENA_WORDS]);
        let values = queue.read(&out).into_iter().chain(queue.read(&counters).into_iter().map(u64::from));
        println!("{}", values.map(|value| format!("{value} ")).collect::<String>());
    }
}

pub fn output(command: &mut Command) -> Outcome {
    let ChildOutput { status, stdout, stderr } = ChildOutput::of(command.env("RUST_BACKTRACE", "0"));
    if status.success() { Ok(stdout.lines().map(String::from).collect()) } else { Err(format!("{status}\n{stderr}")) }
}

/// `program` as a file for `tests/compiler`, given the host's line.
pub fn as_test(program: &Program, line: &str) -> String {
    let values: Vec<_> = line.split_whitespace().collect();
    let (out, counters) = values.split_at(values.len() - ATOMICS.len());
    let rows: Vec<_> = out.chunks(4).map(|row| row.join(" ")).collect();
    [
        "//@ options -w".into(),
        format!("//@ run {} {}/{}", program.kernel_name(), out.len(), program.group_size),
        format!("//@   out ulong {}", rows.join("\n//@   |         ")),
        format!("//@   inout uint 0*{} -> {}", counters.len(), counters.join(" ")),
        format!("//@   out uchar _*{SCRATCH_BYTES}"),
        format!("//@   value uint {ARENA_WORDS}"),
        source(std::slice::from_ref(program)),
    ]
    .join("\n")
}
