//! Builds source that breaks a rule which a major vendor's compiler lets through, and whose meaning is clear.
//!
//! The source is preprocessed once, as its options say, so leniency never changes a macro. Those tokens are then edited,
//! or read as a later version of the language, until clang takes them.

mod edits;

pub use edits::define_local_variables;

use super::arguments::Pointers;
use super::{Attempt, Clang, PIPED_NAME, Translation};
use bstr::ByteSlice;
use edits::Editor;
use std::{io, process::Command};
use vulcl_interface::options::Options;
use vulcl_interface::{Failure, Log};

/// clang's extension that allows C's storage classes.
const STORAGE_CLASSES: &str = "cl_clang_storage_class_specifiers";

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// A local variable is declared at the top of a kernel.
    LocalScope,
    /// So is a constant one, or else at program scope.
    ConstantScope,
    /// In 1.2, a variable that lasts as long as the program is in constant memory.
    TableSpace,
    /// There is no `__int128`, no `register`, and in 1.2 no `static` in a function.
    Keyword,
    /// What a pointer that names no space points to, and whether an image can be both read and written, depend on the
    /// version of the language.
    Version,
}

impl Rule {
    /// The rule that one of clang's errors or notes is about.
    fn of(line: &[u8]) -> Option<Self> {
        let says = |words: &str| line.contains_str(words);
        let is_about_scope = says("in the outermost scope of a kernel") || says("non-kernel function variable");
        Some(match () {
            _ if !says(": error: ") && !says(": note: ") => return None,
            _ if says("__int128 is not supported") || says("'__int128_t'") || says("'__uint128_t'") => Self::Keyword,
            _ if says("cannot be declared static") || says("'register' storage class") => Self::Keyword,
            _ if is_about_scope && says("local address space") => Self::LocalScope,
            _ if is_about_scope && says("constant address space") => Self::ConstantScope,
            _ if says("variable must reside in constant address space") && !says("extern") => Self::TableSpace,
            _ if says("changes address space")
                || says("address space mismatch")
                || says("pointer to address space") =>
            {
                Self::Version
            }
            _ if says("non-overlapping address spaces") || says("access qualifier 'read_write'") => Self::Version,
            _ if says("access qualifier '__read_write'") => Self::Version,
            _ => return None,
        })
    }
}

/// `errors` are those of the source as it stands. `None` if they stay.
pub(super) fn translate(clang: &Clang, errors: &Log) -> io::Result<Option<Attempt>> {
    let (options, broken) = (clang.source.options, || errors.lines().filter(|line| Rule::of(line).is_some()));
    // A later version would also bring names that no vendor has in this one.
    let is_about_name = |line: &[u8]| ["undeclared", "unknown type name"].iter().any(|it| line.contains_str(it));
    let lacks_names = errors.lines().any(|line| is_about_name(line) && Rule::of(line).is_none());
    let is_cxx = options.standard.is_some_and(|it| it.starts_with("CLC++"));
    if broken().next().is_none() || is_cxx || options.has("-Werror") {
        return Ok(None);
    }
    let (_, Ok(mut preprocessed)) = clang.record(clang.command(options, Pointers::AsOnTheDevice).args(["-E", "-w"]))?
    else {
        return Ok(None);
    };
    let text = own_part(&std::mem::take(&mut preprocessed.bitcode));
    let same = Options { definitions: Vec::new(), ..options.clone() };
    let Some(editor) = Editor::new(&text, &places(clang, &same, &text)?) else { return Ok(None) };

    let is_early = options.standard.is_none_or(|standard| standard.starts_with("CL1"));
    let mut later = Options { standard: Some("CL3.0"), ..same.clone() };
    later.flags.extend(is_early.then_some("-cl-uniform-work-group-size"));
    let has_later = clang.source.request.target.language.is_some() && !lacks_names;
    // Each says whether tables move to constant memory. In a later version they may stay global, for generic pointers.
    let readings = [
        (broken().all(|line| Rule::of(line) != Some(Rule::Version)), &same, Pointers::AsOnTheDevice, true),
        (has_later && is_early, &later, Pointers::AsOnTheDevice, false),
        (has_later && is_early && editor.has_tables(), &later, Pointers::AsOnTheDevice, true),
        (has_later && options.standard == Some("CL2.0"), &later, Pointers::Private, false),
    ];
    for (_, options, pointers, moves_tables) in readings.into_iter().filter(|reading| reading.0) {
        let output =
            clang.start(&mut command(clang, options, pointers), &editor.text(moves_tables))?.wait_with_output()?;
        let mut diagnostics = clang.diagnostics(&output);
        if output.status.success() {
            let mut log = Log::default();
            for line in broken().filter(|_| !options.has("-w")) {
                log += line.replace(": error: ", ": warning: ").replace(": note: ", ": warning: ");
                log += "; accepted, as other compilers do\n";
            }
            log += diagnostics;
            return Ok(Some((log, Ok(Translation { bitcode: output.stdout, ..preprocessed }))));
        } else if clang.explain(&output, &mut diagnostics) == Failure::Shortage {
            return Ok(Some((diagnostics, Err(Failure::Shortage))));
        }
    }
    Ok(None)
}

/// For a text that has been preprocessed.
fn command(clang: &Clang, options: &Options, pointers: Pointers) -> Command {
    let mut command = clang.command(options, pointers);
    command.arg(format!("-Xclang=-cl-ext=+{STORAGE_CLASSES}"));
    command
}

/// The preprocessor's output without the headers that clang includes by itself, which the next run does again.
fn own_part(output: &[u8]) -> Vec<u8> {
    let start = format!("# 1 \"{PIPED_NAME}\"");
    let own = output.split_once_str(&format!("{start} 2\n")).map_or(output, |parts| parts.1);
    // The count in this pragma may be a macro, which is gone by then.
    let is_named_count = |count: &[u8]| count.iter().any(|&it| it.is_ascii_alphabetic() || it == b'_');
    let lines = own.lines().map(|line| match line.trim_ascii_start().strip_prefix(b"#pragma unroll") {
        Some(count) if is_named_count(count) => b"",
        _ => line,
    });
    let pragma = format!("#pragma OPENCL EXTENSION {STORAGE_CLASSES} : enable");
    bstr::join("\n", [pragma.as_bytes(), start.as_bytes()].into_iter().chain(lines))
}

/// The offset in a preprocessed text at which each rule is broken.
fn places(clang: &Clang, options: &Options, text: &[u8]) -> io::Result<Vec<(Rule, usize)>> {
    let mut command = command(clang, options, Pointers::AsOnTheDevice);
    command.args(["-w", "-ferror-limit=0", "-fno-caret-diagnostics", "-Xclang=-fno-diagnostics-use-presumed-location"]);
    let errors = clang.start(&mut command, text)?.wait_with_output()?.stderr;
    let starts: Vec<_> = [0].into_iter().chain(text.find_iter("\n").map(|end| end + 1)).collect();
    let place = |error: &[u8]| {
        let mut numbers = error.strip_prefix(PIPED_NAME.as_bytes())?.split_str(":").skip(1);
        let mut from_zero = || numbers.next()?.to_str().ok()?.parse::<usize>().ok()?.checked_sub(1);
        Some((Rule::of(error)?, starts.get(from_zero()?)? + from_zero()?))
    };
    Ok(errors.lines().filter_map(place).collect())
}
