//! What the tests of programs share.

use std::ffi::CString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::{env, fs};
use support::cl::*;
use support::{ChildOutput, Context, Program, QueueExt, check, create, driver_dir, in_child, platform};

/// A program whose kernel `answer` writes the expression.
pub fn answering(expression: &str) -> String {
    format!("kernel void answer(global int *out) {{ *out = {expression}; }}\n")
}

pub fn answer(context: &Context, program: &Program) -> i32 {
    let (queue, out) = (context.queue(), context.buffer(&[0]));
    queue.run(&program.kernel("answer"), 1, &[&out]);
    queue.read(&out)[0]
}

pub fn build_info<V: support::Pod>(program: &Program, name: cl_program_build_info) -> V {
    let device = program.info_vec::<usize>(CL_PROGRAM_DEVICES)[0] as cl_device_id;
    // SAFETY: the handles are live, and the buffer has the size stated.
    support::info(name, |name, size, value, out| unsafe {
        clGetProgramBuildInfo(program.raw(), device, name, size, value, out)
    })
}

/// A query that gives a C string, without its terminator.
pub fn build_text(program: &Program, name: cl_program_build_info) -> Vec<u8> {
    let device = program.info_vec::<usize>(CL_PROGRAM_DEVICES)[0] as cl_device_id;
    // SAFETY: the handles are live, and the buffer has the size stated.
    let mut text = support::info_vec(name, |name, size, value, out| unsafe {
        clGetProgramBuildInfo(program.raw(), device, name, size, value, out)
    });
    assert_eq!(text.pop(), Some(0));
    text
}

pub fn binary(program: &Program) -> Vec<u8> {
    let mut bytes = vec![0; program.info(CL_PROGRAM_BINARY_SIZES)];
    let mut places = [bytes.as_mut_ptr()];
    let (size, places) = (size_of_val(&places), places.as_mut_ptr().cast());
    // SAFETY: there is a place of the right size for the one device.
    check(unsafe { clGetProgramInfo(program.raw(), CL_PROGRAM_BINARIES, size, places, null_mut()) });
    bytes
}

pub fn from_binary(context: &Context, bytes: &[u8]) -> Result<Program, cl_int> {
    let (device, mut status) = (context.device().raw(), cl_int::MIN);
    // SAFETY: there is one device, and one binary of the length given.
    let program = create(|code| unsafe {
        clCreateProgramWithBinary(context.raw(), 1, &device, &bytes.len(), &bytes.as_ptr(), &mut status, code)
    });
    assert_eq!(status, program.err().unwrap_or(CL_SUCCESS));
    // SAFETY: the reference is ours.
    program.map(|raw| unsafe { Program::from_raw(raw) })
}

pub fn compile(context: &Context, source: &str, options: &str, headers: &[(&str, &str)]) -> (Program, cl_int) {
    let headers: Vec<_> = headers.iter().map(|(name, text)| (name.as_bytes(), *text)).collect();
    compile_bytes(context, source.as_bytes(), options.as_bytes(), &headers)
}

pub fn compile_bytes(context: &Context, source: &[u8], options: &[u8], headers: &[(&[u8], &str)]) -> (Program, cl_int) {
    let (program, options) = (context.program(source), CString::new(options).unwrap());
    let headers: Vec<_> =
        headers.iter().map(|(name, text)| (CString::new(*name).unwrap(), context.program(text))).collect();
    let (names, texts): (Vec<_>, Vec<_>) = headers.iter().map(|(name, text)| (name.as_ptr(), text.raw())).unzip();
    let (names, texts) = if headers.is_empty() { (null(), null()) } else { (names.as_ptr(), texts.as_ptr()) };
    let count = headers.len() as u32;
    // SAFETY: both lists have `count` entries.
    let code =
        unsafe { clCompileProgram(program.raw(), 0, null(), options.as_ptr(), count, texts, names, None, null_mut()) };
    (program, code)
}

pub fn link(context: &Context, options: &str, inputs: &[&Program]) -> (Option<Program>, cl_int) {
    let (options, mut code) = (CString::new(options).unwrap(), cl_int::MIN);
    let inputs: Vec<_> = inputs.iter().map(|input| input.raw()).collect();
    let (count, inputs) = (inputs.len() as u32, inputs.as_ptr());
    // SAFETY: the list has `count` live programs, and the reference that comes back is ours.
    unsafe {
        let raw = clLinkProgram(context.raw(), 0, null(), options.as_ptr(), count, inputs, None, null_mut(), &mut code);
        ((!raw.is_null()).then(|| Program::from_raw(raw)), code)
    }
}

/// A child's own folder, with its cache and a script that stands where its compiler does.
pub struct Workshop(PathBuf);

impl Workshop {
    /// Runs `body` in a child, whose script notes each start and then becomes the real compiler.
    pub fn run(variables: &[(&str, &str)], body: impl FnOnce(&Self)) -> ChildOutput {
        // The child would exit without removing one.
        let folder = support::role().is_none().then(|| tempfile::tempdir().unwrap());
        let [compiler, cache] = ["compiler", "cache"]
            .map(|name| folder.as_ref().map(|it| format!("{}/{name}", it.path().display())).unwrap_or_default());
        let variables = [&[("VULCL_COMPILER", compiler.as_str()), ("VULCL_CACHE_DIR", &cache)], variables].concat();
        in_child(&variables, || {
            let workshop = Self(Path::new(&env::var("VULCL_COMPILER").unwrap()).parent().unwrap().into());
            env::set_current_dir(&workshop.0).unwrap();
            workshop.use_real_compiler();
            body(&workshop);
        })
        .assert_success()
    }

    pub fn use_real_compiler(&self) {
        self.use_compiler(&format!("exec '{}'", driver_dir().join("vulcl-compile").display()));
    }

    pub fn use_compiler(&self, commands: &str) {
        let path = self.0.join("compiler");
        fs::write(&path, format!("#!/bin/sh\necho $$ >> '{}'\n{commands}\n", self.0.join("starts").display())).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The ids of the compilers started so far.
    pub fn starts(&self) -> Vec<i32> {
        fs::read_to_string(self.0.join("starts")).unwrap_or_default().lines().map(|id| id.parse().unwrap()).collect()
    }

    /// Whether `work` needed a compiler.
    pub fn compiles(&self, work: impl FnOnce()) -> bool {
        // SAFETY: the platform is live.
        check(unsafe { clUnloadPlatformCompiler(platform().raw()) });
        let before = self.starts().len();
        work();
        self.starts().len() > before
    }
}

/// The harness ends a test that waits for ever.
pub fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
