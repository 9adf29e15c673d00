//! Runs clang on one source, to get unoptimised bitcode.
//!
//! The source goes in on a pipe and no text passes through a shell. Only embedded headers touch the disk. Options,
//! paths and diagnostics are bytes throughout.

mod arguments;
mod dependencies;
pub mod dialect;
mod headers;
pub mod toolchain;

use arguments::Pointers;
use bstr::ByteSlice;
use headers::EmbeddedHeaders;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use toolchain::VERSION;
use vulcl_interface::options::Options;
use vulcl_interface::{Dependency, Failure, Log, Request, Tool};

/// What clang calls a source that it reads from a pipe.
const PIPED_NAME: &str = "<stdin>";

/// How the names of Intel's sub-group functions start. Few programs need their declarations, which take time to read.
const INTEL_SUBGROUPS: &str = "intel_sub_group_";

/// An option can't do this, since clang's own header declares the features only where the version is exactly 3.0.
const OPENCL_C_3_1: &[u8] = b"#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 310\n";

/// Where clang finds the files that it inherits.
const OWN_FILES: &str = "/proc/self/fd/";

/// They would change what clang compiles, unknown to the application and to the cache.
const IGNORED_VARIABLES: &[&str] = &["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"];

pub struct Source<'a> {
    pub request: &'a Request,
    pub options: &'a Options,
    pub file: &'a vulcl_interface::File,
    pub headers: &'a [vulcl_interface::File],
}

pub struct Translation {
    pub bitcode: Vec<u8>,
    pub dependencies: Vec<Dependency>,
    pub tools: Vec<Tool>,
    pub repeatable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineTables {
    With,
    Without,
}

impl Source<'_> {
    /// Appends clang's diagnostics to the log.
    pub fn translate(&self, line_tables: LineTables, log: &mut Log) -> Result<Translation, Failure> {
        if self.options.assumes_generic_pointers() && self.request.target.language.is_none() {
            *log += "error: this language needs the generic address space, which the device lacks\n";
            return Err(Failure::InvalidOptions);
        }
        if self.options.is_opencl_c_3_1() && !self.request.target.has_opencl_3_1() {
            *log += "error: OpenCL C 3.1 needs sub-groups, which the device lacks\n";
            return Err(Failure::InvalidOptions);
        }
        let tool = toolchain::clang(self.request.clang.as_ref());
        let Some(program) = tool.path() else {
            let named = self.request.clang.as_ref().map(|path| format!(" at {path:?}")).unwrap_or_default();
            *log += format!(
                "error: there is no clang {VERSION}{named}. Install it (on Debian: apt install clang-{VERSION}), or \
                 name it in VULCL_CLANG.\n"
            );
            return Err(Failure::NoClang);
        };
        let attempts = Clang::new(self, tool, &program, line_tables).and_then(Clang::translate);
        let (diagnostics, outcome) = attempts
            .unwrap_or_else(|why| (format!("error: couldn't run clang: {why}\n").into(), Err(Failure::of(&why))));
        *log += diagnostics;
        outcome
    }
}

/// The diagnostics of one run, and what it made.
type Attempt = (Log, Result<Translation, Failure>);

/// What all the runs of clang on one source share.
struct Clang<'a> {
    source: &'a Source<'a>,
    tool: Tool,
    program: PathBuf,
    line_tables: LineTables,
    headers: Option<EmbeddedHeaders>,
    /// Our own headers, which clang reads between its own and the source.
    preludes: Vec<File>,
}

impl<'a> Clang<'a> {
    fn new(source: &'a Source, tool: Tool, program: &Path, line_tables: LineTables) -> io::Result<Self> {
        let write = || EmbeddedHeaders::write(source.headers, source.request.working_directory.as_ref());
        let headers = (!source.headers.is_empty()).then(write).transpose()?;
        Ok(Self { source, tool, program: std::path::absolute(program)?, line_tables, headers, preludes: Vec::new() })
    }

    fn add_prelude(&mut self, text: &[u8]) -> io::Result<()> {
        let mut file = dependencies::memory_file()?;
        file.write_all(text)?;
        self.preludes.push(file);
        Ok(())
    }

    fn translate(mut self) -> io::Result<Attempt> {
        if self.source.options.is_opencl_c_3_1() {
            self.add_prelude(OPENCL_C_3_1)?;
        }
        let has_subgroups = self.source.request.target.subgroups().is_some();
        let mut first = None;
        if !has_subgroups || !self.source.file.text.contains_str(INTEL_SUBGROUPS) {
            // The name may be in a header, or be made by a macro.
            let attempt = self.compile(Pointers::AsOnTheDevice)?;
            first =
                (!has_subgroups || attempt.1.is_ok() || !attempt.0.contains_str(INTEL_SUBGROUPS)).then_some(attempt);
        }
        if first.is_none() {
            self.add_prelude(include_bytes!("intel_subgroups.h"))?;
        }
        let first = first.map_or_else(|| self.compile(Pointers::AsOnTheDevice), Ok)?;
        match self.with_private_pointers(first)? {
            (log, Err(Failure::Program)) => {
                Ok(dialect::translate(&self, &log)?.unwrap_or((log, Err(Failure::Program))))
            }
            attempt => Ok(attempt),
        }
    }

    /// Much OpenCL C 3.0 was written for devices on which a pointer that names no space is private, and is wrong where
    /// it is generic. A second attempt relaxes that rule alone, and counts only if it compiled the very same tokens.
    fn with_private_pointers(&self, first: Attempt) -> io::Result<Attempt> {
        let Source { options, request, .. } = self.source;
        let has_choice = options.standard.is_some_and(|it| it.starts_with("CL3")) && request.target.language.is_some();
        let has_errors = matches!(&first, (log, Err(Failure::Program)) if log.contains_str(" generated."));
        if !has_choice || !has_errors {
            return Ok(first);
        }
        match self.compile(Pointers::Private)? {
            (warnings, Ok(translation)) if self.tokens_ignore_pointers()? => {
                let mut log = Log::from("note: the source compiles only if a pointer that names no space is private\n");
                log += warnings;
                Ok((log, Ok(translation)))
            }
            shortage @ (_, Err(Failure::Shortage)) => Ok(shortage),
            _ => Ok(first),
        }
    }

    /// The macros are the same in both attempts, but `__has_builtin` and its kin can tell them apart.
    fn tokens_ignore_pointers(&self) -> io::Result<bool> {
        let tokens = |pointers| {
            // The variable makes `__TIME__` the same in both runs.
            let mut command = self.command(self.source.options, pointers);
            let clang =
                self.start(command.args(["-E", "-P", "-w"]).env("SOURCE_DATE_EPOCH", "0"), &self.source.file.text)?;
            clang.wait_with_output().map(|output| output.status.success().then_some(output.stdout))
        };
        let asked_for = tokens(Pointers::AsOnTheDevice)?;
        Ok(asked_for.is_some() && asked_for == tokens(Pointers::Private)?)
    }

    fn compile(&self, pointers: Pointers) -> io::Result<Attempt> {
        self.record(&mut self.command(self.source.options, pointers))
    }

    /// Runs clang on the source, and notes the files that it reads. Its output stands where the bitcode does.
    fn record(&self, command: &mut Command) -> io::Result<Attempt> {
        let recorder = dependencies::Recorder::new()?;
        recorder.attach(command);
        let clang = self.start(command, &self.source.file.text)?;
        // This runs while clang is at work, so it adds no time.
        let libraries = toolchain::libraries_of(&self.program);
        let output = clang.wait_with_output()?;
        let mut log = self.diagnostics(&output);
        if !output.status.success() {
            let failure = self.explain(&output, &mut log);
            return Ok((log, Err(failure)));
        }
        Ok((log, Ok(recorder.finish(self.source, &self.tool, libraries?, output.stdout)?)))
    }

    fn command(&self, options: &Options, pointers: Pointers) -> Command {
        let Source { request, file, .. } = self.source;
        let mut command = Command::new(&self.program);
        command.args(self.headers.iter().flat_map(|headers| &headers.arguments));
        command.args(arguments::for_clang(options, &request.target, self.line_tables, pointers));
        for header in &self.preludes {
            command.args(["-include", &format!("{OWN_FILES}{}", header.as_raw_fd())]);
        }
        if self.line_tables == LineTables::With {
            // Line tables call files what diagnostics do.
            let embedded = self.headers.iter().map(|headers| (headers.directory.as_os_str(), OsStr::new("")));
            for (path, name) in embedded.chain([(PIPED_NAME.as_ref(), file.name.as_ref())]) {
                command.arg(arguments::joined("-fdebug-prefix-map=", &[path, name].join("=".as_ref())));
            }
        }
        // The application's directory may be gone, and then holds nothing to include.
        let directory = Path::new(&request.working_directory);
        command.current_dir(if directory.is_dir() { directory } else { Path::new("/") });
        for variable in IGNORED_VARIABLES {
            command.env_remove(variable);
        }
        command
    }

    /// Starts clang, and gives it a text.
    fn start(&self, command: &mut Command, text: &[u8]) -> io::Result<Child> {
        let mut clang = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        limit_memory(&clang, self.source.request.memory_limit);
        // clang reads all its input before it writes much. If it dies first, its status says more than the pipe does.
        let _ = clang.stdin.take().expect("the input is piped").write_all(text);
        Ok(clang)
    }

    /// What clang said, with the source and the embedded headers under their own names.
    fn diagnostics(&self, output: &Output) -> Log {
        let text = output.stderr.replace(PIPED_NAME, self.source.file.name.as_bytes());
        match &self.headers {
            Some(headers) => text.replace(headers.directory.as_os_str().as_bytes(), "").into(),
            None => text.into(),
        }
    }

    /// Adds to the log of a failed run what the diagnostics leave unsaid.
    fn explain(&self, output: &Output, log: &mut Log) -> Failure {
        if ["LLVM ERROR: out of memory", "std::bad_alloc"].iter().any(|sign| log.contains_str(sign)) {
            *log += crate::error::out_of_memory(self.source.request.memory_limit);
        } else if output.status.code() != Some(1) {
            let how = if output.status.signal().is_some() { "was killed" } else { "crashed" };
            *log += format!("error: clang {how} ({})\n", output.status);
            return Failure::of_crash(&output.stderr);
        }
        Failure::Program
    }
}

fn limit_memory(child: &Child, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the limit is a live value, and the old one isn't asked for. A failure means a lower limit already holds.
    unsafe { libc::prlimit(child.id() as libc::pid_t, libc::RLIMIT_DATA, &limit, std::ptr::null_mut()) };
}
