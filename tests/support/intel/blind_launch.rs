//! Launches any kernel with made-up arguments, so that the Vulkan driver compiles it.

use crate::{Context, Local, QueueExt, Value, checks_results, create};
use opencl_sys::*;
use std::ptr::{null, null_mut};
use vulcl_client::{Argument, Buffer, Kernel, Range, info, info_string};

/// One group runs. The arguments make no sense, so this is only for a device that runs no GPU code.
///
/// An image holds floats, unless its parameter's name starts with `int_` or `uint_`.
#[track_caller]
pub fn launch_blindly(context: &Context, kernel: &Kernel) {
    assert!(!checks_results(), "this device would run the kernel");
    let (buffer, mut images) = (context.empty_buffer::<u8>(4096), Vec::new());
    let sampler = create(|code| {
        // SAFETY: the context is live.
        unsafe { clCreateSamplerWithProperties(context.raw(), null(), code) }
    });
    for index in 0..kernel.info(CL_KERNEL_NUM_ARGS) {
        // SAFETY: the kernel is live, and the callers of `query` pass a buffer of the size that they state.
        let query = |name, size, value, size_out| unsafe {
            clGetKernelArgInfo(kernel.raw(), index, name, size, value, size_out)
        };
        let type_name = info_string(CL_KERNEL_ARG_TYPE_NAME, query);
        match info(CL_KERNEL_ARG_ADDRESS_QUALIFIER, query) {
            _ if type_name == "sampler_t" => kernel.set_arg(index, &[sampler.expect("clCreateSampler") as usize]),
            _ if type_name.starts_with("image") => {
                let channels = match info_string(CL_KERNEL_ARG_NAME, query).split_once('_') {
                    Some(("int", _)) => CL_SIGNED_INT32,
                    Some(("uint", _)) => CL_UNSIGNED_INT32,
                    _ => CL_FLOAT,
                };
                images.push(image(context, &type_name, channels, &buffer));
                kernel.set_arg(index, images.last().unwrap());
            }
            CL_KERNEL_ARG_ADDRESS_LOCAL => kernel.set_arg(index, &Local(4096)),
            // Only the right size is accepted.
            CL_KERNEL_ARG_ADDRESS_PRIVATE => _ = (1..=4096).find(|&size| Value(vec![0; size]).set(kernel, index) == 0),
            _ => kernel.set_arg(index, &buffer),
        }
    }
    // SAFETY: the kernel is live and has one device, and `info` passes a buffer of the size that it states.
    let required: [usize; 3] = info(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, |name, size, value, size_out| unsafe {
        clGetKernelWorkGroupInfo(kernel.raw(), null_mut(), name, size, value, size_out)
    });
    let group = if required == [0; 3] { [128, 1, 1] } else { required };
    context.queue().launch(kernel, Range::new(&group).local(&group), &[]).wait();
    // SAFETY: the sampler's reference is ours, and the launch that used it is complete.
    _ = sampler.map(|sampler| unsafe { clReleaseSampler(sampler) });
}

/// An image of this type of OpenCL C's.
fn image(context: &Context, type_name: &str, channels: cl_channel_type, buffer: &Buffer<u8>) -> Buffer<u8> {
    // SAFETY: the struct has only numbers and a pointer.
    let mut description: cl_image_desc = unsafe { std::mem::zeroed() };
    description.image_type = match type_name {
        "image1d_t" => CL_MEM_OBJECT_IMAGE1D,
        "image1d_array_t" => CL_MEM_OBJECT_IMAGE1D_ARRAY,
        "image1d_buffer_t" => CL_MEM_OBJECT_IMAGE1D_BUFFER,
        "image2d_t" | "image2d_depth_t" => CL_MEM_OBJECT_IMAGE2D,
        "image2d_array_t" | "image2d_array_depth_t" => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        "image3d_t" => CL_MEM_OBJECT_IMAGE3D,
        _ => panic!("no image can be made for {type_name}"),
    };
    (description.image_width, description.image_height) = (4, 4);
    (description.image_depth, description.image_array_size) = (4, 4);
    if description.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER {
        description.buffer = buffer.raw();
    }
    let (order, channels) = if type_name.contains("depth") { (CL_DEPTH, CL_FLOAT) } else { (CL_RGBA, channels) };
    let format = cl_image_format { image_channel_order: order, image_channel_data_type: channels };
    // SAFETY: the handles are live, there is no host pointer, and the new image's reference is ours.
    unsafe {
        let made = create(|code| clCreateImage(context.raw(), 0, &format, &description, null_mut(), code));
        Buffer::from_raw(made.expect("clCreateImage"))
    }
}
