//! What an install made, so that the next install and the uninstall touch nothing else.
//!
//! Later releases read this file: it has an absolute path on each line, and a folder's ends in a slash.

use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};
use vulcl_client::selection::REGISTRATION;

pub const FILE: &str = "installed";

#[derive(Default)]
pub struct Record {
    pub files: Vec<PathBuf>,
    /// The folders that the install had to create.
    pub folders: BTreeSet<PathBuf>,
}

impl Record {
    pub fn read(home: &Path) -> Result<Option<Self>> {
        let path = home.join(FILE);
        let bytes = match fs::read(&path) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("couldn't read {}", path.display()))?,
        };
        let mut record = Self::default();
        for line in bytes.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"/")) {
            match line.strip_suffix(b"/") {
                Some(folder) => record.folders.extend([OsStr::from_bytes(folder).into()]),
                None => record.files.push(OsStr::from_bytes(line).into()),
            }
        }
        Ok(Some(record))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let files = self.files.iter().map(|file| [file.as_os_str().as_bytes(), b"\n"].concat());
        files
            .chain(self.folders.iter().map(|folder| [folder.as_os_str().as_bytes(), b"/\n"].concat()))
            .flatten()
            .collect()
    }

    /// The file may be recorded under another path, since a prefix may be reached through a link.
    pub fn has(&self, file: &Path) -> bool {
        let place = |file: &Path| Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?));
        let wanted = place(file);
        wanted.is_some() && self.files.iter().any(|ours| ours.file_name() == file.file_name() && place(ours) == wanted)
    }

    /// The registration in a vendors folder, not the one beside the driver.
    pub fn registration(&self) -> Option<PathBuf> {
        let own = Path::new(super::HOME).join(REGISTRATION);
        self.files.iter().find(|file| file.ends_with(REGISTRATION) && !file.ends_with(&own)).cloned()
    }

    pub fn remove_empty_folders(&self) {
        for folder in self.folders.iter().rev() {
            // Others may have put their own files there since.
            let _ = fs::remove_dir(folder);
        }
    }
}
