//! Runs each `.cl` and `.spvasm` file under `tests/compiler` as a test: builds it, launches it, compares its results
//! and the shape of its SPIR-V with what its `//@` lines state, and has `spirv-val` check that SPIR-V.

mod script;
mod shape;
mod values;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use script::{Argument, Launch, Script};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};
use support::{BuildError, ChildOutput, Context, Local, Program, ProgramExt, QueueExt, Value, cl};
use tempfile::TempDir;

/// Follows each buffer's values, to catch a store past its end.
const GUARD: [u8; 64] = [0x5a; 64];

fn main() -> ExitCode {
    let folder = support::repo_root().join("tests/compiler");
    // `#include` and `-I` start here.
    env::set_current_dir(&folder).expect("no tests/compiler: set VULCL_TEST_ROOT");
    let files = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let mut trials: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|extension| extension == "cl" || extension == "spvasm"))
        .map(|path| {
            let path = PathBuf::from(path.strip_prefix(&folder).unwrap());
            Trial::ignorable_test(path.to_str().unwrap().to_owned(), move || test_file(&path))
        })
        .collect();
    if support::checks_results() {
        trials.push(Trial::test("wrong_expectations_fail", wrong_expectations_fail));
        trials.push(Trial::test("wrong_shapes_fail", wrong_shapes_fail));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn test_file(path: &Path) -> Result<Completion, Failed> {
    let name = path.to_str().unwrap();
    support::watch(name);
    let source = fs::read(path)?;
    let script = Script::parse(&String::from_utf8_lossy(&source))?;
    if let Some(missing) = script.extensions.iter().find(|name| !support::requires(name)) {
        return Ok(Completion::ignored_with(format!("the device lacks {missing}")));
    }
    let module = name.ends_with(".spvasm").then(|| support::assemble(&source));
    if !script.must_fail && support::role().is_none() && support::checks_results() {
        let assembled = tempfile::Builder::new().suffix(".spv").tempfile()?;
        fs::write(&assembled, module.as_deref().unwrap_or_default())?;
        let file = if module.is_some() { assembled.path() } else { path };
        check_shapes(file, &script)?;
        if support::validation::is_on() {
            validate_spirv(file, &script)?;
        }
    }
    let input = module.as_deref().map_or(Input::Source(&source), Input::Spirv);
    if script.prints.is_empty() || !support::checks_results() {
        execute(input, &script)?;
    } else {
        let child = support::test_in_child(name, &[], || execute(input, &script).unwrap());
        let printed = child.assert_success().stdout;
        if !printed.lines().eq(&script.prints) {
            return Err(format!("it printed:\n{printed}\nnot:\n{}", script.prints.join("\n")).into());
        }
    }
    Ok(Completion::Completed)
}

#[derive(Clone, Copy)]
enum Input<'a> {
    Source(&'a [u8]),
    Spirv(&'a [u8]),
}

fn build(context: &Context, input: Input, script: &Script) -> Result<Program, BuildError> {
    let program = match input {
        Input::Source(source) => return context.try_build(source, &script.options),
        Input::Spirv(module) => context.try_spirv_program(module).expect("clCreateProgramWithIL"),
    };
    script.constants.iter().for_each(|(id, value)| support::check(program.specialise(*id, value)));
    program.try_build(&script.options).map(|()| program)
}

fn execute(input: Input, script: &Script) -> Result<(), String> {
    let context = Context::new();
    let (program, log) = match (build(&context, input, script), script.must_fail) {
        (Ok(program), false) => (Some(program.clone()), program.log()),
        (Ok(_), true) => return Err("it built, and should not have".into()),
        (Err(error), true) if error.code == cl::CL_BUILD_PROGRAM_FAILURE => (None, error.log),
        (Err(error), _) => return Err(format!("clBuildProgram returned {}:\n{}", error.code, error.log)),
    };
    if let Some(missing) = script.log.iter().find(|piece| !log.contains(*piece)) {
        return Err(format!("the log lacks `{missing}`:\n{log}"));
    }
    let Some(program) = program else { return Ok(()) };
    script.launches.iter().try_for_each(|launch| {
        run(&context, &program, launch).map_err(|why| format!("line {}, {}: {why}", launch.line, launch.kernel))
    })?;
    if !support::checks_results() {
        let names = program.info_string(cl::CL_PROGRAM_KERNEL_NAMES);
        let unused = names.split_terminator(';').filter(|&name| script.launches.iter().all(|it| it.kernel != name));
        unused.for_each(|name| support::launch_blindly(&context, &program.kernel(name)));
    }
    Ok(())
}

fn run(context: &Context, program: &Program, launch: &Launch) -> Result<(), String> {
    let (queue, kernel) = (context.queue(), program.kernel(&launch.kernel));
    let mut buffers = Vec::new();
    for (index, argument) in (0..).zip(&launch.arguments) {
        match argument {
            Argument::Buffer { before, after } => {
                let buffer = context.buffer(&[before, &GUARD[..]].concat());
                kernel.set_arg(index, &buffer);
                buffers.push((index, buffer, after));
            }
            Argument::Value(bytes) => kernel.set_arg(index, &Value(bytes.clone())),
            Argument::Local(bytes) => kernel.set_arg(index, &Local(*bytes)),
        }
    }
    queue.launch(&kernel, launch.range.clone(), &[]).wait();
    if !support::checks_results() {
        return Ok(());
    }
    for (index, buffer, after) in buffers {
        let bytes = queue.read(&buffer);
        let wrong = values::differences(after, &bytes);
        if !wrong.is_empty() {
            let first = wrong[..wrong.len().min(8)].join("\n  ");
            return Err(format!("argument {index} has {} wrong values of {}:\n  {first}", wrong.len(), after.len()));
        }
        if !bytes.ends_with(&GUARD) {
            return Err(format!("argument {index} was written past its end"));
        }
    }
    Ok(())
}

/// Checks each way of reaching memory, since the device at hand shows only one.
fn validate_spirv(source: &Path, script: &Script) -> Result<(), Failed> {
    let is_native = |name: &String| {
        name.contains("int64")
            || name.starts_with("__opencl_c_")
            || ["cl_khr_fp16", "cl_khr_il_program"].contains(&&**name)
    };
    let is_about_features = source.starts_with("features") || source.starts_with("dialects");
    let needs_native_types = script.extensions.iter().any(is_native);
    let needs_native_types = needs_native_types || (is_about_features && !script.extensions.is_empty());
    let singly = ["addresses", "narrow-access"].into_iter().filter(|_| source.starts_with("memory"));
    let together = (!needs_native_types).then_some("int64,narrow-access");
    for lacking in ["", "local-layout"].into_iter().chain(singly).chain(together) {
        // The validation layer sees the usual variant when it runs.
        let target = match lacking {
            "" => vec!["--variant", "general"],
            "local-layout" => vec!["--without", lacking, "--descriptors"],
            _ => vec!["--without", lacking],
        };
        let folder = compile(source, script, target.into_iter())?;
        for module in fs::read_dir(&folder)? {
            succeed(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(module?.path()))
                .map_err(|why| format!("in the code for a device without [{lacking}]\n{why}"))?;
        }
    }
    Ok(())
}

/// The code is for the generic device of `vulcl compile`, so the counts are the same on every machine.
fn check_shapes(source: &Path, script: &Script) -> Result<(), String> {
    for flags in script.shapes.iter().map(|shape| &shape.flags).collect::<BTreeSet<_>>() {
        let folder = compile(source, script, flags.iter().map(String::as_str))?;
        for shape in script.shapes.iter().filter(|shape| shape.flags == *flags) {
            let bytes = fs::read(folder.path().join(format!("{}.spv", shape.kernel)));
            let bytes = bytes.map_err(|_| format!("line {}: there is no kernel `{}`", shape.line, shape.kernel))?;
            let module = rspirv::dr::load_bytes(bytes).map_err(|why| why.to_string())?;
            shape.check(&module).map_err(|why| format!("line {}, {why}", shape.line))?;
        }
    }
    Ok(())
}

/// Gives a folder with each kernel's module.
fn compile<'a>(source: &Path, script: &Script, flags: impl Iterator<Item = &'a str>) -> Result<TempDir, String> {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(support::driver_dir().join("vulcl")));
    command.arg("compile").arg(source).args(["--options", &script.options]).args(flags);
    succeed(command.arg("--output").arg(folder.path())).map(|()| folder)
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let ChildOutput { status, stdout, stderr } = ChildOutput::of(command);
    if status.success() { Ok(()) } else { Err(format!("{command:?} failed:\n{stdout}{stderr}")) }
}

fn wrong_expectations_fail() -> Result<(), Failed> {
    support::watch("wrong_expectations_fail");
    let source = "kernel void k(global int *a) { a[get_global_id(0)] = 7; }";
    for (lines, complaint) in [
        ("run k 2\nout int 7 8", "value 1 is 7 (0x7), not 8"),
        ("run k 2\nout int 7", "past its end"),
        ("run k 1\nin int 1", "value 0 is 7"),
        ("run k 1\nout char 128", "isn't a value of its type"),
        ("run k 1\nout int 0..4:0", "isn't a range"),
        ("run k 1\nuot int 7", "unknown directive"),
        ("run k 1", "checks nothing"),
        ("error expected", "it built"),
        ("log warning", "the log lacks"),
    ] {
        let text = format!("//@ {}", lines.replace('\n', "\n//@ "));
        match Script::parse(&text).and_then(|script| execute(Input::Source(source.as_bytes()), &script)) {
            Err(why) if why.contains(complaint) => {}
            outcome => return Err(format!("{lines:?} gave {outcome:?}").into()),
        }
    }
    Ok(())
}

fn wrong_shapes_fail() -> Result<(), Failed> {
    support::watch("wrong_shapes_fail");
    let source = tempfile::Builder::new().suffix(".cl").tempfile()?;
    let kernels = "
        kernel void straight(global float *x) { *x = fabs(*x); }
        kernel void loops(global int *x, int n) { while (x[n] < n) x[x[n] & 1] *= 3; while (n & 1) n >>= 1; x[1] = n; }";
    fs::write(&source, kernels)?;
    for (line, complaint) in [
        ("straight no load", "the count is 1"),
        ("straight 2 stores", "the count is 1"),
        ("straight >=2 FAbs", "the count is 1"),
        ("straight 1 64-bit store", "the count is 0"),
        ("straight 1 OpConvertUToPtr with --without addresses", "the count is 0"),
        ("loops <=1 OpLoopMerge", "the count is 2"),
        ("loops no store in loops", "the count is 1"),
        ("loops no 32-bit OpIMul in loop 1", "the count is 1"),
        ("loops 1 load in loop 2", "the count is 0"),
        ("loops no load in loop 3", "has 2 loops"),
        ("loops no load in loop 0", "has 2 loops"),
        ("straight no load in loops", "has 0 loops"),
        ("strait no load", "no kernel"),
        ("straight no OpLaod", "isn't an instruction"),
        ("straight no 46-bit load", "a width is"),
        ("straight few loads", "isn't a count"),
        ("straight no load in lops", "takes a kernel"),
    ] {
        match Script::parse(&format!("//@ shape {line}")).and_then(|script| check_shapes(source.path(), &script)) {
            Err(why) if why.contains(complaint) => {}
            outcome => return Err(format!("{line:?} gave {outcome:?}").into()),
        }
    }
    Ok(())
}
