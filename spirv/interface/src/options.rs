//! Build options, as the OpenCL specification lists them. The driver checks them, and the compiler acts on them.
//!
//! They are bytes, since a definition or a path may have any encoding.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Which call the options were given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Build,
    Compile,
    Link,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// `NAME` or `NAME=VALUE`.
    pub definitions: Vec<OsString>,
    pub include_directories: Vec<OsString>,
    /// The options without a value, spelt as clang takes them.
    pub flags: Vec<&'static str>,
    /// As in `CL1.2`.
    pub standard: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    #[error("the options have an unclosed quote")]
    UnclosedQuote,
    #[error("option {0:?} needs a value")]
    MissingValue(OsString),
    #[error("unknown option {0:?}")]
    Unknown(OsString),
    #[error("option {0:?} names an unknown language; there are {known}", known = STANDARDS.join(", "))]
    Standard(OsString),
    #[error("option \"-enable-link-options\" needs \"-create-library\"")]
    LinkOptionsWithoutLibrary,
}

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

const COMPILE_FLAGS: &[&str] = &[
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-g",
    "-w",
    "-Werror",
];

const MATH_FLAGS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-unsafe-math-optimizations",
];

// The specification's list of link options has spelt "zeroes" so.
const LINK_FLAGS: &[&str] = &["-create-library", "-enable-link-options", "-cl-no-signed-zeroes"];

impl Options {
    pub fn parse(text: impl AsRef<OsStr>, stage: Stage) -> Result<Self, OptionError> {
        let compiles = stage != Stage::Link;
        let flags = if compiles { COMPILE_FLAGS } else { LINK_FLAGS }.iter().chain(MATH_FLAGS);
        let mut options = Self::default();
        let mut words = split(text.as_ref())?.into_iter();
        while let Some(word) = words.next() {
            let bytes = word.as_bytes();
            let mut value_after = |prefix: &str| match &bytes[prefix.len()..] {
                [] => words.next().ok_or_else(|| OptionError::MissingValue(word.clone())),
                joined => Ok(OsStr::from_bytes(joined).to_owned()),
            };
            if let Some(flag) = flags.clone().find(|flag| word == **flag) {
                options.flags.push(flag);
            } else if compiles && bytes.starts_with(b"-D") {
                options.definitions.push(value_after("-D")?);
            } else if compiles && bytes.starts_with(b"-I") {
                options.include_directories.push(value_after("-I")?);
            } else if let Some(name) = bytes.strip_prefix(b"-cl-std=").filter(|_| compiles) {
                let standard = STANDARDS.iter().find(|standard| standard.as_bytes().eq_ignore_ascii_case(name));
                options.standard = Some(standard.ok_or(OptionError::Standard(word.clone()))?);
            } else {
                return Err(OptionError::Unknown(word));
            }
        }
        if options.has("-enable-link-options") && !options.creates_library() {
            return Err(OptionError::LinkOptionsWithoutLibrary);
        }
        Ok(options)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    /// Whether the language has the generic address space on every device that can compile it.
    pub fn assumes_generic_pointers(&self) -> bool {
        self.standard.is_some_and(|standard| standard == "CL2.0" || standard.starts_with("CLC++"))
    }

    pub fn creates_library(&self) -> bool {
        self.has("-create-library")
    }
}

/// Not quite a shell's words, since `-DSEPARATOR='\n'` must reach the source as it stands: an apostrophe quotes only
/// at the start of a word or a path, and a backslash escapes only a double quote or a space.
fn split(text: &OsStr) -> Result<Vec<OsString>, OptionError> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut characters = text.as_bytes().iter().copied().peekable();
    while let Some(character) = characters.next() {
        let opens = character == b'"' || character == b'\'' && matches!(word.as_deref(), None | Some(b"-I" | b"-D"));
        match quote {
            None if character.is_ascii_whitespace() => words.extend(word.take()),
            None if opens => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            Some(open) if character == open => quote = None,
            _ => {
                let escaped = characters.next_if(|next| character == b'\\' && matches!(next, b'"' | b' '));
                word.get_or_insert_default().push(escaped.unwrap_or(character));
            }
        }
    }
    words.extend(word);
    quote.map_or(Ok(words.into_iter().map(OsString::from_vec).collect()), |_| Err(OptionError::UnclosedQuote))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_joined_separate_or_quoted() {
        let options = Options::parse("-DA=1 -D B\n-I \"my dir\" -I'other dir' -cl-std=CL3.0 -w", Stage::Build).unwrap();
        assert_eq!(options.definitions, ["A=1", "B"]);
        assert_eq!(options.include_directories, ["my dir", "other dir"]);
        assert_eq!((options.standard, options.flags), (Some("CL3.0"), vec!["-w"]));
    }

    #[test]
    fn c_literals_survive() {
        let text = r#"-DA='\n' -DB=\"b\" -D "C=\"c c\"" -DD="1 + 2" -D E=#e -I /home/o'brien/my\ dir -I "" "#;
        let options = Options::parse(text, Stage::Build).unwrap();
        assert_eq!(options.definitions, [r"A='\n'", r#"B="b""#, r#"C="c c""#, "D=1 + 2", "E=#e"]);
        assert_eq!(options.include_directories, ["/home/o'brien/my dir", ""]);
    }

    #[test]
    fn errors_name_the_option() {
        let error = |text, stage| Options::parse(text, stage).unwrap_err();
        assert_eq!(error("-w -o /tmp/x", Stage::Build), OptionError::Unknown("-o".into()));
        assert_eq!(error("-create-library", Stage::Compile), OptionError::Unknown("-create-library".into()));
        assert_eq!(error("-DA", Stage::Link), OptionError::Unknown("-DA".into()));
        assert_eq!(error("-I", Stage::Build), OptionError::MissingValue("-I".into()));
        assert_eq!(error("-I \"open", Stage::Build), OptionError::UnclosedQuote);
        assert_eq!(error("-cl-std=CL9", Stage::Build), OptionError::Standard("-cl-std=CL9".into()));
        assert_eq!(error("-enable-link-options", Stage::Link), OptionError::LinkOptionsWithoutLibrary);
    }
}
