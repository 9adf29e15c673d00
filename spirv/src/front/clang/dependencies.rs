//! Which files a translation depended on, so that a cache can tell when it is out of date.

use super::toolchain;
use super::{OWN_FILES, Source, Translation};
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use vulcl_interface::{Dependency, Failure, Tool};

/// A source that names one of these may translate differently with the same files.
const UNREPEATABLE: &[&[u8]] = &[b"__DATE__", b"__TIME__", b"__TIMESTAMP__", b"__has_include"];

/// The header that clang includes in every OpenCL source.
const DEFAULT_HEADER: &str = "opencl-c-base.h";

/// File times come from a clock that lags by up to a scheduler tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// Files in memory, to which clang writes what it read and how it ran.
pub struct Recorder {
    /// The make rule that lists the included files.
    rule: File,
    /// The command line of clang's front end.
    command_line: File,
    started: SystemTime,
}

impl Recorder {
    pub fn new() -> io::Result<Self> {
        Ok(Self { rule: memory_file()?, command_line: memory_file()?, started: SystemTime::now() - FILE_CLOCK_LAG })
    }

    pub fn attach(&self, clang: &mut Command) {
        let path = |file: &File| format!("{OWN_FILES}{}", file.as_raw_fd());
        clang.args(["-MD", "-MTtarget", "-MF", &path(&self.rule)]);
        clang.env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", path(&self.command_line));
    }

    /// `libraries` are those of `clang`, the program that was started.
    pub fn finish(
        self,
        source: &Source,
        clang: &Tool,
        libraries: Vec<Tool>,
        bitcode: Vec<u8>,
    ) -> io::Result<Translation> {
        let directory = Path::new(&source.request.working_directory);
        let command_line = quoted_words(&contents(&self.command_line)?);
        let resources = command_line.iter().skip_while(|word| word.as_os_str() != "-resource-dir").nth(1);
        let resources = resources.map(|path| directory.join(path));
        let included = words(&contents(&self.rule)?).into_iter().skip(1).map(|path| directory.join(path));
        let included = included.filter(|path| !path.starts_with(OWN_FILES));
        let (clangs, users): (Vec<_>, _) =
            included.partition(|path| resources.as_ref().is_some_and(|folder| path.starts_with(folder)));

        let mut tools = libraries;
        tools.extend(clangs.iter().map(|header| Tool::new(vec![header.into()])));
        // What was started may be a script that runs the real clang.
        if let Some(program) = command_line.first().map(|path| directory.join(path))
            && let real = Tool::new(vec![program.clone().into()])
            && real.version.is_some_and(|version| Some(version) != clang.version)
        {
            tools.push(real);
            tools.extend(toolchain::libraries_of(&program)?);
        }
        // A file that the user adds later may hide one of clang's headers that the source includes.
        let asked_for = clangs.iter().filter_map(|path| path.file_name()).filter(|name| *name != DEFAULT_HEADER);
        let (dependencies, repeatable) = self.dependencies(source, &users, asked_for.map(Path::new).collect())?;
        let repeatable = repeatable && !tools.iter().any(|tool| self.has_changed_meanwhile(tool));
        tools.push(clang.clone());
        Ok(Translation { bitcode, dependencies, tools, repeatable })
    }

    /// Whether a tool's file changed during the run, in which case clang may have used the former one.
    fn has_changed_meanwhile(&self, tool: &Tool) -> bool {
        let [started, now] = [self.started, SystemTime::now()]
            .map(|time| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as i128);
        tool.version.is_none_or(|version| (started..=now).contains(&version.changed))
    }

    /// The user's files that the result depends on, and whether they are all that it does.
    fn dependencies(
        &self,
        source: &Source,
        included: &[PathBuf],
        other_names: Vec<&Path>,
    ) -> io::Result<(Vec<Dependency>, bool)> {
        let (directory, options) = (Path::new(&source.request.working_directory), source.options);
        // An include is sought beside the file that names it, then along the path. Any of those may gain a file.
        let mut searched: BTreeSet<_> = options.include_directories.iter().map(|path| directory.join(path)).collect();
        searched.insert(directory.into());
        searched.extend(included.iter().filter_map(|path| Some(path.parent()?.to_owned())));
        let names = included.iter().flat_map(|path| searched.iter().filter_map(|base| path.strip_prefix(base).ok()));
        let names = names.chain(other_names.iter().copied());
        let mut paths: BTreeSet<_> = names.flat_map(|name| searched.iter().map(move |base| base.join(name))).collect();
        paths.extend(included.iter().cloned());

        let mut repeatable =
            is_repeatable(&source.file.text) && options.definitions.iter().all(|it| is_repeatable(it.as_bytes()));
        // A rule can't spell every path: a backslash becomes a slash, and a line feed splits it.
        repeatable &= included.iter().all(|path| path.is_file());
        let mut dependencies = Vec::new();
        for path in paths {
            let bytes = match std::fs::read(&path) {
                Err(why) if Failure::of(&why) == Failure::Shortage => return Err(why),
                read => read.ok(),
            };
            // clang may have read other bytes than these.
            let changed = path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time > self.started);
            repeatable &= !changed && bytes.as_deref().is_none_or(is_repeatable);
            dependencies.push(Dependency { path: path.into(), hash: bytes.map(|bytes| blake3::hash(&bytes).into()) });
        }
        Ok((dependencies, repeatable))
    }
}

pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a string. Without flags the descriptor is inherited, as it must be.
    match unsafe { libc::memfd_create(c"dependencies".as_ptr(), 0) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

fn contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}

fn is_repeatable(text: &[u8]) -> bool {
    !UNREPEATABLE.iter().any(|name| text.contains_str(name))
}

/// Splits a command line as clang prints it: each word in double quotes, with backslashes as escapes.
fn quoted_words(line: &[u8]) -> Vec<PathBuf> {
    let (mut words, mut bytes) = (Vec::new(), line.iter().copied());
    while bytes.any(|byte| byte == b'"') {
        let word = std::iter::from_fn(|| match bytes.next()? {
            b'"' => None,
            b'\\' => bytes.next(),
            byte => Some(byte),
        });
        words.push(OsString::from_vec(word.collect()).into());
    }
    words
}

/// Splits a make rule as clang escapes it.
fn words(mut rule: &[u8]) -> Vec<PathBuf> {
    let mut words = vec![Vec::new()];
    loop {
        let (byte, rest) = match rule {
            [] => break,
            [b'\\', b'\n', rest @ ..] | [b' ' | b'\n', rest @ ..] => (None, rest),
            [b'\\', byte @ (b' ' | b'#'), rest @ ..] | [b'$', byte @ b'$', rest @ ..] | [byte, rest @ ..] => {
                (Some(*byte), rest)
            }
        };
        match byte {
            Some(byte) => words.last_mut().expect("there is a word").push(byte),
            None => words.push(Vec::new()),
        }
        rule = rest;
    }
    words.into_iter().filter(|word| !word.is_empty()).map(|word| OsString::from_vec(word).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_paths_come_back_whole() {
        let found = words(b"target: my\\ dir/a.h \\\n  b$$\\#.h\n");
        assert_eq!(found, ["target:", "my dir/a.h", "b$#.h"].map(PathBuf::from));
        let found = quoted_words(br#"(in-process) "/my \"own\"/clang" "" "a\\\$""#);
        assert_eq!(found, [r#"/my "own"/clang"#, "", r"a\$"].map(PathBuf::from));
    }
}
