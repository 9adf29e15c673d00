//! A job for the compiler, and its outcome.

use crate::{Assumptions, Executable, Log, Target, Tool, il};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub job: Job,
    /// As the application gave them; see [`crate::options`].
    pub options: OsString,
    pub target: Target,
    /// Relative include paths start here, and it is searched for includes itself.
    pub working_directory: OsString,
    /// The clang to run, in place of the one that the compiler finds.
    pub clang: Option<OsString>,
    /// The job fails where it needs more bytes than this.
    pub memory_limit: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    /// `clBuildProgram`: gives an object and an executable.
    Build { source: File },
    /// `clCompileProgram`: gives an object.
    Compile { source: File, headers: Vec<File> },
    /// `clBuildProgram` on SPIR-V.
    BuildIl(il::Program),
    /// `clCompileProgram` on SPIR-V.
    CompileIl(il::Program),
    /// `clLinkProgram`: gives one merged object and, without `-create-library`, an executable. Linking a single
    /// object rebuilds a stored binary for another release or device.
    Link { objects: Vec<Object> },
    /// One variant of one kernel of an executable's object. It gives an executable of that alone, and an empty object.
    /// `left_out` has the names from [`Executable::left_out`].
    Variant { object: Object, left_out: Vec<String>, kernel: String, assumptions: Assumptions },
    /// Another job, with [`Reply::ir`] for the passes of these names. `vulcl-compile --list-passes` lists them.
    PrintIr { job: Box<Job>, after: Vec<String> },
}

/// Source text as the application gave it, in any encoding that clang reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// What diagnostics call a source, and what `#include` calls a header.
    pub name: OsString,
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
}

impl File {
    /// Each part may have been a file of its own, with a byte-order mark that is legal only at the start.
    pub fn joining(name: impl Into<OsString>, parts: &[Vec<u8>]) -> Self {
        let parts: Vec<_> = parts.iter().map(|part| part.strip_prefix("\u{feff}".as_bytes()).unwrap_or(part)).collect();
        Self { name: name.into(), text: parts.concat() }
    }
}

/// A program before built-ins are linked in: LLVM bitcode for `spir64` or `spir`, which later releases can read. It
/// depends on nothing but the width of its addresses and the extensions that it uses, and records the options that
/// affect the rest of its build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object(#[serde(with = "serde_bytes")] pub Vec<u8>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Diagnostics, for the build log. There may be warnings after a success.
    pub log: Log,
    pub outcome: Result<Output, Failure>,
    /// The LLVM that the compiler has loaded, and the files of the clang that made the output.
    pub tools: Vec<Tool>,
    /// The text that [`Job::PrintIr`] asks for, as far as the job got.
    pub ir: String,
}

impl Reply {
    pub fn failed(failure: Failure, log: impl Into<Log>) -> Self {
        Self { log: log.into(), outcome: Err(failure), tools: Vec::new(), ir: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub object: Object,
    pub executable: Option<Executable>,
    /// What the result depends on beyond the request and the tools.
    pub dependencies: Vec<Dependency>,
    /// False where the same request and files may give another result, as with `__TIME__`.
    pub repeatable: bool,
    /// What the job's time went to, in order.
    pub phases: Vec<(String, std::time::Duration)>,
}

/// A file that was included, or one that would have been included in its place had it existed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    pub path: OsString,
    /// The BLAKE3 hash of its bytes, or `None` where it couldn't be read.
    pub hash: Option<[u8; 32]>,
}

/// The log says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Failure {
    InvalidOptions,
    /// An [`Object`] isn't bitcode that this compiler reads.
    InvalidObject,
    /// There is no clang to run.
    NoClang,
    /// The program is wrong, or the compiler couldn't translate it.
    Program,
    /// The system had no process, thread, descriptor or memory to spare. The same job may succeed later.
    Shortage,
}

impl Failure {
    /// The failure of a job in which a system call failed.
    pub fn of(why: &std::io::Error) -> Self {
        match why.raw_os_error() {
            Some(libc::EAGAIN | libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::ENOMEM | libc::ENOSPC) => {
                Self::Shortage
            }
            _ => Self::Program,
        }
    }

    /// The failure of a job whose process died with this output. The dynamic linker reports a shortage only as text,
    /// and prints an error's number where it has no message for it.
    pub fn of_crash(output: &[u8]) -> Self {
        let signs = ["failed to map segment", "cannot map", "annot allocate", "Error 23", "Error 24", "Too many open"];
        let reason = output.split_once_str("error while loading shared libraries").map(|(_, reason)| reason);
        let is_shortage = reason.is_some_and(|reason| signs.iter().any(|sign| reason.contains_str(sign)));
        if is_shortage { Self::Shortage } else { Self::Program }
    }
}
