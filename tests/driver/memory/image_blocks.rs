//! The bytes of 2D images: as those of a buffer, and as the blocks that Intel's sub-groups move.

use super::images::{Image, R_UINT, described, read, try_image};
use crate::helpers::common::*;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Buffer, Context, QueueExt, QueueReplayExt, Range, check};

const WIDTH: usize = 20;
const HEIGHT: usize = 6;
const PITCH: usize = 23;

fn image_of<T>(
    context: &Context,
    buffer: &Buffer<T>,
    format: [u32; 2],
    size: [usize; 2],
    row_bytes: usize,
) -> Result<Image, cl_int> {
    let shape = described(CL_MEM_OBJECT_IMAGE2D, [size[0], size[1], 1]);
    try_image(context, 0, format, cl_image_desc { image_row_pitch: row_bytes, buffer: buffer.raw(), ..shape }, null())
}

#[test]
fn an_image_of_a_buffer_is_the_same_memory() {
    const FLIP: &str = "kernel void flip(read_only image2d_t from, write_only image2d_t to) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x != 7) write_imageui(to, (int2)(x, y), read_imageui(from, (int2)(x, get_image_height(from) - 1 - y)));
    }";
    in_each_memory_mode(|| {
        let context = Context::new();
        let (queue, flip) = (context.queue(), context.build(FLIP, "").kernel("flip"));
        let (whole, target) =
            (context.buffer(&[0u32; 32 + PITCH * HEIGHT]), context.buffer(&[9999u32; PITCH * HEIGHT]));
        let source = sub_buffer(&whole, 0, 128, 4 * PITCH * HEIGHT).unwrap();
        let [from, to] =
            [&source, &target].map(|it| image_of(&context, it, R_UINT, [WIDTH, HEIGHT], 4 * PITCH).unwrap());
        let (range, recorded) = (Range::new(&[WIDTH, HEIGHT]), queue.command_buffer());
        recorded.launch(flip.set_args(&[&from, &to]), range.clone(), &[]);
        recorded.finalize();
        for turn in 0..2 {
            queue.write(&source, &Vec::from_iter(turn..turn + (PITCH * HEIGHT) as u32));
            _ = if turn == 0 { queue.launch(&flip, range.clone(), &[]) } else { queue.replay(&recorded, &[]) };
            let texel = |x, y| if x == 7 || x >= WIDTH { 9999 } else { turn + (x + PITCH * (HEIGHT - 1 - y)) as u32 };
            assert_eq!(
                queue.read(&target),
                Vec::from_iter((0..PITCH * HEIGHT).map(|at| texel(at % PITCH, at / PITCH)))
            );
            assert_eq!(read::<u32>(&queue, &to, [1, 2, 0], [1, 2, 1]), [texel(1, 2), texel(1, 3)]);
        }

        let (own, colour) =
            (super::images::image_of(&context, R_UINT, CL_MEM_OBJECT_IMAGE2D, [2, 2, 1], &[0u32; 4]), [5u32; 4]);
        let [zero, corner, square] = [&[0, 0, 0], &[1, 1, 0], &[2, 2, 1]].map(|it| it.as_ptr());
        // SAFETY: the handles are live, and each origin, region and colour has all its values.
        unsafe {
            check(clEnqueueFillImage(
                queue.raw(),
                from.raw(),
                colour.as_ptr().cast(),
                zero,
                square,
                0,
                null(),
                null_mut(),
            ));
            check(clEnqueueCopyImage(queue.raw(), from.raw(), own.raw(), corner, zero, square, 0, null(), null_mut()));
            check(clEnqueueCopyImage(queue.raw(), own.raw(), to.raw(), zero, zero, square, 0, null(), null_mut()));
        }
        let words = queue.read(&target);
        assert_eq!([0, 1, PITCH, PITCH + 1].map(|at| words[at] as usize), [5, PITCH + 3, 2 * PITCH + 2, 2 * PITCH + 3]);
        for (height, row_bytes) in [(HEIGHT + 1, 4 * PITCH), (HEIGHT, 4 * WIDTH - 4), (HEIGHT, 4 * WIDTH + 2)] {
            assert_eq!(
                image_of(&context, &target, R_UINT, [WIDTH, height], row_bytes).err(),
                Some(CL_INVALID_IMAGE_DESCRIPTOR)
            );
        }
    });
}

#[test]
fn sub_groups_move_an_images_bytes_whatever_its_format() {
    const ROW: usize = 512;
    const MOVE: &str = "kernel void move(read_only image2d_t from, write_only image2d_t to) {
        int first = get_global_id(0) - get_sub_group_local_id();
        intel_sub_group_block_write2(to, (int2)(4 * first, 0), intel_sub_group_block_read2(from, (int2)(4 * first + 3, 2)));
        intel_sub_group_block_write_uc(to, (int2)(first, 2), intel_sub_group_block_read_uc(from, (int2)(first + 1, 0)));
        intel_sub_group_block_write_us(to, (int2)(2 * first + 64, 2), intel_sub_group_block_read_us(from, (int2)(2 * first + 1, -5)));
        intel_sub_group_block_write_ul2(to, (int2)(8 * first, 3), intel_sub_group_block_read_ul2(from, (int2)(8 * first, 1)));
    }";
    if !support::requires("cl_intel_subgroups") {
        return;
    }
    let (context, bytes) = (Context::new(), random_bytes(3, 4 * ROW));
    let (queue, kernel) = (context.queue(), context.build(MOVE, "").kernel("move"));
    let mut wanted = vec![0; 4 * ROW];
    for (to, from, count) in
        [(0, 2 * ROW + 3, 256), (ROW, 3 * ROW + 3, 256), (2 * ROW, 1, 64), (2 * ROW + 64, 1, 128), (3 * ROW, ROW, ROW)]
    {
        wanted[to..][..count].copy_from_slice(&bytes[from..][..count]);
    }
    for (format, texel) in
        [([CL_R, CL_SNORM_INT8], 1), ([CL_R, CL_HALF_FLOAT], 2), ([CL_BGRA, CL_UNORM_INT8], 4), ([CL_R, CL_FLOAT], 4)]
    {
        let target = context.buffer(&[0u8; 4 * ROW]);
        let shape = described(CL_MEM_OBJECT_IMAGE2D, [ROW / texel, 4, 1]);
        let from = try_image(&context, CL_MEM_COPY_HOST_PTR, format, shape, bytes.as_ptr().cast()).unwrap();
        let to = image_of(&context, &target, format, [ROW / texel, 4], 0).unwrap();
        queue.run(&kernel, Range::new(&[64]).local(&[64]), &[&from, &to]);
        assert!(queue.read(&target) == wanted, "{format:x?}");
    }
}
