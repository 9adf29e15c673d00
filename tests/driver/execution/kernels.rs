//! Kernel objects: their arguments, queries and lifetimes.

use crate::helpers::building::{answer, answering};
use std::ptr::null_mut;
use support::cl::*;
use support::{
    Argument, Context, Kernel, Local, QueueExt, Value, check, create, in_child, info, info_string, info_vec,
};

const SOURCE: &str = "
    kernel __attribute__((reqd_work_group_size(2, 1, 1)))
    void scale(global volatile int *restrict out, constant int *in, local long *scratch, unsigned short by) {
        local int fixed[25];
        fixed[get_local_id(0)] = in ? *in : -1;
        scratch[get_local_id(0)] = by;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_local_id(0)] = fixed[1 - get_local_id(0)] * scratch[1 - get_local_id(0)];
    }
    kernel void other(void) {}";

#[test]
fn queries_describe_the_kernel_and_its_arguments() {
    let context = Context::new();
    let program = context.build(SOURCE, "");
    assert_eq!(program.info_string(CL_PROGRAM_KERNEL_NAMES), "scale;other");
    let kernel = program.kernel("scale");
    assert_eq!(kernel.info_string(CL_KERNEL_ATTRIBUTES), "reqd_work_group_size(2,1,1)");
    let arguments = (0..kernel.info(CL_KERNEL_NUM_ARGS)).map(|index| {
        // SAFETY: the buffer has the size stated.
        let query = |name, size, value, out| unsafe { clGetKernelArgInfo(kernel.raw(), index, name, size, value, out) };
        let [type_name, name] = [CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_NAME].map(|name| info_string(name, query));
        let qualifiers = info::<u64>(CL_KERNEL_ARG_TYPE_QUALIFIER, query) as u32;
        (format!("{type_name} {name}"), info(CL_KERNEL_ARG_ADDRESS_QUALIFIER, query), qualifiers)
    });
    let expected = [
        (
            "int* out".to_owned(),
            CL_KERNEL_ARG_ADDRESS_GLOBAL,
            CL_KERNEL_ARG_TYPE_VOLATILE | CL_KERNEL_ARG_TYPE_RESTRICT,
        ),
        ("int* in".into(), CL_KERNEL_ARG_ADDRESS_CONSTANT, CL_KERNEL_ARG_TYPE_CONST),
        ("long* scratch".into(), CL_KERNEL_ARG_ADDRESS_LOCAL, 0),
        ("ushort by".into(), CL_KERNEL_ARG_ADDRESS_PRIVATE, 0),
    ];
    assert_eq!(arguments.collect::<Vec<_>>(), expected);

    // SAFETY: the buffer has the size stated.
    let query =
        |name, size, value, out| unsafe { clGetKernelWorkGroupInfo(kernel.raw(), null_mut(), name, size, value, out) };
    assert_eq!(info_vec::<usize>(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, query), [2, 1, 1]);
    assert!((100..=112).contains(&info::<u64>(CL_KERNEL_LOCAL_MEM_SIZE, query)));
    kernel.set_arg(2, &Local(1000));
    assert!((1100..=1128).contains(&info::<u64>(CL_KERNEL_LOCAL_MEM_SIZE, query)));
}

#[test]
fn a_wrong_argument_is_refused_in_a_sentence_and_the_old_one_stays() {
    let output = in_child(&[("VULCL_LOG", "warn")], || {
        let context = Context::new();
        let (kernel, queue, out) =
            (context.build(SOURCE, "").kernel("scale"), context.queue(), context.buffer(&[0; 2]));
        kernel.set_args(&[&out, &0u64, &Local(16), &3u16]);
        let stale = context.buffer(&[0]).raw() as u64;
        let cases: [(u32, &dyn Argument, cl_int); 9] = [
            (4, &1, CL_INVALID_ARG_INDEX),
            (3, &1, CL_INVALID_ARG_SIZE),
            (3, &Local(2), CL_INVALID_ARG_VALUE),
            (2, &Value(vec![0; 16]), CL_INVALID_ARG_VALUE),
            (0, &1, CL_INVALID_ARG_SIZE),
            (0, &12345u64, CL_INVALID_MEM_OBJECT),
            (0, &stale, CL_INVALID_MEM_OBJECT),
            (0, &(queue.raw() as u64), CL_INVALID_MEM_OBJECT),
            (0, &Context::new().buffer(&[0]), CL_INVALID_CONTEXT),
        ];
        for (index, argument, code) in cases {
            assert_eq!(argument.set(&kernel, index), code, "argument {index}");
        }
        queue.run(&kernel, 2, &[]);
        assert_eq!(queue.read(&out), [-3, -3]);
    });
    let log = output.assert_success().stderr;
    assert!(log.contains("clSetKernelArg: argument 3 `by` of kernel `scale` takes 2 bytes, not 4"), "{log}");
    assert_eq!(log.lines().count(), 9, "{log}");
}

#[test]
fn a_local_argument_may_be_empty_from_opencl_3_1_on() {
    let context = Context::new();
    let kernel = context.build("kernel void mark(global int *out, local int *unused) { *out = 7; }", "").kernel("mark");
    let (out, queue) = (context.buffer(&[0]), context.queue());
    if !context.device().text(CL_DEVICE_VERSION).starts_with("OpenCL 3.1") {
        return assert_eq!(Local(0).set(&kernel, 1), CL_INVALID_ARG_SIZE);
    }
    queue.run(&kernel, 1, &[&out, &Local(0)]);
    assert_eq!(queue.read(&out), [7]);
}

#[test]
fn a_clone_starts_with_the_arguments_and_then_goes_its_own_way() {
    let context = Context::new();
    let (queue, out, input) = (context.queue(), context.buffer(&[0; 2]), context.buffer(&[10]));
    let kernel = context.build(SOURCE, "").kernel("scale");
    kernel.set_args(&[&out, &input, &Local(16), &3u16]);
    // SAFETY: the kernel is live, and the new reference is ours.
    let clone = unsafe { Kernel::from_raw(create(|code| clCloneKernel(kernel.raw(), code)).unwrap()) };
    kernel.set_arg(3, &4u16);
    for (kernel, expected) in [(kernel, 40), (clone, 30)] {
        queue.run(&kernel, 2, &[]);
        assert_eq!(queue.read(&out), [expected; 2]);
    }
}

#[test]
fn a_kernel_keeps_its_program_and_not_its_buffers() {
    let context = Context::new();
    let kernel = context.build(answering("5"), "").kernel("answer");
    kernel.set_arg(0, &context.buffer(&[0]));
    assert!(context.queue().try_launch(&kernel, 1, &[]).is_err());
    let raw = kernel.info::<usize>(CL_KERNEL_PROGRAM) as cl_program;
    // SAFETY: the kernel keeps the program, and the new reference is ours.
    let program = unsafe {
        check(clRetainProgram(raw));
        support::Program::from_raw(raw)
    };
    drop(kernel);
    assert_eq!(answer(&context, &program), 5);
}

#[test]
fn all_of_a_programs_kernels_come_at_once_or_none() {
    let program = Context::new().build(SOURCE, "");
    let (mut kernels, mut count) = ([null_mut(); 2], 0);
    // SAFETY: there is at least the room stated, and the references are ours.
    let kernels = unsafe {
        assert_eq!(clCreateKernelsInProgram(program.raw(), 1, kernels.as_mut_ptr(), &mut count), CL_INVALID_VALUE);
        assert_eq!(create(|code| clCreateKernel(program.raw(), c"scal".as_ptr(), code)), Err(CL_INVALID_KERNEL_NAME));
        program.try_build("").unwrap();
        check(clCreateKernelsInProgram(program.raw(), 2, kernels.as_mut_ptr(), &mut count));
        kernels.map(|raw| Kernel::from_raw(raw))
    };
    assert_eq!(
        (count, kernels.map(|kernel| kernel.info_string(CL_KERNEL_FUNCTION_NAME))),
        (2, ["scale", "other"].map(String::from))
    );
}

#[test]
fn memory_stays_flat_over_100_000_kernels() {
    in_child(&[], || {
        let context = Context::new();
        let (program, out) = (context.build(SOURCE, ""), context.buffer(&[0]));
        let heap_after = |kernels: u32| {
            (0..kernels).for_each(|_| program.kernel("scale").set_arg(0, &out));
            // SAFETY: it has no preconditions.
            let heap = unsafe { libc::mallinfo2() };
            heap.uordblks + heap.hblkhd
        };
        let (before, after) = (heap_after(5000), heap_after(100_000));
        assert!(after < before + 100_000, "the heap grew from {before} to {after} bytes");
    })
    .assert_success();
}
