//! A program that isn't all there is an error, and never a program with less in it.

use crate::helpers::building::*;
use support::cl::*;
use support::{Context, assemble};

const START: &str = "
    OpCapability Addresses
    OpCapability Kernel
    OpCapability Linkage
    OpMemoryModel Physical64 OpenCL";

/// Two functions for a module to name, and last one that only a call names.
const FUNCTIONS: &str = "
    %void = OpTypeVoid
    %plain = OpTypeFunction %void
    %first = OpFunction %void None %plain
    %1 = OpLabel
    %2 = OpFunctionCall %void %called
    OpReturn
    OpFunctionEnd
    %second = OpFunction %void None %plain
    %3 = OpLabel
    OpReturn
    OpFunctionEnd
    %called = OpFunction %void None %plain
    %4 = OpLabel
    OpReturn
    OpFunctionEnd";

const KERNELS: &str = r#"
    OpEntryPoint Kernel %first "first"
    OpEntryPoint Kernel %second "second""#;

const EXPORTS: &str = r#"
    OpSource OpenCL_C 102000
    OpDecorate %first LinkageAttributes "first" Export
    OpDecorate %second LinkageAttributes "second" Export"#;

fn spirv_context() -> Option<Context> {
    support::requires("cl_khr_il_program").then(Context::new)
}

fn kernel_names(context: &Context, module: &[u8]) -> Result<String, cl_int> {
    let program = context.try_spirv_program(module)?;
    program.try_build("").unwrap();
    Ok(program.info_string(CL_PROGRAM_KERNEL_NAMES))
}

#[test]
fn spirv_that_is_cut_at_any_byte_is_refused() {
    let Some(context) = spirv_context() else { return };
    let unlinked = START.replace("OpCapability Linkage", "");
    let named = format!("{KERNELS}\nOpName %spare \"spare\"");
    let spare = "\n%spare = OpFunction %void None %plain\n%5 = OpLabel\nOpReturn\nOpFunctionEnd";
    for (parts, names) in [
        ([START, KERNELS, FUNCTIONS, ""], "first;second"),
        ([&unlinked, &named, FUNCTIONS, spare], "first;second"),
        ([START, EXPORTS, FUNCTIONS, ""], ""),
    ] {
        let module = assemble(parts.concat());
        assert_eq!(kernel_names(&context, &module).unwrap(), names);
        for length in 0..module.len() {
            assert_eq!(kernel_names(&context, &module[..length]), Err(CL_INVALID_VALUE), "{length} bytes of {parts:?}");
        }
    }
}

#[test]
fn a_kernel_or_an_export_needs_a_body() {
    let Some(context) = spirv_context() else { return };
    let declared = FUNCTIONS.replace("%3 = OpLabel\n    OpReturn", "");
    for names in [KERNELS, EXPORTS] {
        assert_eq!(kernel_names(&context, &assemble([START, names, &declared].concat())), Err(CL_INVALID_VALUE));
    }
}

#[test]
fn an_empty_library_and_the_name_of_a_deleted_id_are_no_loss() {
    let Some(context) = spirv_context() else { return };
    assert_eq!(kernel_names(&context, &assemble(START)).unwrap(), "");
    let module = assemble([START, KERNELS, "\nOpName %deleted \"deleted\"", FUNCTIONS].concat());
    assert_eq!(kernel_names(&context, &module).unwrap(), "first;second");
}

#[test]
fn a_binary_that_is_cut_at_any_byte_is_refused() {
    let context = Context::new();
    let whole = binary(&context.build(answering("1"), ""));
    for length in 1..whole.len() {
        assert_eq!(from_binary(&context, &whole[..length]), Err(CL_INVALID_BINARY), "{length} bytes");
    }
}
