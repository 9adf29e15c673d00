//! Buffers and images that take several allocations, on a device whose allocations are made to look small.

use super::images::{R_UINT, image_of, read};
use crate::helpers::edited_vulkan;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Buffer, Context, QueueExt, check, create, in_child};

const ALLOCATION_BYTES: usize = 32 << 20;
/// Two whole pieces and part of a third.
const WORDS: usize = ALLOCATION_BYTES / 4 * 5 / 2;
const SEAM: usize = ALLOCATION_BYTES / 4;

fn with_small_allocations(body: impl FnOnce(&Context)) {
    let output = in_child(&[("VULCL_DEVICE_PROFILE", "")], || {
        edited_vulkan::with_largest_allocation(ALLOCATION_BYTES as u64);
        let context = Context::new();
        match context.device().info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) > 8 * WORDS as u64 {
            true => body(&context),
            false => support::skip_without("sparse binding"),
        }
    });
    output.assert_success();
}

#[test]
fn every_command_works_across_a_buffers_seams() {
    with_small_allocations(|context| {
        let source = "kernel void add(global uint *words, uint step) { words[get_global_id(0)] += step; }";
        let (queue, add) = (context.queue(), context.build(source, "").kernel("add"));
        let mut expected = Vec::from_iter(0..WORDS as u32);
        let words = context.buffer(&expected);
        queue.run(&add, WORDS, &[&words, &1u32]);
        expected.iter_mut().for_each(|word| *word += 1);

        let between = context.empty_buffer::<u32>(40);
        let (raw, own, region) = (queue.raw(), words.raw(), [4 * (2 * SEAM - 64), 512]);
        // SAFETY: every range lies in the buffer, the map blocks, and the sub-buffer's one reference is ours.
        let part = unsafe {
            let pattern = [7u32, 8].as_ptr().cast();
            check(clEnqueueFillBuffer(raw, own, pattern, 8, 4 * (SEAM - 8), 64, 0, null(), null_mut()));
            check(clEnqueueCopyBuffer(raw, own, between.raw(), 4 * (SEAM - 20), 0, 160, 0, null(), null_mut()));
            check(clEnqueueCopyBuffer(raw, between.raw(), own, 0, 4 * (2 * SEAM - 30), 160, 0, null(), null_mut()));
            let (flags, start) = (CL_MAP_READ | CL_MAP_WRITE, 4 * (SEAM - 1));
            let map = |code| clEnqueueMapBuffer(raw, own, CL_TRUE, flags, start, 8, 0, null(), null_mut(), code);
            let mapped = create(map).unwrap();
            assert_eq!(mapped.cast::<[u32; 2]>().replace([1, 2]), [8, 7]);
            check(clEnqueueUnmapMemObject(raw, own, mapped, 0, null(), null_mut()));
            let part = |code| clCreateSubBuffer(own, 0, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast(), code);
            Buffer::<u32>::from_raw(create(part).unwrap())
        };
        queue.run(&add, 128, &[&part, &100u32]);
        expected[SEAM - 8..][..16].copy_from_slice(&[7, 8].repeat(8));
        expected.copy_within(SEAM - 20..SEAM + 20, 2 * SEAM - 30);
        expected[SEAM - 1..][..2].copy_from_slice(&[1, 2]);
        expected[2 * SEAM - 64..][..128].iter_mut().for_each(|word| *word += 100);
        assert!(queue.read(&words) == expected);
    });
}

#[test]
fn a_pointer_allocation_and_an_image_take_several_allocations_too() {
    with_small_allocations(|context| {
        let source = "kernel void spread(global const uint *words, write_only image2d_t image) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imageui(image, at, words[at.y * get_global_size(0) + at.x] + 1);
        }";
        let (queue, spread, size) =
            (context.queue(), context.build(source, "").kernel("spread"), [4096, WORDS / 4096, 1]);
        let image = image_of(context, R_UINT, CL_MEM_OBJECT_IMAGE2D, size, &vec![0u32; WORDS]);
        let numbers = Vec::from_iter(0..WORDS as u32);
        // SAFETY: the allocation has room for the numbers, the copy blocks, and the launch ends before the free.
        unsafe {
            let (words, from) = (clSVMAlloc(context.raw(), CL_MEM_READ_WRITE, 4 * WORDS, 0), numbers.as_ptr().cast());
            check(clEnqueueSVMMemcpy(queue.raw(), CL_TRUE, words, from, 4 * WORDS, 0, null(), null_mut()));
            check(clSetKernelArgSVMPointer(spread.raw(), 0, words));
            spread.set_arg(1, &image);
            queue.launch(&spread, support::Range::new(&size[..2]), &[]).wait();
            clSVMFree(context.raw(), words);
        }
        assert!(read::<u32>(&queue, &image, [0; 3], size).into_iter().eq(1..=WORDS as u32));
    });
}

#[test]
fn the_error_for_a_larger_buffer_names_the_limit() {
    let output = in_child(&[("VULCL_LOG", "warn")], || {
        let context = Context::new();
        let largest = context.device().info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        // SAFETY: there is no host pointer.
        let made = create(|code| unsafe { clCreateBuffer(context.raw(), 0, largest as usize + 1, null_mut(), code) });
        assert_eq!(made.err(), Some(CL_INVALID_BUFFER_SIZE));
        print!("{largest}");
    });
    let output = output.assert_success();
    assert!(output.stderr.contains(&format!("1 to {} bytes", output.stdout)), "{}", output.stderr);
}
