//! Which clang runs, and which files it and LLVM consist of, so that the cache can tell when they were upgraded.

use bstr::ByteSlice;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};
use vulcl_interface::{FileVersion, Tool};

/// The bitcode that clang writes must be readable by the LLVM that this compiler links.
pub const VERSION: &str = env!("VULCL_BUILD_LLVM");

/// The library that this process has loaded, as it was at the first job.
pub fn llvm() -> Option<Tool> {
    static LLVM: LazyLock<Option<Tool>> = LazyLock::new(|| crate::llvm::library_path().map(library));
    LLVM.clone()
}

/// The clang that is named, or else one of [`VERSION`]. It has no path where there is none.
pub fn clang(named: Option<&OsString>) -> Tool {
    if let Some(named) = named {
        return Tool::new(vec![named.clone()]);
    }
    // A search runs each candidate several times, so try the usual name and the clang that built us first.
    let mut names = vec![format!("clang-{VERSION}").into(), env!("VULCL_BUILD_CLANG").into()];
    let known = Tool::new(names.clone());
    if known.version.is_some() {
        return known;
    }
    let searched = clang_sys::support::Clang::find(None, &[]);
    let searched = searched.filter(|clang| clang.version.map(|it| it.Major) == VERSION.parse().ok());
    names.extend(searched.map(|clang| clang.path.into()));
    Tool::new(names)
}

/// The shared libraries of clang and LLVM that a program loads. A script and a static program have none.
pub fn libraries_of(program: &Path) -> io::Result<Vec<Tool>> {
    static KNOWN: Mutex<Vec<(FileVersion, Vec<PathBuf>)>> = Mutex::new(Vec::new());
    let version = FileVersion::from(&program.metadata()?);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let index = known.iter().position(|(it, _)| *it == version).unwrap_or(known.len());
    if index == known.len() {
        known.push((version, ask_dynamic_linker(program)?));
    }
    Ok(known[index].1.iter().map(|path| library(path)).collect())
}

/// As `ldd` does: with this variable, the dynamic linker lists the libraries and doesn't run the program.
fn ask_dynamic_linker(program: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = Command::new(program).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output()?.stdout;
    let path = |line: &[u8]| {
        let (name, place) = line.split_once_str(" => ")?;
        let is_wanted = ["libclang", "libLLVM"].iter().any(|prefix| name.contains_str(prefix));
        Some(OsStr::from_bytes(place.rsplit_once_str(" (").filter(|_| is_wanted)?.0).into())
    };
    Ok(listing.lines().filter_map(path).collect())
}

/// A library as a tool, which also counts as changed if one of its name appears earlier on `LD_LIBRARY_PATH`.
fn library(path: &Path) -> Tool {
    let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let earlier = std::env::split_paths(&folders).filter_map(|folder| Some(folder.join(path.file_name()?)));
    let earlier = earlier.filter(|it| it.is_absolute() && !it.exists());
    Tool::new(earlier.chain(std::path::absolute(path)).map(Into::into).collect())
}
