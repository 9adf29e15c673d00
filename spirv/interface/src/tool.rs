//! The files of clang and LLVM that a result came from, and whether they are still the ones that a build would use.
//!
//! They are too large to hash for each cached build, so a file is known by what `stat` says of it.

use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// A program, a library or a header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    /// It is the first of these that exists. A name without a slash is a program's, and is sought along `PATH`.
    names: Vec<OsString>,
    /// `None` where none exists.
    pub version: Option<FileVersion>,
}

/// Packages set their files' modification times, and an upgrade may keep a size. But nothing can set the time of the
/// last change of status, and a link that is turned elsewhere leads to another inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    inode: u64,
    bytes: u64,
    /// In nanoseconds since 1970.
    pub changed: i128,
}

impl From<&Metadata> for FileVersion {
    fn from(file: &Metadata) -> Self {
        let changed = i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec());
        Self { inode: file.ino(), bytes: file.size(), changed }
    }
}

impl Tool {
    pub fn new(names: Vec<OsString>) -> Self {
        Self { version: find(&names).map(|(_, version)| version), names }
    }

    /// Where it is now.
    pub fn path(&self) -> Option<PathBuf> {
        find(&self.names).map(|(path, _)| path)
    }

    pub fn is_unchanged(&self) -> bool {
        find(&self.names).map(|(_, version)| version) == self.version
    }
}

fn find(names: &[OsString]) -> Option<(PathBuf, FileVersion)> {
    let file = |path: PathBuf, permissions: u32| {
        let file = path.metadata().ok().filter(|file| file.is_file() && file.mode() & permissions != 0)?;
        Some((path, FileVersion::from(&file)))
    };
    let program =
        |name: &OsStr| std::env::split_paths(&std::env::var_os("PATH")?).find_map(|it| file(it.join(name), 0o111));
    names.iter().find_map(|name| if name.as_bytes().contains(&b'/') { file(name.into(), 0o777) } else { program(name) })
}
