//! Buffers and sub-buffers.

use super::extensions::host::buffer_device_address::{
    self, CL_MEM_DEVICE_ADDRESS_EXT, CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
};
use super::ffi::{Object, Raw, entry, object, property_list, unknown_query};
use crate::error::{Result, bail, ensure, error};
use crate::runtime::{Context, Memory, command::mapping, memory::device_address};
use crate::sys::memory::HostBytes;
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

object!(Memory, "memory object", CL_INVALID_MEM_OBJECT, clRetainMemObject, clReleaseMemObject, device_address::retire);

/// # Safety
/// `host` is null or leads to `size` bytes, which last as long as the flags require.
unsafe fn create_buffer(
    context: cl_context,
    properties: &[cl_mem_properties],
    flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<Raw> {
    let context = Context::from_raw(context)?;
    match *properties {
        [] | [0] => {}
        [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 0 | 1, 0] => device_address::ensure_offered(&context)?,
        _ => bail!(CL_INVALID_PROPERTY, "{properties:x?} aren't a buffer's properties"),
    }
    // SAFETY: as the caller promises. The buffer keeps the pointer only for `CL_MEM_USE_HOST_PTR`.
    let host = (!host.is_null()).then(|| unsafe { HostBytes::new(host.cast(), size) });
    Ok(Memory::buffer(context, properties, flags, size, host)?.hand_out())
}

entry!(
    fn clCreateBuffer(context: cl_context, flags: cl_mem_flags, size: usize, host: *mut c_void) -> Result<Raw> {
        // SAFETY: the caller gives null or that many bytes.
        unsafe { create_buffer(context, &[], flags, size, host) }
    }

    fn clCreateBufferWithProperties(
        context: cl_context,
        properties: *const cl_mem_properties,
        flags: cl_mem_flags,
        size: usize,
        host: *mut c_void,
    ) -> Result<Raw> {
        // SAFETY: the caller gives null or a property list, and null or that many bytes.
        unsafe { create_buffer(context, property_list(properties), flags, size, host) }
    }

    fn clCreateSubBuffer(
        buffer: cl_mem,
        flags: cl_mem_flags,
        kind: cl_buffer_create_type,
        region: *const c_void,
    ) -> Result<Raw> {
        let buffer = Memory::from_raw(buffer)?;
        buffer.ensure_buffer()?;
        ensure!(buffer.parent.is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer can't have sub-buffers");
        ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} isn't a kind of sub-buffer");
        // SAFETY: the caller gives null or a region.
        let region = unsafe { region.cast::<cl_buffer_region>().as_ref() };
        let region = region.ok_or_else(|| error!(CL_INVALID_VALUE, "the region is null"))?;
        Ok(buffer.sub_buffer(flags, region.origin, region.size)?.hand_out())
    }

    fn clSetMemObjectDestructorCallback(
        memory: cl_mem,
        callback: Option<unsafe extern "C" fn(cl_mem, *mut c_void)>,
        data: *mut c_void,
    ) -> Result<()> {
        let (memory, data) = (Memory::from_raw(memory)?, data.expose_provenance());
        let callback = callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))?;
        let address = memory.handle.address();
        memory.destructors.add(move || {
            // SAFETY: the caller gives a function that any thread may call with its data.
            unsafe { callback(with_exposed_provenance_mut(address), with_exposed_provenance_mut(data)) }
        });
        Ok(())
    }

    fn clGetMemObjectInfo(memory: cl_mem, name: cl_mem_info) -> Result<Info> {
        let memory = Memory::from_raw(memory)?;
        Ok(match name {
            CL_MEM_TYPE => {
                memory.image().map_or(CL_MEM_OBJECT_BUFFER, |it| super::image::object_type(it.geometry.kind)).into()
            }
            CL_MEM_FLAGS => memory.flags.into(),
            CL_MEM_SIZE => memory.size.into(),
            CL_MEM_HOST_PTR => memory.host().map_or(null_mut(), |host| host.start().cast::<c_void>()).into(),
            CL_MEM_MAP_COUNT => (mapping::count(&memory) as cl_uint).into(),
            CL_MEM_REFERENCE_COUNT => memory.handle.references().into(),
            CL_MEM_CONTEXT => memory.context.as_raw().into(),
            CL_MEM_ASSOCIATED_MEMOBJECT => memory.parent.as_ref().map_or(null_mut(), Object::as_raw).into(),
            CL_MEM_OFFSET => {
                let parent = memory.parent.as_ref().filter(|_| !memory.is_image());
                parent.map_or(0, |parent| memory.origin - parent.origin).into()
            }
            CL_MEM_USES_SVM_POINTER => (memory.allocation().is_some() && !memory.is_image()).into(),
            CL_MEM_DEVICE_ADDRESS_EXT => buffer_device_address::of(&memory)?,
            CL_MEM_PROPERTIES => memory.properties[..].into(),
            _ => return Err(unknown_query(name)),
        })
    }
);
