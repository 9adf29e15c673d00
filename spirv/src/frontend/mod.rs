//! Runs clang on one source, to get unoptimised bitcode.
//!
//! The source goes in on a pipe and no text passes through a shell. Only embedded headers touch the disk.

mod arguments;
mod dependencies;

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use vulcl_interface::options::Options;
use vulcl_interface::{Dependency, Failure, File, Request, Target};

/// The bitcode that clang writes must be readable by the LLVM that this compiler links.
const CLANG_VERSION: &str = env!("VULCL_BUILD_LLVM");

/// What clang calls a source that it reads from a pipe.
const PIPED_NAME: &str = "<stdin>";

pub struct Source<'a> {
    pub request: &'a Request,
    pub options: &'a Options,
    pub file: &'a File,
    pub headers: &'a [File],
}

pub struct Translation {
    pub bitcode: Vec<u8>,
    pub dependencies: Vec<Dependency>,
    pub repeatable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineTables {
    With,
    Without,
}

impl Source<'_> {
    /// Appends clang's diagnostics to the log.
    pub fn translate(&self, line_tables: LineTables, log: &mut String) -> Result<Translation, Failure> {
        let target = &self.request.target;
        if self.options.assumes_generic_pointers() && target.language.is_none() {
            *log += "error: this language needs the generic address space, which the device lacks\n";
            return Err(Failure::InvalidOptions);
        }
        let mut diagnostics = String::new();
        let mut outcome = self.translate_for(target, line_tables, &mut diagnostics);
        // The features change what some source means: above all, a pointer that names no space is no longer private.
        let may_predate_features = self.options.standard == Some("CL3.0") && target.language.is_some();
        if may_predate_features
            && diagnostics.contains(" generated.")
            && !diagnostics.contains("#error")
            && outcome.is_err()
        {
            let mut note = String::from("note: the source compiles only without OpenCL C's optional features\n");
            if let Ok(translation) =
                self.translate_for(&Target { language: None, ..target.clone() }, line_tables, &mut note)
            {
                (outcome, diagnostics) = (Ok(translation), note);
            }
        }
        *log += &diagnostics;
        outcome
    }

    fn translate_for(
        &self,
        target: &Target,
        line_tables: LineTables,
        log: &mut String,
    ) -> Result<Translation, Failure> {
        self.run(target, line_tables, log).unwrap_or_else(|why| {
            *log += &format!("error: couldn't run clang: {why}\n");
            Err(Failure::Program)
        })
    }

    /// Gives this source its own name in a message.
    fn rename(&self, message: &str) -> String {
        message.replace(PIPED_NAME, &self.file.name)
    }

    fn run(
        &self,
        target: &Target,
        line_tables: LineTables,
        log: &mut String,
    ) -> io::Result<Result<Translation, Failure>> {
        let headers = (!self.headers.is_empty()).then(|| EmbeddedHeaders::write(self.headers)).transpose()?;
        let includes = dependencies::Recorder::new()?;
        let mut arguments = headers.as_ref().map_or_else(Vec::new, |headers| headers.arguments.clone());
        arguments.extend(arguments::for_clang(self.options, target, line_tables));
        arguments.extend(includes.arguments());
        if line_tables == LineTables::With {
            // Line tables call files what diagnostics do.
            arguments.push(format!("-fdebug-prefix-map={PIPED_NAME}={}", self.file.name).into());
            arguments
                .extend(headers.iter().map(|it| format!("-fdebug-prefix-map={}/=", it.directory.display()).into()));
        }

        let mut clang = match self.start_clang(&arguments) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => {
                let named = self.request.clang.as_ref().map(|path| format!(" at {path:?}")).unwrap_or_default();
                *log += &format!(
                    "error: there is no clang {CLANG_VERSION}{named}. Install it (on Debian: apt install \
                     clang-{CLANG_VERSION}), or name it in VULCL_CLANG.\n"
                );
                return Ok(Err(Failure::NoClang));
            }
            started => started?,
        };
        limit_memory(&clang, self.request.memory_limit);
        // clang reads all its input before it writes much. If it dies first, its status says more than the pipe does.
        let _ = clang.stdin.take().expect("the input is piped").write_all(&self.file.text);
        let output = clang.wait_with_output()?;

        let mut diagnostics = self.rename(&String::from_utf8_lossy(&output.stderr));
        if let Some(headers) = &headers {
            diagnostics = diagnostics.replace(&format!("{}/", headers.directory.display()), "");
        }
        *log += &diagnostics;
        if !output.status.success() {
            if ["LLVM ERROR: out of memory", "std::bad_alloc"].iter().any(|sign| diagnostics.contains(sign)) {
                *log += &crate::out_of_memory(self.request.memory_limit);
            } else if output.status.code() != Some(1) {
                let how = if output.status.signal().is_some() { "was killed" } else { "crashed" };
                *log += &format!("error: clang {how} ({})\n", output.status);
            }
            return Ok(Err(Failure::Program));
        }
        let directory = Path::new(&self.request.working_directory);
        let (dependencies, repeatable) = includes.finish(&self.file.text, self.options, directory)?;
        Ok(Ok(Translation { bitcode: output.stdout, dependencies, repeatable }))
    }

    fn start_clang(&self, arguments: &[OsString]) -> io::Result<Child> {
        let start = |program: &Path| {
            let mut command = Command::new(program);
            // The application's directory may be gone, and then holds nothing to include.
            let directory = Path::new(&self.request.working_directory);
            command.current_dir(if directory.is_dir() { directory } else { Path::new("/") });
            for variable in ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"] {
                command.env_remove(variable);
            }
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
        };
        if let Some(named) = &self.request.clang {
            return start(named.as_ref());
        }
        // A search runs each candidate several times, so try the usual name and the clang that built us first.
        let known = [format!("clang-{CLANG_VERSION}"), env!("VULCL_BUILD_CLANG").into()].map(PathBuf::from);
        let searched = std::iter::once_with(|| clang_sys::support::Clang::find(None, &[])).flatten();
        let searched = searched.filter(|clang| clang.version.map(|it| it.Major) == CLANG_VERSION.parse().ok());
        let mut attempts = known.into_iter().chain(searched.map(|clang| clang.path)).map(|program| start(&program));
        attempts.find(Result::is_ok).unwrap_or_else(|| Err(io::ErrorKind::NotFound.into()))
    }
}

fn limit_memory(child: &Child, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
    // SAFETY: the limit is a live value, and the old one isn't asked for. A failure means a lower limit already holds.
    unsafe { libc::prlimit(child.id() as libc::pid_t, libc::RLIMIT_DATA, &limit, std::ptr::null_mut()) };
}

/// The headers of `clCompileProgram`, written where clang finds them before any other.
struct EmbeddedHeaders {
    _root: tempfile::TempDir,
    directory: PathBuf,
    arguments: Vec<OsString>,
}

impl EmbeddedHeaders {
    fn write(headers: &[File]) -> io::Result<Self> {
        let root = tempfile::Builder::new().prefix("vulcl-").tempdir()?;
        // Deep enough that no name climbs out with `..`.
        let climbs =
            |header: &File| Path::new(&header.name).components().filter(|c| *c == Component::ParentDir).count();
        let directory = root.path().join("h/".repeat(headers.iter().map(climbs).max().unwrap_or(0)) + "h");
        let mut arguments = vec!["-I".into(), directory.clone().into()];
        // Of two headers with one name the first counts, so it is written last.
        for header in headers.iter().rev() {
            let path = directory.join(header.name.trim_start_matches('/'));
            std::fs::create_dir_all(path.parent().unwrap_or(&directory))?;
            std::fs::write(&path, &header.text)?;
            if header.name.starts_with('/') {
                let remap = format!("-Xclang={};{}", header.name, path.display());
                arguments.extend(["-Xclang=-remap-file".into(), remap.into()]);
            }
        }
        Ok(Self { _root: root, directory, arguments })
    }
}
