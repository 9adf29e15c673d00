//! Which files a translation depended on, so that a cache can tell when it is out of date.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use vulcl_interface::Dependency;
use vulcl_interface::options::Options;

/// A source that names one of these may translate differently with the same files.
const UNREPEATABLE: &[&[u8]] = &[b"__DATE__", b"__TIME__", b"__TIMESTAMP__", b"__has_include"];

/// File times come from a clock that lags by up to a scheduler tick.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// A file in memory, to which clang writes a make rule.
pub struct Recorder {
    rule: std::fs::File,
    started: SystemTime,
}

impl Recorder {
    pub fn new() -> io::Result<Self> {
        // SAFETY: the name is a string. Without flags the descriptor is inherited, as it must be.
        let descriptor = unsafe { libc::memfd_create(c"dependencies".as_ptr(), 0) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        let rule = unsafe { std::fs::File::from_raw_fd(descriptor) };
        Ok(Self { rule, started: SystemTime::now() - FILE_CLOCK_LAG })
    }

    pub fn arguments(&self) -> [OsString; 3] {
        ["-MMD".into(), "-MTtarget".into(), format!("-MF/proc/self/fd/{}", self.rule.as_raw_fd()).into()]
    }

    /// The dependencies, and whether they are all that the result depends on.
    pub fn finish(mut self, source: &[u8], options: &Options, directory: &Path) -> io::Result<(Vec<Dependency>, bool)> {
        let mut rule = Vec::new();
        self.rule.read_to_end(&mut rule)?;
        let included: Vec<_> = words(&rule).into_iter().skip(1).map(|path| directory.join(path)).collect();

        // An include is sought beside the file that names it, then along the path. Any of those may gain a file.
        let mut searched: BTreeSet<_> = options.include_directories.iter().map(|path| directory.join(path)).collect();
        searched.insert(directory.into());
        searched.extend(included.iter().filter_map(|path| Some(path.parent()?.to_owned())));
        let names = included.iter().flat_map(|path| searched.iter().filter_map(|base| path.strip_prefix(base).ok()));
        let mut paths: BTreeSet<_> = names.flat_map(|name| searched.iter().map(move |base| base.join(name))).collect();
        paths.extend(included);

        let mut repeatable = is_repeatable(source) && options.definitions.iter().all(|it| is_repeatable(it.as_bytes()));
        let mut dependencies = Vec::new();
        for path in paths {
            let bytes = std::fs::read(&path).ok();
            // clang may have read other bytes than these.
            let changed = path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time > self.started);
            repeatable &= !changed && bytes.as_deref().is_none_or(is_repeatable);
            dependencies.push(Dependency { path: path.into(), hash: bytes.map(|bytes| blake3::hash(&bytes).into()) });
        }
        Ok((dependencies, repeatable))
    }
}

fn is_repeatable(text: &[u8]) -> bool {
    !UNREPEATABLE.iter().any(|name| memchr::memmem::find(text, name).is_some())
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
    }
}
