//! Making images, and asking about them.

use super::ffi::{Object, Raw, entry, property_list, put_list, unknown_query};
use crate::error::{Error, Result, bail, ensure, error};
use crate::runtime::{Context, Memory, memory::check_flags, memory::image::Image};
use crate::sys::memory::HostBytes;
use crate::vulkan::{Format, Geometry};
use opencl_sys::*;
use std::{ffi::c_void, ptr::null_mut};
use vulcl_interface::ImageKind;

pub fn object_type(kind: ImageKind) -> cl_mem_object_type {
    match kind {
        ImageKind::Line => CL_MEM_OBJECT_IMAGE1D,
        ImageKind::Buffer => CL_MEM_OBJECT_IMAGE1D_BUFFER,
        ImageKind::LineArray => CL_MEM_OBJECT_IMAGE1D_ARRAY,
        ImageKind::Plane => CL_MEM_OBJECT_IMAGE2D,
        ImageKind::PlaneArray => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        ImageKind::Volume => CL_MEM_OBJECT_IMAGE3D,
    }
}

fn kind_of(object: cl_mem_object_type) -> Option<ImageKind> {
    ImageKind::ALL.into_iter().find(|&kind| object_type(kind) == object)
}

/// # Safety
/// `format` is null or a format, and `host` is null or leads to the image's bytes for as long as the flags require.
unsafe fn create(
    context: cl_context,
    properties: &[cl_mem_properties],
    flags: cl_mem_flags,
    format: *const cl_image_format,
    wanted: Option<&cl_image_desc>,
    host: *mut c_void,
) -> Result<Raw> {
    let context = Context::from_raw(context)?;
    if let [name, _, ..] = properties {
        bail!(CL_INVALID_PROPERTY, "{name:#x} isn't an image property");
    }
    check_flags(flags)?;
    // SAFETY: as the caller promises.
    let format = unsafe { format.as_ref() };
    let format = format.map(|it| Format { order: it.image_channel_order, channel: it.image_channel_data_type });
    let format = format.filter(|format| format.exists());
    let format =
        format.ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null, or no format"))?;

    let wrong = |what: &str| error!(CL_INVALID_IMAGE_DESCRIPTOR, "the image descriptor {what}");
    let wanted = wanted.ok_or_else(|| wrong("is null"))?;
    let kind = kind_of(wanted.image_type).ok_or_else(|| wrong("names no kind of image"))?;
    let pitches = [wanted.image_row_pitch, wanted.image_slice_pitch];
    if wanted.num_mip_levels != 0 || wanted.num_samples != 0 {
        return Err(wrong("asks for levels or samples"));
    } else if kind != ImageKind::Plane && wanted.buffer.is_null() == (kind == ImageKind::Buffer) {
        return Err(wrong("must name a buffer for a 1D buffer image, and may for a 2D one"));
    } else if host.is_null() && wanted.buffer.is_null() && pitches != [0, 0] {
        return Err(wrong("gives pitches without a host pointer"));
    }
    let size = match kind {
        ImageKind::Line | ImageKind::Buffer => [wanted.image_width, 1, 1],
        ImageKind::LineArray => [wanted.image_width, wanted.image_array_size, 1],
        ImageKind::Plane => [wanted.image_width, wanted.image_height, 1],
        ImageKind::PlaneArray => [wanted.image_width, wanted.image_height, wanted.image_array_size],
        ImageKind::Volume => [wanted.image_width, wanted.image_height, wanted.image_depth],
    };
    let buffer = Memory::from_raw(wanted.buffer).ok();
    // An image of a buffer inherits what kernels may do with that.
    let is_written = (flags | buffer.as_ref().map_or(0, |it| it.flags)) & CL_MEM_READ_ONLY == 0;
    let pitches = if kind == ImageKind::Buffer { [0, 0] } else { pitches };
    let image = Image::new(&context, kind, format, size, pitches, is_written)?;
    if !wanted.buffer.is_null() {
        let buffer = buffer.filter(|it| !it.is_image() && std::sync::Arc::ptr_eq(&it.context, &context));
        let buffer = buffer.filter(|it| it.size >= image.bytes());
        let buffer = buffer.ok_or_else(|| wrong("names no buffer of the context that is large enough"))?;
        let is_aligned = kind == ImageKind::Buffer || buffer.origin.is_multiple_of(format.texel_bytes());
        ensure!(is_aligned, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the buffer's host pointer isn't aligned to a texel");
        let image = buffer.image_of_buffer(properties, flags, image)?;
        ensure!(host.is_null(), CL_INVALID_HOST_PTR, "an image of a buffer takes no host pointer");
        return Ok(image.hand_out());
    }
    // SAFETY: as the caller promises. The image keeps the pointer only for `CL_MEM_USE_HOST_PTR`.
    let host = (!host.is_null()).then(|| unsafe { HostBytes::new(host.cast(), image.bytes()) });
    Ok(Memory::with_storage(context, properties, flags, image.bytes(), Some(image), host)?.hand_out())
}

/// The descriptor that OpenCL 1.1's calls stand for.
fn described(image_type: cl_mem_object_type, size: [usize; 3], pitches: [usize; 2]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: 0,
        image_row_pitch: pitches[0],
        image_slice_pitch: pitches[1],
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

/// OpenCL 1.1's calls take no descriptor, so they report a bad one as a bad size.
fn as_size_error(error: Error) -> Error {
    if error.code == CL_INVALID_IMAGE_DESCRIPTOR { Error { code: CL_INVALID_IMAGE_SIZE, ..error } } else { error }
}

entry!(
    fn clCreateImage(
        context: cl_context,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        wanted: *const cl_image_desc,
        host: *mut c_void,
    ) -> Result<Raw> {
        // SAFETY: the caller gives null or what each names.
        unsafe { create(context, &[], flags, format, wanted.as_ref(), host) }
    }

    fn clCreateImageWithProperties(
        context: cl_context,
        properties: *const cl_mem_properties,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        wanted: *const cl_image_desc,
        host: *mut c_void,
    ) -> Result<Raw> {
        // SAFETY: the caller gives null or what each names.
        unsafe { create(context, property_list(properties), flags, format, wanted.as_ref(), host) }
    }

    fn clCreateImage2D(
        context: cl_context,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        width: usize,
        height: usize,
        row_pitch: usize,
        host: *mut c_void,
    ) -> Result<Raw> {
        let wanted = described(CL_MEM_OBJECT_IMAGE2D, [width, height, 0], [row_pitch, 0]);
        // SAFETY: the caller gives null or what each names.
        unsafe { create(context, &[], flags, format, Some(&wanted), host) }.map_err(as_size_error)
    }

    fn clCreateImage3D(
        context: cl_context,
        flags: cl_mem_flags,
        format: *const cl_image_format,
        width: usize,
        height: usize,
        depth: usize,
        row_pitch: usize,
        slice_pitch: usize,
        host: *mut c_void,
    ) -> Result<Raw> {
        let wanted = described(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
        // SAFETY: the caller gives null or what each names.
        unsafe { create(context, &[], flags, format, Some(&wanted), host) }.map_err(as_size_error)
    }

    fn clGetImageInfo(memory: cl_mem, name: cl_image_info) -> Result<Info> {
        use ImageKind::*;
        let memory = Memory::from_raw(memory)?;
        let image = memory.image()?;
        let Geometry { kind, format, size: [x, y, z], .. } = image.geometry;
        Ok(match (name, kind) {
            (CL_IMAGE_FORMAT, _) => [format.order, format.channel][..].into(),
            (CL_IMAGE_ELEMENT_SIZE, _) => format.texel_bytes().into(),
            (CL_IMAGE_ROW_PITCH, _) => image.pitches()[0].into(),
            (CL_IMAGE_SLICE_PITCH, _) => image.pitches()[1].into(),
            (CL_IMAGE_WIDTH, _) => x.into(),
            (CL_IMAGE_HEIGHT, Plane | PlaneArray | Volume) | (CL_IMAGE_ARRAY_SIZE, LineArray) => y.into(),
            (CL_IMAGE_DEPTH, Volume) | (CL_IMAGE_ARRAY_SIZE, PlaneArray) => z.into(),
            (CL_IMAGE_HEIGHT | CL_IMAGE_DEPTH | CL_IMAGE_ARRAY_SIZE, _) => 0usize.into(),
            (CL_IMAGE_BUFFER, _) => memory.parent.as_ref().map_or(null_mut(), Object::as_raw).into(),
            (CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES, _) => 0u32.into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clGetSupportedImageFormats(
        context: cl_context,
        flags: cl_mem_flags,
        kind: cl_mem_object_type,
        room: cl_uint,
        formats: *mut cl_image_format,
        count: *mut cl_uint,
    ) -> Result<()> {
        let context = Context::from_raw(context)?;
        check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let kind = kind_of(kind).ok_or_else(|| error!(CL_INVALID_VALUE, "{kind:#x} isn't a kind of image"))?;
        ensure!(formats.is_null() || room > 0, CL_INVALID_VALUE, "there is room for no format");
        let wants_both = flags & CL_MEM_KERNEL_READ_AND_WRITE != 0;
        let devices = context.devices.iter().filter(|device| !wants_both || device.target.has_read_write_images());
        let supports = devices.filter_map(|device| device.description().images.as_ref());
        let is_written = wants_both || flags & CL_MEM_READ_ONLY == 0;
        let suitable = supports.flat_map(|it| &it.formats).filter(|it| it.suits(kind, is_written));
        let mut offered: Vec<_> = suitable.map(|it| [it.order, it.channel]).collect();
        offered.sort_unstable();
        offered.dedup();
        // SAFETY: the caller gives null or room for that many formats, each two words, and null or a place for the count.
        unsafe { put_list(&offered, room, formats.cast(), count) };
        Ok(())
    }
);
