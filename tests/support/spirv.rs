//! Makes OpenCL's SPIR-V with outside tools.

use std::io::{Seek, Write};
use std::process::Command;

/// Assembles SPIR-V 1.4 with `spirv-as`.
#[track_caller]
pub fn assemble(text: impl AsRef<[u8]>) -> Vec<u8> {
    filter(Command::new("spirv-as").args(["--target-env", "spv1.4", "-o", "-", "-"]), text.as_ref())
}

/// The SPIR-V that the program in `VULCL_TEST_TRANSLATOR` makes of OpenCL C, where there is one.
#[track_caller]
pub(crate) fn translate(source: &[u8], options: &str) -> Option<Vec<u8>> {
    let translator = std::env::var_os("VULCL_TEST_TRANSLATOR")?;
    Some(filter(Command::new(translator).args(options.split_whitespace()), source))
}

#[track_caller]
fn filter(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).and_then(|()| file.rewind()).unwrap();
    let output = command.stdin(file).output().unwrap_or_else(|why| panic!("{command:?} didn't start: {why}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
