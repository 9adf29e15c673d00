//! A job for the compiler, and its outcome.

use crate::{Executable, Target, il};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub job: Job,
    /// As the application gave them; see [`crate::options`].
    pub options: String,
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
}

/// Source text as the application gave it, in any encoding that clang reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// What diagnostics call a source, and what `#include` calls a header.
    pub name: String,
    #[serde(with = "serde_bytes")]
    pub text: Vec<u8>,
}

/// A program before built-ins are linked in: LLVM bitcode for `spir64` or `spir`, which later releases can read. It
/// depends on nothing but the width of its addresses and the extensions that it uses, and records the options that
/// affect the rest of its build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object(#[serde(with = "serde_bytes")] pub Vec<u8>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Diagnostics, for the build log. There may be warnings after a success.
    pub log: String,
    pub outcome: Result<Output, Failure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub object: Object,
    pub executable: Option<Executable>,
    /// What the result depends on beyond the request.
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
}
