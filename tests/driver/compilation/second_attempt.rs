//! The second attempt at OpenCL C 3.0 relaxes the rule for pointers, and never changes which code is compiled.

use crate::helpers::building::answer;
use support::cl::*;
use support::{BuildError, Context, Program};

/// It compiles only where a pointer that names no space is private.
const PRIVATE_POINTERS: &str = "int read(private int *p) { return *p; } int pass(int *p) { return read(p); }";

fn generic_context() -> Option<Context> {
    support::requires("__opencl_c_generic_address_space").then(Context::new)
}

fn build(context: &Context, start: &str, condition: &str, value: &str) -> Result<Program, BuildError> {
    let program = context.program(format!(
        "{start}\nkernel void answer(global int *out) {{\n#if {condition}\n*out = {value};\n#else\n*out = -1;\n#endif\n}}"
    ));
    program.try_build("-cl-std=CL3.0").map(|()| program)
}

const CONDITIONS: [&str; 4] = [
    "defined __opencl_c_generic_address_space",
    "!defined __opencl_c_named_address_space_builtins",
    "__opencl_c_program_scope_global_variables && __opencl_c_atomic_order_seq_cst",
    "defined cl_khr_integer_dot_product",
];

#[test]
fn a_mistake_in_the_devices_branch_fails_the_build() {
    let Some(context) = generic_context() else { return };
    for condition in CONDITIONS.into_iter().chain(["__has_builtin(to_global)"]) {
        for start in ["", PRIVATE_POINTERS] {
            let error = build(&context, start, condition, "misspelt").unwrap_err();
            assert!(error.code == CL_BUILD_PROGRAM_FAILURE && error.log.contains("misspelt"), "{condition}: {error:?}");
        }
    }
}

#[test]
fn source_for_private_pointers_gets_the_devices_branch_and_its_built_ins() {
    let Some(context) = generic_context() else { return };
    let start = format!(
        "{PRIVATE_POINTERS} global atomic_int counter = 30;
         int sum(void) {{
             int pair[] = {{ 2, 4 }};
             float whole;
             fract(5.5f + sizeof __TIME__ * 0, &whole);
             return pass(pair) + vload2(0, pair).y + (int)whole + atomic_fetch_add(&counter, 1);
         }}"
    );
    let program = build(&context, &start, &CONDITIONS.join(" && "), "sum()").unwrap();
    assert_eq!(answer(&context, &program), 41);
    assert!(program.log().starts_with("note: "), "{}", program.log());
}
