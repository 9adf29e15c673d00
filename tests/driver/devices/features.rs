//! The host's side of optional features and extensions. `tests/compiler/features` has the kernels' side.

use crate::helpers::building::*;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Context, Queue, QueueExt, Range, check, create, extension_function, in_child, platform};

#[test]
fn each_program_has_variables_of_its_own_and_a_build_starts_them_anew() {
    let context = Context::new();
    if !support::requires("__opencl_c_program_scope_global_variables") {
        return assert_eq!(context.device().info::<usize>(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE), 0);
    }
    let source = format!("int count = 40, spare[9]; {}", answering("++count"));
    let [first, second] = [(); 2].map(|()| context.build(&source, "-cl-std=CL3.0"));
    assert_eq!([&first, &first, &second].map(|program| answer(&context, program)), [41, 42, 41]);
    assert_eq!(build_info::<usize>(&first, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE), 40);
    assert_eq!(answer(&context, &from_binary(&context, &binary(&first)).unwrap()), 41);
    second.try_build("-cl-std=CL3.0").unwrap();
    assert_eq!(answer(&context, &second), 41);
}

#[test]
fn a_pointer_without_a_space_passes_between_objects_of_different_languages() {
    let context = Context::new();
    let caller = "int *bump(int *); kernel void answer(global int *out) { int own = 41; *out = *bump(&own); }";
    let callee = "int *bump(int *at) { ++*at; return at; }";
    for standards in [["CL1.2", "CL3.0"], ["CL3.0", "CL1.2"]] {
        let [caller, callee] = [(caller, standards[0]), (callee, standards[1])]
            .map(|(source, standard)| compile(&context, source, &format!("-cl-std={standard}"), &[]).0);
        assert_eq!(answer(&context, &link(&context, "", &[&caller, &callee]).0.unwrap()), 42);
    }
}

#[test]
fn the_suggested_group_size_is_the_one_that_a_launch_gets() {
    type Suggest =
        unsafe extern "C" fn(cl_command_queue, cl_kernel, cl_uint, *const usize, *const usize, *mut usize) -> cl_int;
    let context = Context::new();
    let address = extension_function("clGetKernelSuggestedLocalWorkSizeKHR");
    // SAFETY: the function of this name has this type.
    let suggest: Option<Suggest> = unsafe { std::mem::transmute(address) };
    let source = "kernel void k(global uint *out) {
        if (get_global_id(0) + get_global_id(1) == 0) out[0] = get_local_size(0), out[1] = get_local_size(1);
    }";
    let (queue, kernel, out) = (context.queue(), context.build(source, "").kernel("k"), context.buffer(&[0u32; 2]));
    // SAFETY: the handles are live, and there is room for two sizes or no place at all.
    let ask =
        |global: [usize; 2], to| unsafe { suggest.unwrap()(queue.raw(), kernel.raw(), 2, null(), global.as_ptr(), to) };
    let mut group = [0; 2];
    assert_eq!(ask([4, 4], group.as_mut_ptr()), CL_INVALID_KERNEL_ARGS);
    for global in [[4096, 2], [30, 14], [101, 3]] {
        queue.run(&kernel, Range::new(&global), &[&out]);
        check(ask(global, group.as_mut_ptr()));
        assert_eq!(queue.read(&out), group.map(|size| size as u32));
    }
    assert_eq!(ask([4, 4], null_mut()), CL_INVALID_VALUE);
}

#[test]
fn a_device_has_the_same_uuids_in_every_process() {
    let device = platform().devices()[0];
    let uuids = [CL_DEVICE_UUID, CL_DRIVER_UUID].map(|name| device.info::<[u8; 16]>(name));
    assert!(!uuids.contains(&[0; 16]) && device.has_extension("cl_khr_device_uuid"));
    assert_eq!(in_child(&[], || print!("{uuids:?}")).assert_success().stdout, format!("{uuids:?}"));
}

#[test]
fn opencl_3_1_has_its_own_language_and_empty_local_arguments() {
    let context = Context::new();
    let has_3_1 = context.device().info::<u32>(CL_DEVICE_NUMERIC_VERSION) == make_version(3, 1, 0);
    let version =
        |options| context.try_build(answering("__OPENCL_C_VERSION__"), options).map(|it| answer(&context, &it));
    assert_eq!(["", "-cl-std=CL3.0"].map(|options| version(options).unwrap()), [120, 300]);
    assert_eq!(
        version("-cl-std=CL3.1").map_err(|it| it.code),
        if has_3_1 { Ok(310) } else { Err(CL_INVALID_BUILD_OPTIONS) }
    );

    let source = "kernel void k(global int *out, local int *none, local int *one) { *one = 42, *out = *one; }";
    let (kernel, queue, out) = (context.build(source, "").kernel("k"), context.queue(), context.buffer(&[0i32]));
    // SAFETY: a local argument has no value.
    let [none, one] =
        [(1, 0), (2, 4)].map(|(index, size)| unsafe { clSetKernelArg(kernel.raw(), index, size, null()) });
    assert_eq!((none, one), (if has_3_1 { CL_SUCCESS } else { CL_INVALID_ARG_SIZE }, CL_SUCCESS));
    if has_3_1 {
        queue.run(&kernel, 1, &[&out]);
        assert_eq!(queue.read(&out), [42]);
    }
}

#[test]
fn queues_take_hints_and_a_low_one_still_runs() {
    let context = Context::new();
    let queue = |priority: u32, throttle: u32| {
        let list = [CL_QUEUE_PRIORITY_KHR, priority.into(), CL_QUEUE_THROTTLE_KHR, throttle.into(), 0];
        let (context, device) = (context.raw(), context.device().raw());
        // SAFETY: the list ends in 0, and the new queue's reference is ours.
        unsafe {
            let made = create(|code| clCreateCommandQueueWithProperties(context, device, list.as_ptr(), code));
            made.map(|raw| Queue::from_raw(raw))
        }
    };
    assert_eq!([queue(3, 1).err(), queue(1, 8).err()], [Some(CL_INVALID_VALUE); 2]);
    let high = queue(CL_QUEUE_PRIORITY_HIGH_KHR, CL_QUEUE_THROTTLE_HIGH_KHR).unwrap();
    let low = queue(CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_THROTTLE_LOW_KHR).unwrap();
    let source = "kernel void take(global int *next, global int *ticket) { *ticket = atomic_inc(next); }";
    let (take, next) = (context.build(source, "").kernel("take"), context.buffer(&[0i32]));
    let tickets = [(); 2].map(|()| context.buffer(&[-1i32]));
    high.run(&take, 1, &[&next, &tickets[0]]);
    let gate = context.user_event();
    let launches = [(&low, &tickets[0]), (&high, &tickets[1])]
        .map(|(queue, ticket)| queue.launch(take.set_args(&[&next, ticket]), 1, &[&gate]));
    gate.set_status(CL_COMPLETE);
    launches.iter().for_each(|launch| launch.wait());
    let mut drawn = tickets.each_ref().map(|ticket| low.read(ticket)[0]);
    drawn.sort_unstable();
    assert_eq!(drawn, [1, 2]);
}
