//! The compiler's client: finds `vulcl-compile`, and gets a job's result from the cache or from a process.
//!
//! Whatever becomes of the process, the caller gets a [`Reply`] whose log says so.

mod pool;

pub use pool::end_idle;

use super::cache::{self, Key};
use crate::settings;
use crate::sys::{self, clock};
use bstr::ByteSlice;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};
use vulcl_interface::{Dependency, Failure, FileVersion, Job, Reply, Request, Target, Tool};

const EXECUTABLE: &str = "vulcl-compile";
const DEFAULT_MEMORY_MB: u64 = 8192;

static PATH: LazyLock<PathBuf> = LazyLock::new(|| match &settings::get().compiler {
    Some(path) => std::path::absolute(path).unwrap_or_else(|_| path.clone()),
    None => sys::file::own_file().with_file_name(EXECUTABLE),
});

/// The compiler's executable as it is on disk now.
struct Installation {
    path: &'static Path,
    /// Changes with the driver's release and with each build of the compiler, and is the same for all its copies.
    identity: blake3::Hash,
    version: FileVersion,
}

impl Installation {
    fn find() -> Result<Self, String> {
        let file = PATH.metadata().map_err(|why| {
            format!("error: no compiler at {:?}: {why}; put {EXECUTABLE} there or set VULCL_COMPILER\n", *PATH)
        })?;
        let identity = cache::key(&(env!("CARGO_PKG_VERSION"), file.len(), file.modified().ok()));
        Ok(Self { path: &PATH, identity, version: FileVersion::from(&file) })
    }
}

/// Fixes where the compiler is, before the host can change the directory that a relative path starts from.
pub fn locate() -> &'static Path {
    &PATH
}

/// Equal stamps mean that one object gives the same executable.
pub fn stamp(target: &Target) -> blake3::Hash {
    stamp_of(Installation::find().as_ref().ok(), target)
}

fn stamp_of(compiler: Option<&Installation>, target: &Target) -> blake3::Hash {
    cache::key(&(compiler.map(|compiler| compiler.identity.as_bytes()), target))
}

/// Gives the reply with its [`stamp`].
pub fn run(job: Job, options: &OsStr, target: &Target) -> (Reply, blake3::Hash) {
    let span = tracing::info_span!(target: "vulcl::build", "compile", cached = tracing::field::Empty).entered();
    let compiler = match Installation::find() {
        Ok(compiler) => compiler,
        Err(log) => return (Reply::failed(Failure::Program, log), stamp_of(None, target)),
    };
    let settings = settings::get();
    let request = Request {
        job,
        options: options.into(),
        target: target.clone(),
        working_directory: std::env::current_dir().unwrap_or_else(|_| "/".into()).into(),
        clang: settings.clang.as_deref().map(anchored),
        memory_limit: settings.build_memory_mb.unwrap_or(DEFAULT_MEMORY_MB).saturating_mul(1 << 20),
    };
    let keys = Keys::new(&compiler, &request);
    let cached = keys.load();
    span.record("cached", cached.is_some());
    let reply = cached.unwrap_or_else(|| {
        let reply = pool::ask(&compiler, &request, settings.build_time_limit());
        trace_phases(&reply);
        keys.store(&reply);
        reply
    });
    if reply.outcome == Err(Failure::NoClang) {
        // Many programs never show a build log, and no build can work until this is put right.
        static TOLD: Once = Once::new();
        TOLD.call_once(|| sys::tell_user(reply.log.to_str_lossy().trim_end()));
    }
    (reply, stamp_of(Some(&compiler), target))
}

/// Makes a program's path absolute. A bare name stays one, to be sought along `PATH`.
fn anchored(program: &Path) -> OsString {
    let is_path = program.as_os_str().as_encoded_bytes().contains(&b'/');
    std::path::absolute(program).ok().filter(|_| is_path).unwrap_or_else(|| program.into()).into()
}

/// The compiler's clock isn't sent, so its phases are taken to have ended just now.
fn trace_phases(reply: &Reply) {
    let mut ended = clock::now();
    for (phase, time) in reply.outcome.iter().flat_map(|output| output.phases.iter().rev()) {
        let started = ended - time.as_nanos() as u64;
        tracing::debug!(target: "vulcl::build", phase, started, ended);
        ended = started;
    }
}

/// Where a request's reply is cached. One that read no file holds in any directory.
struct Keys {
    anywhere: Key,
    here: Key,
}

impl Keys {
    fn new(compiler: &Installation, request: &Request) -> Self {
        let Request { job, options, target, working_directory, clang, memory_limit: _ } = request;
        // The library path chooses the LLVM that the compiler and clang load.
        let tools = (compiler.identity.as_bytes(), compiler.version, clang, std::env::var_os("LD_LIBRARY_PATH"));
        let anywhere = cache::key(&("program", tools, job, options, target));
        Self { anywhere, here: cache::key(&(anywhere.as_bytes(), working_directory)) }
    }

    fn load(&self) -> Option<Reply> {
        [&self.anywhere, &self.here].into_iter().find_map(|key| {
            let reply: Reply = postcard::from_bytes(&cache::load(key)?).ok()?;
            let files = &reply.outcome.as_ref().ok()?.dependencies;
            (reply.tools.iter().all(Tool::is_unchanged) && files.iter().all(is_unchanged)).then_some(reply)
        })
    }

    fn store(&self, reply: &Reply) {
        if let Ok(output) = &reply.outcome
            && output.repeatable
            && let Ok(bytes) = postcard::to_stdvec(reply)
        {
            cache::store(if output.dependencies.is_empty() { &self.anywhere } else { &self.here }, &bytes);
        }
    }
}

fn is_unchanged(dependency: &Dependency) -> bool {
    match std::fs::read(&dependency.path) {
        Ok(bytes) => dependency.hash == Some(*blake3::hash(&bytes).as_bytes()),
        Err(why) => dependency.hash.is_none() && Failure::of(&why) != Failure::Shortage,
    }
}
