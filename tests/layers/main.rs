//! Holds the source to the rules in `docs/architecture.md`: dependencies run one way, and each foreign interface has
//! one folder.

mod imports;

use imports::{Crate, Path};
use std::collections::{BTreeMap, BTreeSet};
use walkdir::WalkDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const MOST_FILES: usize = 15;

/// Lowest first. A module may use only those on earlier lines.
const DRIVER_LAYERS: &[&[&str]] = &[
    &["error"],
    &["sys"],
    &["exit", "handle", "settings"],
    &["trace"],
    &["guest"],
    &["sync"],
    &["event", "vulkan"],
    &["runtime"],
    &["api"],
    &["inspect"],
];

/// The ways to the operating system that aren't portable, or that would skip a precaution of `sys`.
const SYSTEM: &[&str] = &[
    "libc",
    "rustix",
    "memmap2",
    "extern {}",
    "asm!",
    "std::arch::asm",
    "std::os",
    "std::net",
    "std::process::Command",
    "std::thread::Builder",
    "std::thread::spawn",
];

/// The Rust files below a folder, by their names from there.
fn sources(folder: &str) -> BTreeMap<String, String> {
    let folder = format!("{ROOT}/{folder}/");
    let paths = WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().path().display().to_string());
    let read = |path: String| (path[folder.len()..].to_owned(), std::fs::read_to_string(&path).unwrap());
    paths.filter(|path| path.ends_with(".rs")).map(read).collect()
}

fn product(folder: &str) -> Crate {
    let files = sources(folder);
    let files = files.iter().filter(|(name, _)| !name.split(['/', '.']).any(|part| part == "tests"));
    Crate::of(files.map(|(name, text)| (name.as_str(), text.as_str())))
}

fn against_the_layers(source: &Crate, layers: &[&[&str]]) -> Vec<String> {
    let level = |path: &Path| {
        let level = layers.iter().position(|layer| layer.contains(&path[0].as_str()));
        level.unwrap_or_else(|| panic!("`{}` is in no layer", path[0]))
    };
    let uses = source.uses().into_iter().filter(|(user, used)| !user.is_empty() && !used.is_empty());
    let wrong = uses.filter(|(user, used)| user[0] != used[0] && level(used) >= level(user));
    wrong.map(|(user, used)| format!("{} uses {}", user.join("::"), used.join("::"))).collect()
}

/// The uses that are part of a circle among the modules of one folder. A parent and its children may use each other.
fn circles(source: &Crate) -> Vec<String> {
    let mut edges = BTreeMap::new();
    for (user, used) in source.uses() {
        if let Some(fork) = user.iter().zip(&used).position(|(a, b)| a != b) {
            let text = format!("{} uses {}", user.join("::"), used.join("::"));
            edges.entry((user[..=fork].to_vec(), used[..=fork].to_vec())).or_insert(text);
        }
    }
    let reaches = |start: &Path, goal: &Path| {
        let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
        while let Some(next) = open.pop() {
            open.extend(edges.keys().filter(|(from, to)| from == next && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(goal)
    };
    edges.iter().filter(|((from, to), _)| reaches(to, from)).map(|(_, text)| text.clone()).collect()
}

/// The uses of these paths by modules that aren't in the folder.
fn uses_outside(source: &Crate, folder: &str, reserved: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for (name, module) in source.modules.iter().filter(|(name, _)| name.first().is_none_or(|top| top != folder)) {
        let paths = module.paths.iter().map(|path| module.expand(path).join("::"));
        let is_reserved = |path: &String| reserved.iter().any(|it| format!("{path}::").starts_with(&format!("{it}::")));
        found.extend(paths.filter(is_reserved).map(|path| format!("{} uses {path}", name.join("::"))));
    }
    found
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_driver_uses_only_lower_layers() {
    assert_none(against_the_layers(&product("src"), DRIVER_LAYERS));
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    assert_none(["src", "spirv/src", "spirv/interface/src", "tools/src"].map(|it| circles(&product(it))).concat());
}

#[test]
fn only_sys_calls_the_operating_system() {
    assert_none(uses_outside(&product("src"), "sys", SYSTEM));
}

#[test]
fn only_their_wrappers_call_vulkan_and_llvm() {
    assert_none(uses_outside(&product("src"), "vulkan", &["ash", "gpu_allocator"]));
    assert_none(uses_outside(&product("spirv/src"), "llvm", &["llvm_sys"]));
}

#[test]
fn no_folder_has_too_many_files() {
    let mut counts = BTreeMap::<String, usize>::new();
    for top in ["src", "spirv", "tools", "tests"] {
        for name in sources(top).keys() {
            *counts.entry(format!("{top}/{}", name.rsplit_once('/').unwrap_or_default().0)).or_default() += 1;
        }
    }
    assert_none(counts.iter().filter(|it| *it.1 > MOST_FILES).map(|(name, n)| format!("{name} has {n}")).collect());
}

#[test]
fn a_wrong_import_is_found_however_it_is_spelt() {
    for spelling in [
        "use crate::high::Thing;",
        "use crate::{high::{self, Thing as Other}};",
        "use super::high::*;",
        "fn f() { m!(crate::high::Thing::new()) }",
        "use crate::Thing;",
    ] {
        let high = "use crate::low::f; pub struct Thing;";
        let source = Crate::of([("lib.rs", "pub use high::Thing;"), ("high.rs", high), ("low/mod.rs", spelling)]);
        assert_eq!(against_the_layers(&source, &[&["low"], &["high"]]), ["low uses high"], "{spelling}");
        assert_eq!(circles(&source), ["high uses low", "low uses high"], "{spelling}");
    }
}

#[test]
fn a_circle_behind_a_parents_exports_is_found() {
    let parent = ("a/mod.rs", "pub use x::X; pub use y::*; pub struct Own;");
    let x = ("a/x.rs", "use super::{Own, Y}; pub struct X;");
    assert_none(circles(&Crate::of([parent, x, ("a/y.rs", "pub struct Y; // super::X")])));
    let source = Crate::of([parent, x, ("a/y.rs", "pub struct Y(super::X);")]);
    assert_eq!(circles(&source), ["a::x uses a::y", "a::y uses a::x"]);
}

#[test]
fn a_system_call_is_found_however_it_is_spelt() {
    for spelling in [
        "fn f() { unsafe { libc::getpid() } }",
        "use std::{fs, os::unix::fs::FileExt};",
        "use std::thread; fn f() { thread::spawn(g) }",
        "unsafe extern \"C\" { fn getpid() -> i32; }",
    ] {
        assert_eq!(uses_outside(&Crate::of([("a.rs", spelling)]), "sys", SYSTEM).len(), 1, "{spelling}");
        assert_none(uses_outside(&Crate::of([("sys/a.rs", spelling)]), "sys", SYSTEM));
    }
}
