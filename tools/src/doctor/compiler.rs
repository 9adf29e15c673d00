//! Checks that the compiler starts, and that the clang which it finds belongs to its LLVM.

use super::{Children, REINSTALL, Report};
use anyhow::Result;
use std::io::Write;
use std::process::Command;

/// Has clang name its version in the build log, even where the compiler can't read what it writes.
const SOURCE: &str = "#pragma message \"clang=\" __clang_version__\nkernel void nothing(void) {}\n";

/// Whether programs can be built.
pub fn check(children: &Children, report: &mut Report) -> bool {
    check_compiler(children, report).is_some_and(|llvm| check_clang(children, report, &llvm))
}

/// Gives the major version of its LLVM.
fn check_compiler(children: &Children, report: &mut Report) -> Option<String> {
    let path = vulcl::compiler_path();
    let named = std::env::var_os("VULCL_COMPILER").is_some_and(|path| !path.is_empty());
    let reinstall = if named { "correct VULCL_COMPILER, or unset it" } else { REINSTALL };
    let ours = concat!("vulcl-compile ", env!("CARGO_PKG_VERSION"), " with LLVM ");
    let (finding, fix) = match children.output(Command::new(path).arg("--version")) {
        Ok(version) => match version.lines().find_map(|line| line.strip_prefix(ours)) {
            Some(llvm) => {
                report.ok("compiler", format!("{}, with LLVM {llvm}", path.display()));
                return Some(llvm.into());
            }
            None => (format!("it is of another release: {version}"), reinstall),
        },
        Err(why) if why.to_string().contains("libLLVM") => {
            (why.to_string(), "install the clang of that version, which brings the library (on Debian, clang-VERSION)")
        }
        Err(why) => (format!("{why:#}"), reinstall),
    };
    report.problem("compiler", format!("{}: {finding}", path.display()), fix);
    None
}

fn check_clang(children: &Children, report: &mut Report, llvm: &str) -> bool {
    let outcome = compile(children);
    let log = outcome.as_ref().map_or_else(|why| format!("{why:#}"), String::clone);
    let version = log.split_once("warning: clang=").and_then(|(_, rest)| rest.split_whitespace().next());
    let finding = match version {
        Some(version) if version.split('.').next() != Some(llvm) => {
            format!("it is version {version}, but the compiler has LLVM {llvm}")
        }
        Some(version) if outcome.is_ok() => {
            report.ok("clang", format!("version {version}"));
            return true;
        }
        _ => format!("an empty kernel doesn't build: {log}"),
    };
    let fix = format!("install clang {llvm} (on Debian, clang-{llvm}), and unset VULCL_CLANG or set it to that clang");
    report.problem("clang", finding, fix);
    false
}

fn compile(children: &Children) -> Result<String> {
    let mut source = tempfile::tempfile()?;
    source.write_all(SOURCE.as_bytes())?;
    children.output(children.vulcl().args(["compile", "/dev/stdin"]).stdin(source))
}
