//! `vulcl install` and `vulcl uninstall`: copy the tree that `tools/package` laid out to a prefix, and take it away.
//!
//! Neither touches a file that an install didn't make, and each happens whole or not at all.

mod record;
mod transaction;

use crate::LIBRARY;
use anyhow::{Context, Result, ensure};
use record::Record;
use std::collections::BTreeSet;
use std::os::unix::{ffi::OsStrExt, fs::symlink};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, ExitCode};
use std::{env, fs, io};
use transaction::Transaction;
use vulcl_client::selection::{REGISTRATION, registered_library};

/// The folder of the driver, the compiler and this command, in a tree or under a prefix.
const HOME: &str = "lib/vulcl";
/// In that folder: the files to copy, one a line, from the tree's root.
const CONTENTS: &str = "contents";

/// Install this unpacked tarball under a prefix, or upgrade the vulcl there
#[derive(clap::Args)]
#[command(after_help = INSTALL_HELP)]
pub struct Install {
    /// Where bin, lib and share go [default: ~/.local]
    #[arg(long, value_name = "FOLDER")]
    prefix: Option<PathBuf>,
    /// Where to register the driver [default: as before, or PREFIX/etc/OpenCL/vendors]
    #[arg(long, value_name = "FOLDER")]
    vendors: Option<PathBuf>,
}

const INSTALL_HELP: &str = "\
Programs find a driver by themselves only in /etc/OpenCL/vendors. Otherwise, start them with `vulcl run`.

Examples:
  bin/vulcl install --prefix ~/.local
  sudo bin/vulcl install --prefix /usr/local --vendors /etc/OpenCL/vendors";

/// Remove all that `vulcl install` made
#[derive(clap::Args)]
#[command(after_help = UNINSTALL_HELP)]
pub struct Uninstall {}

const UNINSTALL_HELP: &str = "\
It removes the installation that it is run from. Each user's cache stays, and can be deleted at any time.

Example:
  ~/.local/bin/vulcl uninstall";

impl Install {
    pub fn run(self) -> Result<ExitCode> {
        let own_home = own_home()?;
        let contents = fs::read_to_string(own_home.join(CONTENTS))
            .context("this vulcl isn't from a tarball; in a checkout, run tools/install")?;
        let tree = own_home.ancestors().nth(2).context("the tarball's folders have been rearranged")?;
        check_compiler(&own_home)?;

        let prefix = self.prefix.or_else(|| Some(env::home_dir()?.join(".local"))).context("give a --prefix")?;
        let prefix = absolute(prefix)?;
        let home = prefix.join(HOME);
        let old = Record::read(&home)?.unwrap_or_default();
        let own_registration = home.join(REGISTRATION);
        let registration = match self.vendors {
            Some(folder) => absolute(folder)?.join(REGISTRATION),
            None => old.registration().unwrap_or_else(|| prefix.join("etc/OpenCL/vendors").join(REGISTRATION)),
        };
        // Loaders read a registration as a line, and split their variables at colons.
        let is_plain = |path: &Path| !path.as_os_str().as_bytes().iter().any(|byte| b":\n".contains(byte));
        ensure!(is_plain(&prefix) && is_plain(&registration), "loaders can't take a path with a colon or a line break");

        let copies: Vec<_> = contents.lines().map(|file| (tree.join(file), prefix.join(file))).collect();
        let registrations = BTreeSet::from([own_registration, registration.clone()]);
        let library = home.join(LIBRARY);
        let mut files: Vec<_> = copies.iter().map(|(_, to)| to).chain(&registrations).cloned().collect();
        for file in files.iter().filter(|file| file.symlink_metadata().is_ok()) {
            let is_ours = if registrations.contains(file) { may_replace(file, &library) } else { old.has(file) };
            ensure!(is_ours, "{} is in the way, and isn't this installation's; nothing was changed", file.display());
        }

        let mut change = Transaction::default();
        files.iter().try_for_each(|file| change.make_folder_for(file))?;
        files.sort();
        let new = Record { files, folders: old.folders.iter().chain(change.made_folders()).cloned().collect() };
        // The record goes first, so that an install which is killed can be run again.
        change.put(&home.join(record::FILE), |to| fs::write(to, new.to_bytes()))?;
        copies.iter().try_for_each(|(from, to)| change.put(to, |to| copy(from, to, &prefix)))?;
        // A registration that is already right is left alone, since it may belong to root.
        for file in registrations.iter().filter(|file| registered_library(file).as_ref() != Some(&library)) {
            change.put(file, |to| fs::write(to, [library.as_os_str().as_bytes(), b"\n"].concat()))?;
        }
        removable(&old, &library).filter(|file| !new.has(file)).for_each(|file| change.remove(file));
        change.commit()?;
        old.remove_empty_folders();

        let (version, command) = (env!("CARGO_PKG_VERSION"), prefix.join("bin/vulcl"));
        let (prefix, registration, command) = (prefix.display(), registration.display(), command.display());
        crate::print(&format!(
            "Installed vulcl {version} under {prefix}, registered in {registration}.\nCheck it with: {command} doctor\n"
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        let home = own_home()?;
        // A copy of an installation has a record too, but of the original's files.
        let record = Record::read(&home)?.filter(|record| record.has(&home.join(LIBRARY))).with_context(|| {
            format!(
                "`vulcl install` didn't put vulcl in {}; remove a package with `apt remove vulcl`, and an unpacked \
                 tarball by deleting it",
                home.display()
            )
        })?;
        let mut change = Transaction::default();
        removable(&record, &home.join(LIBRARY)).for_each(|file| change.remove(file));
        change.remove(&home.join(record::FILE));
        change.commit()?;
        record.remove_empty_folders();

        let cache = vulcl::cache_folder().filter(|folder| folder.exists());
        let cache = cache.map(|folder| format!("Your cache, {}, stays. It is safe to delete.\n", folder.display()));
        crate::print(&format!("Removed vulcl.\n{}", cache.unwrap_or_default()))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn own_home() -> io::Result<PathBuf> {
    let mut path = env::current_exe()?;
    path.pop();
    Ok(path)
}

/// A tarball for another LLVM mustn't take the place of a vulcl that works.
fn check_compiler(home: &Path) -> Result<()> {
    let output =
        Command::new(home.join("vulcl-compile")).arg("--version").output().context("no compiler to install")?;
    ensure!(
        output.status.success(),
        "the compiler doesn't start on this machine, so nothing was changed; `vulcl doctor` says more\n{}",
        String::from_utf8_lossy(&output.stderr).trim_end()
    );
    Ok(())
}

/// Installations share the system's vendors folder, so a registration is the property of the driver that it names.
fn may_replace(registration: &Path, library: &Path) -> bool {
    registered_library(registration).is_some_and(|named| {
        named.is_absolute() && named.canonicalize().ok().is_none_or(|it| Some(it) == library.canonicalize().ok())
    })
}

fn removable<'a>(record: &'a Record, library: &Path) -> impl Iterator<Item = &'a PathBuf> {
    record.files.iter().filter(|file| !file.ends_with(REGISTRATION) || may_replace(file, library))
}

fn copy(from: &Path, to: &Path, prefix: &Path) -> io::Result<()> {
    let Ok(target) = from.read_link() else { return fs::copy(from, to).map(drop) };
    match target.strip_prefix("..") {
        // From a `bin` that is itself a link, `..` leads elsewhere.
        Ok(inside) if to.parent().is_some_and(Path::is_symlink) => symlink(prefix.join(inside), to),
        _ => symlink(target, to),
    }
}
