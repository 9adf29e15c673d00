//! `vulcl install` and `vulcl uninstall`, on a small tree. `tools/test-install` tries the real tarball.

use crate::cli::command::{copy_binaries, vulcl, vulcl_at, write_script};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use support::ChildOutput;
use tempfile::{TempDir, tempdir};

struct Tarball(TempDir);

impl Tarball {
    /// With one page of the manual, whose name is also its text.
    fn new(page: &str) -> Self {
        let tarball = Self(tempdir().unwrap());
        let (root, home) = (tarball.0.path(), tarball.0.path().join("lib/vulcl"));
        ["bin", "lib/vulcl"].iter().for_each(|folder| fs::create_dir_all(root.join(folder)).unwrap());
        copy_binaries(&home, &["vulcl", "vulcl-compile", "libvulcl.so"]);
        symlink("../lib/vulcl/vulcl", root.join("bin/vulcl")).unwrap();
        write(&root.join("share/doc").join(page), page);
        let binaries = ["vulcl", "vulcl-compile", "libvulcl.so", "contents"].map(|name| format!("lib/vulcl/{name}\n"));
        write(&home.join("contents"), &format!("bin/vulcl\n{}share/doc/{page}\n", binaries.concat()));
        tarball
    }

    fn install(&self, prefix: &Path) -> Command {
        let mut command = vulcl_at(&self.0.path().join("bin/vulcl"), &["install", "--prefix"]);
        command.arg(prefix);
        command
    }
}

fn write(file: &Path, text: &str) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

fn installed(prefix: &Path, arguments: &[&str]) -> ChildOutput {
    ChildOutput::of(&mut vulcl_at(&prefix.join("bin/vulcl"), arguments))
}

/// Every file and folder, with each file's bytes.
fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    paths.map(|path| (path.clone(), fs::read(path).ok())).collect()
}

#[track_caller]
fn assert_refused(command: &mut Command, complaint: &str, folder: &Path) {
    let before = snapshot(folder);
    let output = ChildOutput::of(command);
    assert!(output.status.code() == Some(1) && output.stderr.contains(complaint), "{output:?}");
    let after = snapshot(folder);
    assert!(after == before, "{:#?} became {:#?}", before.keys(), after.keys());
}

#[test]
fn an_upgrade_replaces_an_install_and_uninstalling_leaves_only_what_is_the_users() {
    let folder = tempdir().unwrap();
    let (prefix, vendors) = (folder.path().join("new/it's $my prefix"), folder.path().join("vendors"));
    write(&vendors.join("other.icd"), "libother.so");
    let before = snapshot(folder.path());

    ChildOutput::of(Tarball::new("old/page").install(&prefix).arg("--vendors").arg(&vendors)).assert_success();
    ChildOutput::of(&mut Tarball::new("new/page").install(&prefix)).assert_success();
    assert!(!prefix.join("share/doc/old").exists() && !prefix.join("etc").exists());
    assert_eq!(fs::read_to_string(prefix.join("share/doc/new/page")).unwrap(), "new/page");
    let registration = fs::read_to_string(vendors.join("vulcl.icd")).unwrap();
    assert_eq!(registration, format!("{}/lib/vulcl/libvulcl.so\n", prefix.display()));

    // Loaders that read both variables would list vulcl twice.
    let mut run = vulcl_at(&prefix.join("bin/vulcl"), &["run", "printenv", "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"]);
    let selection = ChildOutput::of(run.env("OCL_ICD_FILENAMES", "libother.so"));
    assert!(selection.stdout.ends_with("my prefix/lib/vulcl/\n") && selection.stderr.is_empty(), "{selection:?}");

    write(&prefix.join("share/notes"), "mine");
    installed(&prefix, &["uninstall"]).assert_success();
    fs::remove_file(prefix.join("share/notes")).unwrap();
    prefix.join("share").ancestors().take(3).for_each(|folder| fs::remove_dir(folder).unwrap());
    assert_eq!(snapshot(folder.path()), before);
}

#[test]
fn a_failed_install_changes_nothing() {
    let folder = tempdir().unwrap();
    let (folder, prefix) = (folder.path(), folder.path().join("prefix"));
    let tarball = Tarball::new("new/page");
    assert_refused(&mut tarball.install(&folder.join("a:b")), "colon", folder);
    assert_refused(vulcl_at(&tarball.0.path().join("bin/vulcl"), &[]).arg("uninstall"), "deleting", tarball.0.path());

    ChildOutput::of(&mut Tarball::new("old/page").install(&prefix)).assert_success();
    write(&prefix.join("share/doc/new/page"), "mine");
    assert_refused(&mut tarball.install(&prefix), "page is in the way", folder);
    fs::remove_dir_all(prefix.join("share/doc/new")).unwrap();

    // An old file can't be renamed aside, after the binaries have been replaced.
    write(&prefix.join("share/doc/old/.page.vulcl-old/file"), "");
    assert_refused(&mut tarball.install(&prefix), "couldn't change", folder);
    fs::remove_file(tarball.0.path().join("share/doc/new/page")).unwrap();
    assert_refused(&mut tarball.install(&prefix), "couldn't write", folder);
    write_script(&tarball.0.path().join("lib/vulcl/vulcl-compile"), "echo no libLLVM >&2; exit 127");
    assert_refused(&mut tarball.install(&prefix), "no libLLVM", folder);
}

#[test]
fn a_registration_belongs_to_the_driver_that_it_names() {
    let folder = tempdir().unwrap();
    let [prefix, vendors, other] = ["prefix", "vendors", "other/libvulcl.so"].map(|name| folder.path().join(name));
    let (tarball, registration) = (Tarball::new("page"), vendors.join("vulcl.icd"));
    let mut install = tarball.install(&prefix);
    install.arg("--vendors").arg(&vendors);

    write(&other, "");
    write(&registration, other.to_str().unwrap());
    assert_refused(&mut install, "vulcl.icd is in the way", folder.path());
    fs::remove_file(&other).unwrap();
    ChildOutput::of(&mut install).assert_success();

    // As when a package is installed afterwards.
    write(&other, "");
    write(&registration, other.to_str().unwrap());
    installed(&prefix, &["uninstall"]).assert_success();
    assert!(registration.exists() && !prefix.exists());
}

#[test]
fn folders_of_a_prefix_may_be_links() {
    let folder = tempdir().unwrap();
    let prefix = folder.path().join("prefix");
    fs::create_dir(&prefix).unwrap();
    for name in ["bin", "lib"] {
        let elsewhere = folder.path().join(format!("{name} disk/{name}"));
        fs::create_dir_all(&elsewhere).unwrap();
        symlink(elsewhere, prefix.join(name)).unwrap();
    }
    let before = snapshot(folder.path());
    let tarball = Tarball::new("page");
    for _ in 0..2 {
        ChildOutput::of(&mut tarball.install(&prefix)).assert_success();
    }
    installed(&prefix, &["uninstall"]).assert_success();
    assert_eq!(snapshot(folder.path()), before);
}

#[test]
fn a_copy_of_an_install_cannot_uninstall_the_original() {
    let folder = tempdir().unwrap();
    let [original, copy] = ["original", "copy"].map(|name| folder.path().join(name));
    ChildOutput::of(&mut Tarball::new("page").install(&original)).assert_success();
    ChildOutput::of(Command::new("cp").arg("-a").args([&original, &copy])).assert_success();
    assert_refused(&mut vulcl_at(&copy.join("bin/vulcl"), &["uninstall"]), "didn't put", folder.path());
    assert_refused(&mut Tarball::new("page").install(&copy), "in the way", folder.path());
}

#[test]
fn completions_complete_a_subcommand_in_bash() {
    let script = ChildOutput::of(&mut vulcl(&["completions", "bash"])).assert_success().stdout;
    let script = script + "\nCOMP_WORDS=(vulcl doc) COMP_CWORD=1; _vulcl vulcl doc vulcl; echo ${COMPREPLY[@]}";
    assert_eq!(ChildOutput::of(Command::new("bash").args(["-c", &script])).stdout, "doctor\n");
}

#[test]
fn set_up_takes_the_llvm_that_is_installed_and_else_the_best_on_offer() {
    const SCRIPT: &str = r#"
        source tools/apt.sh
        lists_refreshed=yes
        dpkg-query() { [[ $INSTALLED && ${*: -1} =~ $INSTALLED ]] && echo installed; }
        apt-cache() { [[ $OFFERED && ${*: -1} =~ $OFFERED ]] && echo "  Candidate: 1:1" || echo "  Candidate: (none)"; }
        choose_llvm && echo "$llvm""#;
    for (installed, offered, chosen) in [
        ("", "19|22", "22\n"),
        ("", "19", "19\n"),
        ("19", "19|22", "19\n"),
        ("19|22", "", "22\n"),
        ("clang-22", "19", "19\n"),
        ("", "", ""),
    ] {
        let mut bash = Command::new("bash");
        bash.args(["-c", SCRIPT]).current_dir(support::repo_root()).env("INSTALLED", installed).env("OFFERED", offered);
        assert_eq!(ChildOutput::of(&mut bash).stdout, chosen, "with {installed:?} installed and {offered:?} on offer");
    }
}
