//! Updates of recorded launches.

use super::in_each_of;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{CommandBuffer, Context, Kernel, Queue, QueueExt, QueueReplayExt, check, create, extension};

const ADD: &str = "kernel void add(global uint *sums, uint step) { sums[get_global_id(0)] += step; }";

fn mutable(queue: &Queue) -> CommandBuffer {
    let properties =
        [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, 0];
    // SAFETY: there is one queue, and the properties end in 0.
    let make = |code| unsafe { extension!(clCreateCommandBufferKHR_t)(1, &queue.raw(), properties.as_ptr(), code) };
    // SAFETY: the new command buffer's reference is ours.
    unsafe { CommandBuffer::from_raw(create(make).unwrap()) }
}

/// Records a launch of so many work-items, and gives a config that changes nothing of it.
fn launch(buffer: &CommandBuffer, kernel: &Kernel, items: usize, properties: &[u64]) -> cl_mutable_dispatch_config_khr {
    // SAFETY: a config is plain data, in which zeros stand for no change. The properties end in 0.
    unsafe {
        let mut config: cl_mutable_dispatch_config_khr = std::mem::zeroed();
        let (record, properties, handle) =
            (extension!(clCommandNDRangeKernelKHR_t), properties.as_ptr(), &mut config.command);
        let (buffer, kernel) = (buffer.raw(), kernel.raw());
        check(record(buffer, null_mut(), properties, kernel, 1, null(), &items, null(), 0, null(), null_mut(), handle));
        config
    }
}

fn update(buffer: &CommandBuffer, configs: &[cl_mutable_dispatch_config_khr]) -> cl_int {
    let types = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; configs.len()];
    let mut pointers: Vec<_> = configs.iter().map(|config| std::ptr::from_ref(config).cast()).collect();
    // SAFETY: the lists are as long as stated, and the callers' configs point to what outlives the call.
    unsafe {
        extension!(clUpdateMutableCommandsKHR_t)(
            buffer.raw(),
            types.len() as u32,
            types.as_ptr(),
            pointers.as_mut_ptr(),
        )
    }
}

fn argument<T>(arg_index: u32, value: &T) -> cl_mutable_dispatch_arg_khr {
    cl_mutable_dispatch_arg_khr { arg_index, arg_size: size_of::<T>(), arg_value: std::ptr::from_ref(value).cast() }
}

#[test]
fn an_update_changes_later_replays_and_not_a_pending_one() {
    in_each_of(&[&[], &[("VULCL_VARIANTS", "eager")]], |context| {
        let (queue, add) = (context.queue(), context.build(ADD, "").kernel("add"));
        let (buffer, sums, others) = (mutable(&queue), context.buffer(&[0u32; 4]), context.buffer(&[0u32; 4]));
        let first = launch(&buffer, add.set_args(&[&sums, &1u32]), 2, &[0]);
        let second = launch(&buffer, add.set_args(&[&sums, &10u32]), 0, &[0]);
        buffer.finalize();
        let gate = context.user_event();
        queue.replay(&buffer, &[&gate]);

        let (target, step) = (others.raw(), 100u32);
        let arguments = [argument(0, &target), argument(1, &step)];
        let redirected = cl_mutable_dispatch_config_khr { num_args: 2, arg_list: arguments.as_ptr(), ..first };
        let moved = cl_mutable_dispatch_config_khr { global_work_offset: &1, global_work_size: &3, ..second };
        check(update(&buffer, &[redirected, moved]));
        queue.replay(&buffer, &[]);
        gate.set_status(CL_COMPLETE);
        assert_eq!([queue.read(&sums), queue.read(&others)], [[1, 11, 10, 10], [100, 100, 0, 0]]);

        // The application's kernel keeps its own arguments.
        queue.launch(&add, 1, &[]);
        assert_eq!(queue.read(&sums)[0], 11);
    });
}

#[test]
fn a_failed_update_changes_nothing_and_arguments_may_come_late() {
    let context = Context::new();
    let (queue, add) = (context.queue(), context.build(ADD, "").kernel("add"));
    let (buffer, sums) = (mutable(&queue), context.buffer(&[0u32; 2]));
    let unset = launch(&buffer, &add, 2, &[0]);
    let only_size = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR, 0];
    let fixed = launch(&buffer, add.set_args(&[&sums, &1u32]), 1, &only_size);
    assert_eq!(update(&buffer, &[unset]), CL_INVALID_OPERATION);
    buffer.finalize();

    let (target, step) = (sums.raw(), 20u32);
    let arguments = [argument(0, &target), argument(1, &step)];
    let given = |config| cl_mutable_dispatch_config_khr { num_args: 2, arg_list: arguments.as_ptr(), ..config };
    assert_eq!(update(&buffer, &[given(unset), given(fixed)]), CL_INVALID_OPERATION);
    let too_wide = cl_mutable_dispatch_config_khr { local_work_size: &(1 << 20), ..given(unset) };
    assert_eq!(update(&buffer, &[too_wide]), CL_INVALID_WORK_ITEM_SIZE);
    let foreign = launch(&mutable(&queue), &add, 1, &[0]);
    assert_eq!(update(&buffer, &[foreign]), CL_INVALID_MUTABLE_COMMAND_KHR);
    assert_eq!(queue.try_replay(&buffer, &[]).err(), Some(CL_INVALID_OPERATION));

    check(update(&buffer, &[given(unset)]));
    queue.replay(&buffer, &[]);
    assert_eq!(queue.read(&sums), [21, 20]);
}
