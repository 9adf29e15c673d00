//! Programs in OpenCL's SPIR-V.

use crate::{Context, Program, create};
use opencl_sys::*;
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

impl Context {
    /// A program that isn't built yet.
    pub fn try_spirv_program(&self, module: &[u8]) -> Result<Program, cl_int> {
        // SAFETY: the module has the length given, and the reference that comes back is ours.
        unsafe {
            create(|code| clCreateProgramWithIL(self.raw(), module.as_ptr().cast(), module.len(), code))
                .map(|raw| Program::from_raw(raw))
        }
    }
}

impl Program {
    /// Returns the code of `clSetProgramSpecializationConstant`.
    pub fn specialise(&self, id: u32, value: &[u8]) -> cl_int {
        // SAFETY: the value has the size given.
        unsafe { clSetProgramSpecializationConstant(self.raw(), id, value.len(), value.as_ptr().cast()) }
    }
}
