//! Build options: the OpenCL specification's, and those of vendors' compilers. The driver checks them, and the compiler acts on them.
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
    /// The options that only tune another compiler.
    pub ignored: Vec<OsString>,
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

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CL3.1", "CLC++", "CLC++1.0", "CLC++2021"];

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

/// Vendors' names for what the specification has.
const SYNONYMS: &[(&str, &str)] = &[
    ("-O0", "-cl-opt-disable"),
    ("-ze-opt-disable", "-cl-opt-disable"),
    ("-gline-tables-only", "-g"),
    ("-nv-line-info", "-g"),
    ("-nv-debug-info", "-g"),
    ("-foffload-fp32-prec-div", "-cl-fp32-correctly-rounded-divide-sqrt"),
    ("-foffload-fp32-prec-sqrt", "-cl-fp32-correctly-rounded-divide-sqrt"),
];

/// They choose a vendor's optimisations, registers, addressing or output files, and no result depends on them.
const TUNING_FLAGS: &[&str] = &[
    "-O1",
    "-O2",
    "-O3",
    "-O4",
    "-O5",
    // Intel's.
    "-cl-fp64-gen-conv-emu",
    "-cl-fp64-gen-emu",
    "-cl-intel-128-GRF-per-thread",
    "-cl-intel-256-GRF-per-thread",
    "-cl-intel-enable-auto-large-GRF-mode",
    "-cl-intel-greater-than-2GB-buffer-required",
    "-cl-intel-greater-than-4GB-buffer-required",
    "-cl-intel-gtpin-rera",
    "-cl-intel-no-prera-scheduling",
    "-cl-poison-unsupported-fp64-kernels",
    "-ze-intel-enable-auto-large-GRF-mode",
    "-ze-opt-greater-than-4GB-buffer-required",
    "-ze-opt-large-register-file",
    // NVIDIA's.
    "-cl-nv-verbose",
    // AMD's.
    "-fbin-amdil",
    "-fbin-exe",
    "-fbin-llvmir",
    "-fbin-source",
    "-fno-alias",
    "-fno-bin-amdil",
    "-fno-bin-exe",
    "-fno-bin-llvmir",
    "-fno-bin-source",
    "-fper-pointer-uav",
    "-legacy",
    "-save-temps",
];

/// The same, for those with a value, which follows a `=` or is the next word.
const TUNING_SETTINGS: &[&str] = &[
    "-cl-intel-num-thread-per-eu",
    "-cl-intel-reqd-eu-thread-count",
    "-cl-nv-arch",
    "-cl-nv-maxrregcount",
    "-cl-nv-opt-level",
    "-s",
    "-save-temps",
    "-ze-opt-level",
];

/// What DPC++ asks of an Intel GPU for `-ftarget-compile-fast`. Other values of `-igc_opts` may change results.
const COMPILE_FAST: &str = "PartitionUnit=1,SubroutineThreshold=50000";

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
            let synonym = SYNONYMS.iter().find(|(theirs, _)| word == *theirs);
            let name = bytes.split(|&byte| byte == b'=').next().unwrap_or(bytes);
            if let Some(flag) = flags.clone().find(|flag| word == **flag) {
                options.flags.push(flag);
            } else if let Some((_, flag)) = synonym {
                options.flags.push(flag);
            } else if TUNING_FLAGS.iter().any(|flag| word == *flag) {
                options.ignored.push(word);
            } else if let Some(setting) = TUNING_SETTINGS.iter().find(|setting| setting.as_bytes() == name) {
                value_after(setting)?;
                options.ignored.push(word);
            } else if word == "-igc_opts" && value_after("-igc_opts")? == COMPILE_FAST {
                options.ignored.push(word);
            } else if compiles && word == "-x" && value_after("-x")? == "clc++" {
                options.standard = Some("CLC++");
            } else if compiles && bytes.starts_with(b"-D") {
                options.definitions.push(value_after("-D")?);
            } else if compiles && bytes.starts_with(b"-I") {
                options.include_directories.push(value_after("-I")?);
            } else if let Some(name) =
                bytes.strip_prefix(b"-cl-std=").or(bytes.strip_prefix(b"-cl-nv-cstd=")).filter(|_| compiles)
            {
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

    pub fn is_opencl_c_3_1(&self) -> bool {
        self.standard == Some("CL3.1")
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
    fn vendors_options_are_honoured_ignored_or_refused() {
        let text =
            "-O0 -O3 -cl-nv-maxrregcount=32 -cl-nv-opt-level 2 -DA -cl-nv-cstd=CL1.1 -save-temps=x -save-temps -w";
        let options = Options::parse(text, Stage::Build).unwrap();
        assert_eq!(
            options.ignored,
            ["-O3", "-cl-nv-maxrregcount=32", "-cl-nv-opt-level", "-save-temps=x", "-save-temps"]
        );
        assert_eq!((options.standard, options.flags), (Some("CL1.1"), vec!["-cl-opt-disable", "-w"]));
        assert_eq!(options.definitions, ["A"]);
        for (text, name) in [("-igc_opts 'DisableIEEE=1'", "-igc_opts"), ("-x spir", "-x"), ("-O9", "-O9")] {
            assert_eq!(Options::parse(text, Stage::Build), Err(OptionError::Unknown(name.into())));
        }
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
