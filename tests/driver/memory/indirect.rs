//! Launches keep what they reach by pointers that were never declared.

use crate::helpers::common::*;
use crate::memory::svm::{Svm, addressed, allocate, memcpy, with_svm};
use std::sync::mpsc::{self, Receiver};
use support::cl::*;
use support::{Buffer, Context, Queue, QueueExt, QueueReplayExt};

const SOURCE: &str = "
typedef struct { global uint *pointer; } Wrapper;
kernel void in_memory(global const Wrapper *wrapper, global uint *sum) { *sum += *wrapper->pointer; }
kernel void in_struct(Wrapper wrapper, global uint *sum) { *sum += *wrapper.pointer; }
kernel void in_integer(ulong address, global uint *sum) { *sum += *(global uint *)address; }
kernel void before_end(global uint *end, global uint *sum) { *sum += end[-(1 << 18)]; }
kernel void plain(global uint *sum) { *sum += 1; }";
/// An allocation of this many numbers has mappings of its own, which go with it.
const LARGE: usize = 1 << 18;

fn holding(context: &Context, queue: &Queue, first: u32) -> *mut u32 {
    let pointer = allocate(context, 0, LARGE);
    memcpy(queue, pointer, &first, 1, &[]).unwrap().wait();
    pointer
}

fn free(context: &Context, pointer: *mut u32) {
    // SAFETY: the pointer is a live allocation of the context.
    unsafe { clSVMFree(context.raw(), pointer.cast()) };
}

/// Releases a buffer, and gives a channel that hears of its destruction.
fn release(buffer: Buffer<u32>) -> Receiver<()> {
    let (sender, destroyed) = mpsc::channel();
    on_destruction(&buffer, move || _ = sender.send(()));
    destroyed
}

/// Whether its callback has run, once all that are due have.
fn is_destroyed(context: &Context, buffer: &Receiver<()>) -> bool {
    release(context.buffer(&[0])).recv().unwrap();
    buffer.try_recv().is_ok()
}

#[test]
fn freed_shared_memory_lasts_however_the_kernel_finds_it() {
    with_svm(&[], |context, queue| {
        let (program, sum) = (context.build(SOURCE, "-cl-std=CL3.0"), context.buffer(&[0u32]));
        for (index, name) in ["in_memory", "in_struct", "in_integer", "before_end"].into_iter().enumerate() {
            for is_recorded in [false, true] {
                let (pointer, kernel, gate) = (holding(context, queue, 1), program.kernel(name), context.user_event());
                let address = pointer.addr() as u64;
                let (table, end) = (context.buffer(&[address]), Svm(pointer.wrapping_add(LARGE)));
                kernel.set_args(&[[&table as &dyn support::Argument, &address, &address, &end][index], &sum]);
                let buffer = queue.command_buffer();
                if is_recorded {
                    buffer.launch(&kernel, 1, &[]);
                } else {
                    queue.launch(&kernel, 1, &[&gate]);
                }
                buffer.finalize();
                free(context, pointer);
                // This buffer would reuse the address, had it been freed.
                let other = holding(context, &context.queue(), 100);
                queue.replay(&buffer, &[]);
                gate.set_status(CL_COMPLETE);
                queue.finish();
                free(context, other);
            }
        }
        assert_eq!(queue.read(&sum), [8]);
    });
}

#[test]
fn a_replay_keeps_what_was_made_after_the_recording() {
    with_svm(&[], |context, queue| {
        let (table, sum, buffer) = (context.buffer(&[0u64]), context.buffer(&[0u32]), queue.command_buffer());
        buffer.launch(context.build(SOURCE, "-cl-std=CL3.0").kernel("in_memory").set_args(&[&table, &sum]), 1, &[]);
        buffer.finalize();
        let ((target, addresses), gate) = (addressed(context.raw(), &[7]), context.user_event());
        queue.write(&table, &addresses[..1]);
        queue.replay(&buffer, &[&gate]);
        let target = release(target);
        assert!(!is_destroyed(context, &target));
        gate.set_status(CL_COMPLETE);
        assert_eq!(queue.read(&sum), [7]);
        target.recv().unwrap();
    });
}

#[test]
fn only_launches_that_may_reach_a_buffer_keep_it() {
    with_svm(&[], |context, queue| {
        let (program, sum) = (context.build(SOURCE, "-cl-std=CL3.0"), context.buffer(&[0u32]));
        let (gates, other) = ([(); 3].map(|()| context.user_event()), context.queue());
        let (first, first_address) = addressed(context.raw(), &[10]);
        let early = queue.launch(program.kernel("in_integer").set_args(&[&first_address[0], &sum]), 1, &[&gates[0]]);
        let (second, second_address) = addressed(context.raw(), &[100]);
        let late = other.launch(program.kernel("in_integer").set_args(&[&second_address[0], &sum]), 1, &[&gates[1]]);
        queue.launch(program.kernel("plain").set_args(&[&sum]), 1, &[&gates[2]]);
        let [first, second, third] = [first, second, addressed(context.raw(), &[0]).0].map(release);
        assert_eq!([&first, &second, &third].map(|it| is_destroyed(context, it)), [false, false, true]);
        gates[1].set_status(CL_COMPLETE);
        late.wait();
        assert_eq!([&first, &second].map(|it| is_destroyed(context, it)), [false, true]);
        gates[0].set_status(CL_COMPLETE);
        early.wait();
        assert!(is_destroyed(context, &first));
        gates[2].set_status(CL_COMPLETE);
        assert_eq!(queue.read(&sum), [111]);
    });
}
