//! Channel orders, depths, and the formats that are only read.

use super::images::{described, image_of, read, try_image};
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Context, Queue, QueueExt, check};

fn fill(queue: &Queue, image: &super::images::Image, x: usize, colour: &[f32]) {
    let (origin, region, colour) = ([x, 0, 0], [1; 3], colour.as_ptr().cast());
    // SAFETY: the callers give as many floats as the image's order takes.
    check(unsafe {
        clEnqueueFillImage(queue.raw(), image.raw(), colour, origin.as_ptr(), region.as_ptr(), 0, null(), null_mut())
    });
}

/// Reads texel 0, the border, and a mix of a quarter of texel 0 with the border.
const READERS: &str = "
    constant sampler_t nearest = CLK_ADDRESS_CLAMP, linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
    kernel void sample(image2d_t image, global float4 *out) {
        out[0] = read_imagef(image, (int2)0), out[1] = read_imagef(image, nearest, (int2)-1);
        out[2] = read_imagef(image, linear, (float2)0);
    }
    kernel void fetch(image1d_buffer_t image, global float4 *out) { *out = read_imagef(image, 0); }
    kernel void put(write_only image2d_t image, float4 colour) { write_imagef(image, (int2)0, colour); }";

#[track_caller]
fn assert_sampled(got: &[[f32; 4]], colour: [f32; 4], is_opaque: bool, format: [u32; 2]) {
    let border = [0.0, 0.0, 0.0, f32::from(u8::from(is_opaque))];
    let mixed: [f32; 4] = std::array::from_fn(|lane| 0.25 * colour[lane] + 0.75 * border[lane]);
    let pairs = got.as_flattened().iter().zip([colour, border, mixed].concat());
    assert!(pairs.clone().all(|(got, want)| (got - want).abs() < 0.005), "{format:x?}: {:?}", Vec::from_iter(pairs));
}

#[test]
fn each_order_keeps_its_channels_where_the_specification_says() {
    let context = Context::new();
    let (queue, program, out) = (context.queue(), context.build(READERS, ""), context.empty_buffer::<[f32; 4]>(3));
    let (r, g, b, a) = (51, 102, 153, 204);
    let as_floats = |colour: [u8; 4]| colour.map(|it| f32::from(it) / 255.0);
    let cases: [(u32, &[u8], [u8; 4]); 7] = [
        (CL_A, &[a], [0, 0, 0, a]),
        (CL_RA, &[r, a], [r, 0, 0, a]),
        (CL_INTENSITY, &[r], [r; 4]),
        (CL_LUMINANCE, &[r], [r, r, r, 255]),
        (CL_BGRA, &[b, g, r, a], [r, g, b, a]),
        (CL_ARGB, &[a, r, g, b], [r, g, b, a]),
        (CL_ABGR, &[a, b, g, r], [r, g, b, a]),
    ];
    for (order, stored, seen) in cases {
        let format = [order, CL_UNORM_INT8];
        let image = image_of(&context, format, CL_MEM_OBJECT_IMAGE2D, [2, 1, 1], &[0u32; 2]);
        queue.run(&program.kernel("put"), 1, &[&image, &as_floats([r, g, b, a])]);
        fill(&queue, &image, 1, &as_floats([r, g, b, a]));
        let texels = read::<[u8; 4]>(&queue, &image, [0; 3], [2, 1, 1]).concat();
        assert_eq!(texels[..2 * stored.len()], stored.repeat(2), "{format:x?}");
        queue.run(&program.kernel("sample"), 1, &[&image, &out]);
        assert_sampled(&queue.read(&out), as_floats(seen), order == CL_LUMINANCE, format);

        let buffer = context.buffer(stored);
        let wanted = cl_image_desc { buffer: buffer.raw(), ..described(CL_MEM_OBJECT_IMAGE1D_BUFFER, [1; 3]) };
        queue.run(&program.kernel("fetch"), 1, &[&try_image(&context, 0, format, wanted, null()).unwrap(), &out]);
        assert_sampled(&queue.read(&out)[..1], as_floats(seen), false, format);
    }
}

#[test]
fn srgb_and_packed_formats_are_read_and_filled_but_not_written() {
    let context = Context::new();
    let (queue, program, out) = (context.queue(), context.build(READERS, ""), context.empty_buffer::<[f32; 4]>(3));
    let cases = [
        ([CL_sRGBA, CL_UNORM_INT8], [1.0, 0.215_86, 0.0, 0.2], 0x3300_80ff_u32),
        ([CL_sBGRA, CL_UNORM_INT8], [1.0, 0.215_86, 0.0, 0.2], 0x33ff_8000),
        ([CL_RGB, CL_UNORM_SHORT_565], [1.0, 21.0 / 63.0, 0.0, 1.0], 31 << 11 | 21 << 5),
        ([CL_RGB, CL_UNORM_SHORT_555], [1.0, 0.0, 10.0 / 31.0, 1.0], 31 << 10 | 10),
        ([CL_RGB, CL_UNORM_INT_101010], [0.0, 1.0, 341.0 / 1023.0, 1.0], 1023 << 10 | 341),
    ];
    for (format, colour, stored) in cases {
        let made = |flags| try_image(&context, flags, format, described(CL_MEM_OBJECT_IMAGE2D, [1; 3]), null());
        assert_eq!(made(CL_MEM_READ_WRITE).err(), Some(CL_IMAGE_FORMAT_NOT_SUPPORTED));
        let image = made(CL_MEM_READ_ONLY).unwrap();
        fill(&queue, &image, 0, &colour);
        assert_eq!(read::<u32>(&queue, &image, [0; 3], [1; 3]), [stored], "{format:x?}");
        queue.run(&program.kernel("sample"), 1, &[&image, &out]);
        assert_sampled(&queue.read(&out), colour, format[0] == CL_RGB, format);
    }
}

#[test]
fn a_depth_image_holds_one_float_and_suits_only_its_own_type() {
    let context = Context::new();
    let source = "kernel void halve(image2d_depth_t from, write_only image2d_array_depth_t to) {
        int x = get_global_id(0);
        write_imagef(to, (int4)(x, 0, get_image_array_size(to) - 1, 0), read_imagef(from, (int2)(x, 0)) / 2);
    }";
    let (queue, halve) = (context.queue(), context.build(source, "").kernel("halve"));
    let from = image_of(&context, [CL_DEPTH, CL_UNORM_INT16], CL_MEM_OBJECT_IMAGE2D, [2, 1, 1], &[0u16; 2]);
    let to = image_of(&context, [CL_DEPTH, CL_FLOAT], CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 1, 2], &[9f32; 4]);
    fill(&queue, &from, 1, &[1.0]);
    queue.run(&halve, 2, &[&from, &to]);
    assert_eq!(read::<f32>(&queue, &to, [0; 3], [2, 1, 2]), [9.0, 9.0, 0.0, 0.5]);

    let red = image_of(&context, [CL_R, CL_FLOAT], CL_MEM_OBJECT_IMAGE2D, [1; 3], &[0f32]);
    assert_eq!(support::Argument::set(&red, &halve, 0), CL_INVALID_MEM_OBJECT);
    let volume = try_image(&context, 0, [CL_DEPTH, CL_FLOAT], described(CL_MEM_OBJECT_IMAGE3D, [2; 3]), null());
    assert_eq!(volume.err(), Some(CL_IMAGE_FORMAT_NOT_SUPPORTED));
}
