//! Changes to many files that happen together or not at all.
//!
//! New files are written beside their places and renamed into them, so a running program keeps the driver that it
//! loaded. Old files are only renamed aside until all is done. Dropping a transaction undoes it.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Default)]
pub struct Transaction {
    made_folders: Vec<PathBuf>,
    /// Each file that changes, with its replacement unless it is to be removed.
    changes: Vec<(PathBuf, Option<PathBuf>)>,
    /// The renames so far: from, and to.
    renamed: Vec<(PathBuf, PathBuf)>,
}

impl Transaction {
    pub fn make_folder_for(&mut self, file: &Path) -> Result<()> {
        let folders: Vec<_> = file.ancestors().skip(1).collect();
        for folder in folders.into_iter().rev().filter(|folder| !folder.is_dir()) {
            fs::create_dir(folder).with_context(|| failure("make", folder))?;
            self.made_folders.push(folder.into());
        }
        Ok(())
    }

    pub fn made_folders(&self) -> &[PathBuf] {
        &self.made_folders
    }

    /// `write` makes the file's replacement, at the path that it is given.
    pub fn put(&mut self, file: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let new = beside(file, "new");
        // An install that was killed may have left a file of this name.
        let _ = fs::remove_file(&new);
        self.changes.push((file.into(), Some(new.clone())));
        write(&new).with_context(|| failure("write", file))
    }

    pub fn remove(&mut self, file: &Path) {
        self.changes.push((file.into(), None));
    }

    pub fn commit(mut self) -> Result<()> {
        for (file, new) in &self.changes {
            let aside =
                file.symlink_metadata().is_ok_and(|it| !it.is_dir()).then(|| (file.clone(), beside(file, "old")));
            for (from, to) in aside.into_iter().chain(new.clone().map(|new| (new, file.clone()))) {
                fs::rename(&from, &to).with_context(|| failure("change", file))?;
                self.renamed.push((from, to));
            }
        }
        self.renamed.clear();
        self.made_folders.clear();
        for (file, _) in self.changes.drain(..) {
            let _ = fs::remove_file(beside(&file, "old"));
        }
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        for (from, to) in self.renamed.iter().rev() {
            let _ = fs::rename(to, from);
        }
        for new in self.changes.iter().filter_map(|(_, new)| new.as_ref()) {
            let _ = fs::remove_file(new);
        }
        for folder in self.made_folders.iter().rev() {
            let _ = fs::remove_dir(folder);
        }
    }
}

fn beside(file: &Path, age: &str) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(file.file_name().unwrap_or_default());
    name.push(format!(".vulcl-{age}"));
    file.with_file_name(name)
}

fn failure(verb: &str, path: &Path) -> String {
    format!("nothing was changed: couldn't {verb} {}", path.display())
}
