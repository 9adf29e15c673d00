//! A program from a binary is built by its first use, and each call gets what it would get alone.

use crate::helpers::building::*;
use std::ptr::null_mut;
use std::sync::Barrier;
use support::cl::*;
use support::{Context, Kernel, Program, check};

fn count_kernels(program: &Program) {
    assert_eq!(program.info::<usize>(CL_PROGRAM_NUM_KERNELS), 1);
    assert_eq!(program.info_string(CL_PROGRAM_KERNEL_NAMES), "answer");
}

fn create_kernel(program: &Program) {
    program.kernel("answer");
}

fn create_all_kernels(program: &Program) {
    let mut kernel = null_mut();
    // SAFETY: there is room for one kernel, whose reference is ours.
    unsafe {
        check(clCreateKernelsInProgram(program.raw(), 1, &mut kernel, null_mut()));
        Kernel::from_raw(kernel);
    }
}

fn build(program: &Program) {
    program.try_build("").unwrap();
}

fn build_unless_there_is_a_kernel(program: &Program) {
    assert!([Ok(()), Err(CL_INVALID_OPERATION)].contains(&program.try_build("").map_err(|error| error.code)));
}

#[test]
fn uses_and_builds_take_turns() {
    Workshop::run(&[("VULCL_CACHE_MB", "0")], |workshop| {
        let context = Context::new();
        let bytes = binary(&context.build(answering("42"), ""));
        // With another compiler the binary has no shortcut, and each build lasts long enough to be met.
        workshop.use_real_compiler();
        let races: [[fn(&Program); 4]; 3] = [
            [create_kernel, create_kernel, create_all_kernels, count_kernels],
            [count_kernels, count_kernels, build, build],
            [create_kernel, create_all_kernels, count_kernels, build_unless_there_is_a_kernel],
        ];
        for calls in races.into_iter().cycle().take(30) {
            let (program, together) = (&from_binary(&context, &bytes).unwrap(), &Barrier::new(calls.len()));
            std::thread::scope(|scope| {
                for call in calls {
                    scope.spawn(move || {
                        together.wait();
                        call(program);
                    });
                }
            });
            assert_eq!(build_info::<i32>(program, CL_PROGRAM_BUILD_STATUS), CL_BUILD_SUCCESS);
        }
    });
}

#[test]
fn the_first_use_leaves_the_binary_at_the_size_that_was_reported() {
    Workshop::run(&[], |workshop| {
        let context = Context::new();
        let bytes = binary(&context.build(answering("42"), ""));
        workshop.use_real_compiler();
        let program = from_binary(&context, &bytes).unwrap();
        let before = binary(&program);
        assert_eq!((answer(&context, &program), binary(&program)), (42, before));
    });
}
