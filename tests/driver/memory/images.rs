//! Images and samplers, against the specification's formulas worked out on the host.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use support::cl::*;
use support::{Buffer, Context, Pod, Queue, QueueExt, Range, check, create};

/// A memory object that is an image. The buffer wrapper holds its reference, and passes it to kernels.
pub type Image = Buffer<u8>;

const RGBA_FLOAT: [u32; 2] = [CL_RGBA, CL_FLOAT];
pub const R_UINT: [u32; 2] = [CL_R, CL_UNSIGNED_INT32];

/// `size` has an array's layers after its axes.
pub fn described(image_type: cl_mem_object_type, [x, y, z]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: x,
        image_height: y,
        image_depth: z,
        image_array_size: if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { y } else { z },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

pub fn try_image(
    context: &Context,
    flags: cl_mem_flags,
    format: [u32; 2],
    wanted: cl_image_desc,
    host: *const c_void,
) -> Result<Image, i32> {
    // SAFETY: the callers' host memory holds the image, and outlives it. The wrapper takes the one reference.
    unsafe {
        create(|code| clCreateImage(context.raw(), flags, format.as_ptr().cast(), &wanted, host.cast_mut(), code))
            .map(|raw| Image::from_raw(raw))
    }
}

pub fn image_of<T: Pod>(
    context: &Context,
    format: [u32; 2],
    kind: cl_mem_object_type,
    size: [usize; 3],
    texels: &[T],
) -> Image {
    try_image(context, CL_MEM_COPY_HOST_PTR, format, described(kind, size), texels.as_ptr().cast()).unwrap()
}

pub fn read<T: Pod>(queue: &Queue, image: &Image, origin: [usize; 3], region: [usize; 3]) -> Vec<T> {
    let mut texels = vec![T::zeroed(); region.iter().product()];
    let (origin, region, to) = (origin.as_ptr(), region.as_ptr(), texels.as_mut_ptr().cast());
    // SAFETY: `T` is a texel, so there is room for the region.
    check(unsafe {
        clEnqueueReadImage(queue.raw(), image.raw(), CL_TRUE, origin, region, 0, 0, to, 0, null(), null_mut())
    });
    texels
}

fn places([x, y, z]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..x * y * z).map(move |n| [n % x, n / x % y, n / (x * y)])
}

fn label([x, y, z]: [usize; 3]) -> u32 {
    (1 + x + 100 * y + 10_000 * z) as u32
}

/// The texels of one axis that a coordinate reads, with their weights. `None` is the border.
fn taps(addressing: u32, filter: u32, s: f32, size: usize) -> Vec<(Option<usize>, f32)> {
    let folded = match addressing {
        CL_ADDRESS_REPEAT => s - s.floor(),
        CL_ADDRESS_MIRRORED_REPEAT => (s - 2.0 * (0.5 * s).round_ties_even()).abs(),
        _ => s,
    };
    let (u, size) = (folded * size as f32, size as i64);
    let index = |i: i64| match addressing {
        CL_ADDRESS_REPEAT => Some(i.rem_euclid(size) as usize),
        CL_ADDRESS_CLAMP => (0..size).contains(&i).then_some(i as usize),
        _ => Some(i.clamp(0, size - 1) as usize),
    };
    if filter == CL_FILTER_NEAREST {
        return vec![(index(u.floor() as i64), 1.0)];
    }
    let low = (u - 0.5).floor();
    vec![(index(low as i64), 1.0 - (u - 0.5 - low)), (index(low as i64 + 1), u - 0.5 - low)]
}

#[test]
fn every_sampler_reads_every_kind_of_image_as_specified() {
    let context = Context::new();
    let queue = context.queue();
    let kinds = [
        (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", 1, [8, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xy", 1, [8, 3, 1]),
        (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", 2, [8, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", 2, [8, 4, 3]),
        (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", 3, [8, 4, 2]),
    ];
    // Steps of 1/64 give weights that any GPU's filter holds exactly.
    let points: Vec<[f32; 4]> =
        (0..600).map(|n| [7, 11, 13, 0].map(|step| (n * step % 251 - 100) as f32 / 64.0)).collect();
    for (kind, name, lanes, axes, size) in kinds {
        let texels: Vec<f32> = places(size).map(|place| label(place) as f32).collect();
        let image = image_of(&context, [CL_R, CL_FLOAT], kind, size, &texels);
        let source = format!(
            "kernel void k(global float4 *out, global float4 *at, {name} image, sampler_t sampler)
             {{ out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].{lanes}); }}"
        );
        let (kernel, out) = (context.build(&source, "").kernel("k"), context.empty_buffer::<[f32; 4]>(points.len()));
        let clamps = [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP].into_iter().flat_map(|it| [(it, false), (it, true)]);
        for (addressing, normalised) in clamps.chain([(CL_ADDRESS_REPEAT, true), (CL_ADDRESS_MIRRORED_REPEAT, true)]) {
            let scale = |axis| if axis < axes && !normalised { size[axis] as f32 } else { 1.0 };
            let given: Vec<[f32; 4]> =
                points.iter().map(|at| std::array::from_fn(|axis| at[axis] * scale(axis))).collect();
            for filter in [CL_FILTER_NEAREST, CL_FILTER_LINEAR] {
                let (coordinates, mode) = (CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE);
                let settings = [coordinates, normalised.into(), mode, addressing, CL_SAMPLER_FILTER_MODE, filter, 0]
                    .map(u64::from);
                // SAFETY: the list ends with 0.
                let sampler =
                    create(|code| unsafe { clCreateSamplerWithProperties(context.raw(), settings.as_ptr(), code) });
                let sampler = sampler.unwrap();
                queue.run(&kernel, points.len(), &[&out, &context.buffer(&given), &image, &[sampler.addr()]]);
                // SAFETY: this is the sampler's one reference.
                check(unsafe { clReleaseSampler(sampler) });
                for (at, got) in points.iter().zip(queue.read(&out)) {
                    let [x, y, z] = [0, 1, 2].map(|axis| match axis < axes {
                        true => taps(addressing, filter, at[axis], size[axis]),
                        false => vec![(Some((at[axis].round_ties_even().max(0.0) as usize).min(size[axis] - 1)), 1.0)],
                    });
                    let corners = places([x.len(), y.len(), z.len()]).map(|[i, j, k]| [x[i], y[j], z[k]]);
                    let term =
                        |[x, y, z]: [(Option<usize>, f32); 3]| Some(label([x.0?, y.0?, z.0?]) as f32 * x.1 * y.1 * z.1);
                    let want: f32 = corners.filter_map(term).sum();
                    let slack = if filter == CL_FILTER_LINEAR { texels[texels.len() - 1] / 200.0 } else { 0.0 };
                    assert!(
                        (got[0] - want).abs() <= slack && got[1..3] == [0.0; 2] && (got[3] - 1.0).abs() < 1e-6,
                        "{name} at {at:?} with {addressing:#x}, {filter:#x}, normalised {normalised}: {got:?}, not {want}"
                    );
                }
            }
        }
    }
}

#[test]
fn kernels_and_fills_convert_and_saturate_alike() {
    let context = Context::new();
    let queue = context.queue();
    let source = "#define BOTH(T, s) \\
        kernel void put##s(write_only image2d_t image, T colour) { write_image##s(image, (int2)(1, 0), colour); } \\
        kernel void get##s(image2d_t image, global T *out) { *out = read_image##s(image, (int2)(1, 0)); }
        BOTH(float4, f) BOTH(int4, i) BOTH(uint4, ui)";
    let program = context.build(source, "");
    let floats = |colour: [f32; 4]| colour.map(f32::to_bits);
    let ints = |colour: [i32; 4]| colour.map(|it| it as u32);
    /// The format, the functions' suffix, the colour given, the bytes stored, and the colour read back.
    type Case = ([u32; 2], &'static str, [u32; 4], &'static [u8], [u32; 4]);
    let cases: [Case; 6] = [
        ([CL_BGRA, CL_UNORM_INT8], "f", floats([2.0, 0.0, -1.0, 1.0]), &[0, 0, 255, 255], floats([1.0, 0.0, 0.0, 1.0])),
        (
            [CL_RG, CL_SNORM_INT16],
            "f",
            floats([1.0, -1.0, 9.0, 9.0]),
            &[255, 127, 1, 128],
            floats([1.0, -1.0, 0.0, 1.0]),
        ),
        (
            [CL_RG, CL_HALF_FLOAT],
            "f",
            floats([1.5, -2.0, 9.0, 9.0]),
            &[0, 0x3e, 0, 0xc0],
            floats([1.5, -2.0, 0.0, 1.0]),
        ),
        ([CL_RGBA, CL_SIGNED_INT8], "i", ints([300, -300, -5, 5]), &[127, 128, 251, 5], ints([127, -128, -5, 5])),
        ([CL_RG, CL_UNSIGNED_INT16], "ui", [70_000, 258, 9, 9], &[255, 255, 2, 1], [65_535, 258, 0, 1]),
        ([CL_R, CL_SIGNED_INT32], "i", ints([-2, 9, 9, 9]), &[254, 255, 255, 255], ints([-2, 0, 0, 1])),
    ];
    for (format, suffix, colour, stored, seen) in cases {
        let image = image_of(&context, format, CL_MEM_OBJECT_IMAGE2D, [3, 1, 1], &[0u32; 3]);
        queue.run(&program.kernel(&format!("put{suffix}")), 1, &[&image, &colour]);
        let (origin, region) = ([2, 0, 0], [1; 3]);
        // SAFETY: the colour has four words.
        check(unsafe {
            clEnqueueFillImage(
                queue.raw(),
                image.raw(),
                colour.as_ptr().cast(),
                origin.as_ptr(),
                region.as_ptr(),
                0,
                null(),
                null_mut(),
            )
        });
        assert_eq!(
            read::<[u8; 4]>(&queue, &image, [0; 3], [3, 1, 1]).concat(),
            [&[0; 4], stored, stored].concat(),
            "{format:x?}"
        );
        let out = context.empty_buffer::<u32>(4);
        queue.run(&program.kernel(&format!("get{suffix}")), 1, &[&image, &out]);
        assert_eq!(queue.read(&out), seen, "{format:x?}");
    }
}

#[test]
fn a_box_travels_through_volumes_arrays_and_a_buffer_at_an_odd_offset() {
    let context = Context::new();
    let queue = context.queue();
    // Large enough that moving the whole takes several chunks.
    let (size, region) = ([99, 90, 70], [7, 5, 3]);
    let labels: Vec<u32> = places(size).map(label).collect();
    let volume = image_of(&context, R_UINT, CL_MEM_OBJECT_IMAGE3D, size, &labels);
    assert!(read::<u32>(&queue, &volume, [0; 3], size) == labels);
    let array = image_of(&context, R_UINT, CL_MEM_OBJECT_IMAGE2D_ARRAY, [9, 9, 4], &[0u32; 324]);
    let buffer = context.empty_buffer::<u8>(1000);
    let (q, [from, between, to, all]) =
        (queue.raw(), [&[2, 3, 4], &[1, 2, 1], &[50, 0, 60], &region].map(|it| it.as_ptr()));
    for offset in [3, 8] {
        // SAFETY: each origin and region has three values.
        unsafe {
            check(clEnqueueCopyImage(q, volume.raw(), array.raw(), from, between, all, 0, null(), null_mut()));
            check(clEnqueueCopyImageToBuffer(
                q,
                array.raw(),
                buffer.raw(),
                between,
                all,
                offset,
                0,
                null(),
                null_mut(),
            ));
            check(clEnqueueCopyBufferToImage(q, buffer.raw(), volume.raw(), offset, to, all, 0, null(), null_mut()));
        }
        let want: Vec<u32> = places(region).map(|[x, y, z]| label([x + 2, y + 3, z + 4])).collect();
        assert_eq!(queue.read(&buffer)[offset..][..420], *support::bytemuck::cast_slice::<_, u8>(&want));
        assert_eq!(read::<u32>(&queue, &volume, [50, 0, 60], region), want);
    }
}

#[test]
fn a_map_points_into_the_hosts_memory_and_moves_only_its_box() {
    let context = Context::new();
    let queue = context.queue();
    let mut host = vec![7u32; 6 * 3];
    let wanted = cl_image_desc { image_row_pitch: 24, ..described(CL_MEM_OBJECT_IMAGE2D, [4, 3, 1]) };
    let image = try_image(&context, CL_MEM_USE_HOST_PTR, R_UINT, wanted, host.as_mut_ptr().cast()).unwrap();
    let source = "kernel void k(write_only image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(image, at, 1 + at.x + 100 * at.y + 1000 * get_image_width(image) * get_image_height(image)); }";
    queue.run(&context.build(source, "").kernel("k"), Range::new(&[4, 3]), &[&image]);
    let (mut pitch, origin, region, flags) = (0, [1, 1, 0], [2, 2, 1], CL_MAP_READ | CL_MAP_WRITE);
    // SAFETY: the map covers the word that is written, and is ended before `host` is read.
    unsafe {
        let (q, origin, region) = (queue.raw(), origin.as_ptr(), region.as_ptr());
        let map = |code| {
            clEnqueueMapImage(
                q,
                image.raw(),
                CL_TRUE,
                flags,
                origin,
                region,
                &mut pitch,
                null_mut(),
                0,
                null(),
                null_mut(),
                code,
            )
        };
        let mapped = create(map).unwrap();
        assert_eq!((mapped.cast(), pitch), (host.as_mut_ptr().add(7), 24));
        mapped.cast::<u32>().write(5);
        check(clEnqueueUnmapMemObject(q, image.raw(), mapped, 0, null(), null_mut()));
    }
    assert_eq!(read::<u32>(&queue, &image, [0, 1, 0], [4, 1, 1]), [12_101, 5, 12_103, 12_104]);
    assert_eq!(host[6..], [7, 5, 12_103, 7, 7, 7, 7, 12_202, 12_203, 7, 7, 7]);
}

#[test]
fn an_image_of_a_buffer_shares_its_bytes() {
    let context = Context::new();
    let queue = context.queue();
    let buffers = [[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], [0.0; 8]].map(|values| context.buffer(&values));
    let [from, to] = buffers.each_ref().map(|buffer| {
        let wanted = cl_image_desc { buffer: buffer.raw(), ..described(CL_MEM_OBJECT_IMAGE1D_BUFFER, [2, 1, 1]) };
        try_image(&context, 0, RGBA_FLOAT, wanted, null()).unwrap()
    });
    let source = "kernel void k(image1d_buffer_t from, write_only image1d_buffer_t to)
        { write_imagef(to, 1 - (int)get_global_id(0), 2 * read_imagef(from, (int)get_global_id(0))); }";
    queue.run(&context.build(source, "").kernel("k"), 2, &[&from, &to]);
    assert_eq!(queue.read(&buffers[1]), [10.0, 12.0, 14.0, 16.0, 2.0, 4.0, 6.0, 8.0]);
    assert_eq!(read::<[f32; 4]>(&queue, &to, [1, 0, 0], [1; 3]), [[2.0, 4.0, 6.0, 8.0]]);
}

#[test]
fn many_launches_with_images_fit_one_batch() {
    let context = Context::new();
    let queue = context.queue();
    let pair = [0u32, 0].map(|start| image_of(&context, R_UINT, CL_MEM_OBJECT_IMAGE1D, [1; 3], &[start]));
    let source = "constant sampler_t EDGE = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
        kernel void k(image1d_t from, write_only image1d_t to) { write_imageui(to, 0, read_imageui(from, EDGE, -4) + 1); }";
    let kernel = context.build(source, "").kernel("k");
    let gate = context.user_event();
    queue.barrier(&[&gate]);
    for step in 0..600 {
        kernel.set_args(&[&pair[step % 2], &pair[1 - step % 2]]);
        queue.launch(&kernel, 1, &[]);
    }
    gate.set_status(CL_COMPLETE);
    assert_eq!(read::<u32>(&queue, &pair[0], [0; 3], [1; 3]), [600]);
}

#[test]
fn wrong_images_get_their_codes() {
    let context = Context::new();
    let plane = |width| described(CL_MEM_OBJECT_IMAGE2D, [width, 4, 1]);
    let code = |format, wanted| try_image(&context, 0, format, wanted, null()).unwrap_err();
    assert_eq!(code([CL_RGB, CL_FLOAT], plane(4)), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    assert_eq!(code([CL_RGB, CL_UNORM_SHORT_565], plane(4)), CL_IMAGE_FORMAT_NOT_SUPPORTED);
    assert_eq!(code(R_UINT, plane(0)), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(code(R_UINT, plane(usize::MAX)), CL_INVALID_IMAGE_SIZE);
    assert_eq!(code(R_UINT, cl_image_desc { image_row_pitch: 64, ..plane(4) }), CL_INVALID_IMAGE_DESCRIPTOR);

    let (image, queue) = (try_image(&context, CL_MEM_WRITE_ONLY, R_UINT, plane(4), null()).unwrap(), context.queue());
    let kernel = context
        .build("kernel void k(image2d_t flat, image3d_t deep, global int *plain, sampler_t s) {}", "")
        .kernel("k");
    let (raw, mut word, outside, one) = (image.raw(), 0u32, [0, 4, 0], [1; 3]);
    // SAFETY: each pointer leads to what its call takes.
    unsafe {
        let set = |index| clSetKernelArg(kernel.raw(), index, size_of::<cl_mem>(), (&raw const raw).cast());
        assert_eq!(
            [0, 1, 2, 3].map(set),
            [CL_INVALID_ARG_VALUE, CL_INVALID_MEM_OBJECT, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER]
        );
        let (q, to) = (queue.raw(), (&raw mut word).cast());
        assert_eq!(clEnqueueReadBuffer(q, raw, CL_TRUE, 0, 4, to, 0, null(), null_mut()), CL_INVALID_MEM_OBJECT);
        let past_the_end =
            clEnqueueReadImage(q, raw, CL_TRUE, outside.as_ptr(), one.as_ptr(), 0, 0, to, 0, null(), null_mut());
        assert_eq!(past_the_end, CL_INVALID_VALUE);
    }
}

#[test]
fn texels_are_read_and_written_as_halves() {
    let context = Context::new();
    if !support::requires("cl_khr_fp16") {
        return;
    }
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(read_only image2d_t from, write_only image2d_t to) {
            int2 at = (int2)(get_global_id(0), 0);
            write_imageh(to, at, read_imageh(from, at) + read_imageh(from, edge, (float2)(9, 0)));
        }";
    // A half doesn't hold 2049.
    let texels = [[1.0, -2.0, 0.5, 2049.0], [0.25, 0.5, 1.0, 0f32]];
    let [from, to] = [(); 2].map(|()| image_of(&context, RGBA_FLOAT, CL_MEM_OBJECT_IMAGE2D, [2, 1, 1], &texels));
    let queue = context.queue();
    queue.run(&context.build(source, "").kernel("k"), 2, &[&from, &to]);
    assert_eq!(read::<[f32; 4]>(&queue, &to, [0; 3], [2, 1, 1]), [[1.25, -1.5, 1.5, 2048.0], [0.5, 1.0, 2.0, 0.0]]);
}

#[test]
fn a_kernel_reads_what_it_wrote_to_the_same_image() {
    let context = Context::new();
    let [formats_for_both, formats] = [CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_READ_WRITE].map(|flags| {
        let mut count = 0;
        // SAFETY: there is a place for the count, and no list is asked for.
        check(unsafe {
            clGetSupportedImageFormats(context.raw(), flags, CL_MEM_OBJECT_IMAGE2D, 0, null_mut(), &mut count)
        });
        count
    });
    if !support::requires("__opencl_c_read_write_images") {
        return assert_eq!(
            (formats_for_both, context.device().info::<u32>(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS)),
            (0, 0)
        );
    }
    assert_eq!(formats_for_both, formats);
    let source = "kernel void k(read_write image2d_t image) {
        int2 own = (int2)(get_local_id(0), 0), other = (int2)(3 - own.x, 0);
        write_imageui(image, own, read_imageui(image, own) * 10);
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        uint4 sum = read_imageui(image, other) + own.x;
        work_group_barrier(CLK_IMAGE_MEM_FENCE);
        write_imageui(image, own, sum);
    }";
    let (queue, image) = (context.queue(), image_of(&context, R_UINT, CL_MEM_OBJECT_IMAGE2D, [4, 1, 1], &[1, 2, 3, 4]));
    queue.run(&context.build(source, "-cl-std=CL3.0").kernel("k"), Range::new(&[4]).local(&[4]), &[&image]);
    assert_eq!(read::<u32>(&queue, &image, [0; 3], [4, 1, 1]), [40, 31, 22, 13]);
}
