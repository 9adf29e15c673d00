//! The headers of `clCompileProgram`, written where clang finds them before any other.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Component, Path, PathBuf};
use vulcl_interface::File;

pub struct EmbeddedHeaders {
    _root: tempfile::TempDir,
    /// It ends in a slash.
    pub directory: PathBuf,
    pub arguments: Vec<OsString>,
}

impl EmbeddedHeaders {
    pub fn write(headers: &[File], working_directory: &Path) -> io::Result<Self> {
        let root = tempfile::Builder::new().prefix("vulcl-").tempdir()?;
        // Deep enough that no name climbs out with `..`.
        let climbs =
            |header: &File| Path::new(&header.name).components().filter(|c| *c == Component::ParentDir).count();
        let directory = root.path().join("h/".repeat(headers.iter().map(climbs).max().unwrap_or(0) + 1));
        let mut arguments = vec!["-I".into(), directory.clone().into()];
        // Of two headers with one name the first counts, so it is written last.
        for header in headers.iter().rev() {
            let name = Path::new(&header.name);
            let path = directory.join(name.strip_prefix("/").unwrap_or(name));
            std::fs::create_dir_all(path.parent().unwrap_or(&directory))?;
            std::fs::write(&path, &header.text)?;
            // clang looks for these before it searches any folder of ours.
            let elsewhere = Path::new(".").join(name);
            if name.is_absolute() || working_directory.join(name).is_file() {
                let remap = ["-Xclang=".as_ref(), elsewhere.as_os_str(), OsStr::new(";"), path.as_os_str()];
                arguments.extend(["-Xclang=-remap-file".into(), remap.into_iter().collect()]);
            }
        }
        Ok(Self { _root: root, directory, arguments })
    }
}
