//! Long copies and fills on a device with a watchdog: cut into slices that the program can't tell from one.

use super::buffers::{Side, copy_box, move_box};
use super::images::{self, R_UINT};
use crate::helpers::common::*;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{ChildOutput, Context, QueueExt, QueueReplayExt, check, rerun, role};

/// Runs `body` in both kinds of memory with slices of 1 ms, which start at about a megabyte or 125 rows. Exactly the
/// commands of these sizes must be cut.
fn sliced(sizes: &[usize], body: impl FnOnce(&Context)) {
    let context = Context::new();
    if role().is_some() {
        return body(&context);
    }
    for mode in ["shared", "staged"] {
        let settings = [("VULCL_MEMORY", mode), ("VULCL_SLICE_MS", "1"), ("VULCL_LOG", "vulcl::slice=debug")];
        let log = ChildOutput::of(rerun(mode).envs(settings)).assert_success().stderr;
        let firsts = log.lines().filter(|line| line.contains("bytes 0.."));
        let cut: Vec<usize> = firsts.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
        assert_eq!(cut, sizes, "{log}");
    }
}

#[test]
fn long_copies_and_fills_of_buffers_are_sliced_with_the_same_results() {
    const LEN: usize = 6_000_000;
    sliced(&[LEN, LEN - 128, 3_000_001, 3 * 900 * 4], |context| {
        let (queue, source) = (context.queue_with(CL_QUEUE_PROFILING_ENABLE), random_bytes(1, LEN));
        let (from, to, mut model) = (context.buffer(&source), context.empty_buffer::<u8>(LEN), vec![5; LEN]);
        let first = fill(&queue, &to, &[5], 0, LEN).unwrap();
        let second = fill(&queue, &to, &source[..64], 64, LEN - 128).unwrap();
        model[64..LEN - 64].copy_from_slice(&source[..64].repeat(LEN / 64 - 2));
        let third = copy(&queue, (&from, 7), (&to, 1001), 3_000_001).unwrap();
        model[1001..][..3_000_001].copy_from_slice(&source[7..][..3_000_001]);
        // It has few bytes, but many rows.
        let (region, sides) = ([3, 900, 4], [Side([1, 2, 3], 10, 10_000), Side([5, 0, 1], 1000, 1_000_000)]);
        check(copy_box(&queue, region, (&from, sides[0]), (&to, sides[1])));
        move_box(region, (&source, sides[0]), (&mut model, sides[1]));
        fill(&queue, &to, &[9], 0, 500_000).unwrap();
        model[..500_000].fill(9);
        assert!(queue.read(&to) == model);
        let times = [first, second, third]
            .map(|it| [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END].map(|at| it.time(at)));
        assert!(times.as_flattened().is_sorted(), "{times:?}");
    });
}

#[test]
fn long_copies_and_fills_of_images_are_sliced_with_the_same_results() {
    const REGION: [usize; 3] = [590, 500, 2];
    sliced(&[590 * 500 * 2 * 4; 4], |context| {
        let (queue, size) = (context.queue(), [600, 510, 3]);
        let texels: Vec<u32> = (0..600 * 510 * 3).collect();
        let [one, other] = [(); 2].map(|()| images::image_of(context, R_UINT, CL_MEM_OBJECT_IMAGE3D, size, &texels));
        let between = context.empty_buffer::<u32>(REGION.iter().product());
        let (near, far, colour) = ([1, 2, 0], [7, 9, 1], [77u32; 4]);
        let (wanted, raw) = (images::read::<u32>(&queue, &one, near, REGION), queue.raw());
        let [at, to, region] = [&near, &far, &REGION].map(|it| it.as_ptr());
        // SAFETY: the handles are live, and each list has three values.
        unsafe {
            check(clEnqueueCopyImage(raw, one.raw(), other.raw(), at, to, region, 0, null(), null_mut()));
            check(clEnqueueCopyImageToBuffer(raw, other.raw(), between.raw(), to, region, 0, 0, null(), null_mut()));
            check(clEnqueueFillImage(raw, other.raw(), colour.as_ptr().cast(), to, region, 0, null(), null_mut()));
            check(clEnqueueCopyBufferToImage(raw, between.raw(), one.raw(), 0, to, region, 0, null(), null_mut()));
        }
        assert!(queue.read(&between) == wanted && images::read::<u32>(&queue, &one, far, REGION) == wanted);
        let is_filled = |n: u32| (7..597).contains(&(n % 600)) && (9..509).contains(&(n / 600 % 510)) && n >= 600 * 510;
        let filled = texels.iter().map(|&n| if is_filled(n) { 77 } else { n });
        assert!(images::read::<u32>(&queue, &other, [0; 3], size).into_iter().eq(filled));
    });
}

#[test]
fn a_command_buffer_slices_them_in_every_replay() {
    const LEN: usize = 4 << 20;
    sliced(&[LEN; 4], |context| {
        let (queue, [one, other]) = (context.queue(), [(); 2].map(|()| context.empty_buffer::<u32>(LEN / 4)));
        let commands = queue.command_buffer();
        let filled = commands.fill((&one, 0), &7u32.to_ne_bytes(), LEN, &[]).unwrap();
        commands.copy((&one, 0), (&other, 0), LEN, &[filled]).unwrap();
        commands.finalize();
        for _ in 0..2 {
            queue.write(&other, &vec![0; LEN / 4]);
            queue.replay(&commands, &[]).wait();
            assert!(queue.read(&other) == vec![7; LEN / 4]);
        }
    });
}
