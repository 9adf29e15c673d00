//! Setting a kernel's arguments, and telling it of the pointers that it reaches otherwise.

use super::ffi::{Object, Raw, entry, slice};
use super::sampler::Sampler;
use crate::error::{Result, bail, ensure, error};
use crate::runtime::memory::{device_address, svm, usm};
use crate::runtime::{Kernel, Memory, program::kernel::Value};
use opencl_sys::*;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::Arc;
use vulcl_interface::{ArgumentKind, ImageUse};

/// Intel's driver takes a `long` for an `int` or a `uint`, and oneMKL counts on that.
fn takes_longs_for_words(kernel: &Kernel) -> bool {
    kernel.program().devices.iter().all(|device| device.description().hardware.intel.is_some())
}

fn memory_value(kernel: &Kernel, index: usize, raw: Raw) -> Result<Value> {
    let which = || kernel.describe(index);
    let memory = Memory::from_raw(raw).map_err(|why| error!(CL_INVALID_MEM_OBJECT, "for {}, {why}", which()))?;
    ensure!(Arc::ptr_eq(&memory.context, kernel.context()), CL_INVALID_CONTEXT, "{} is of another context", which());
    if let ArgumentKind::Image(usage @ ImageUse { kind, is_depth, reads, writes, .. }) =
        kernel.signature().arguments[index].kind
    {
        let is_right = memory.image().is_ok_and(|image| image.suits(usage));
        ensure!(is_right, CL_INVALID_MEM_OBJECT, "{} takes an {}", which(), kind.type_name_with(is_depth));
        let forbidden = if writes { CL_MEM_READ_ONLY } else { 0 } | if reads { CL_MEM_WRITE_ONLY } else { 0 };
        ensure!(memory.flags & forbidden == 0, CL_INVALID_ARG_VALUE, "the image's flags forbid its use as {}", which());
    } else {
        ensure!(!memory.is_image(), CL_INVALID_MEM_OBJECT, "{} takes a buffer, not an image", which());
    }
    Ok(Value::Buffer(Arc::downgrade(&memory)))
}

fn sampler_value(kernel: &Kernel, index: usize, raw: Raw) -> Result<Value> {
    let which = || kernel.describe(index);
    let sampler = Sampler::from_raw(raw).map_err(|why| error!(CL_INVALID_SAMPLER, "for {}, {why}", which()))?;
    ensure!(Arc::ptr_eq(&sampler.context, kernel.context()), CL_INVALID_CONTEXT, "{} is of another context", which());
    Ok(Value::Bytes(SmallVec::from_slice(&sampler.bits.to_le_bytes())))
}

/// # Safety
/// `value` is null or leads to `size` bytes.
pub unsafe fn set(kernel: &Kernel, index: cl_uint, size: usize, value: *const c_void) -> Result<()> {
    let (kind, index) = (kernel.argument(index)?.kind, index as usize);
    let which = || kernel.describe(index);
    let handle = || {
        ensure!(size == size_of::<Raw>(), CL_INVALID_ARG_SIZE, "{} takes a handle, not {size} bytes", which());
        ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "the value for {} is null", which());
        // SAFETY: the caller gives `size` bytes.
        Ok(unsafe { value.cast::<Raw>().read_unaligned() })
    };
    let value = match kind {
        ArgumentKind::Global | ArgumentKind::Constant if value.is_null() || handle()?.is_null() => Value::Null,
        ArgumentKind::Global | ArgumentKind::Constant | ArgumentKind::Image(_) => {
            memory_value(kernel, index, handle()?)?
        }
        ArgumentKind::Sampler if value.is_null() => sampler_value(kernel, index, std::ptr::null_mut())?,
        ArgumentKind::Sampler => sampler_value(kernel, index, handle()?)?,
        ArgumentKind::Local { .. } => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "{} is local, so its value must be null", which());
            let may_be_empty = kernel.program().devices.iter().all(|device| device.target.has_opencl_3_1());
            ensure!(size > 0 || may_be_empty, CL_INVALID_ARG_SIZE, "{} is local, so its size can't be 0", which());
            Value::Local(size)
        }
        ArgumentKind::Value { bytes } => {
            let fits = size == bytes as usize || ((bytes, size) == (4, 8) && takes_longs_for_words(kernel));
            ensure!(fits, CL_INVALID_ARG_SIZE, "{} takes {bytes} bytes, not {size}", which());
            ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "the value for {} is null", which());
            // SAFETY: the caller gives `size` bytes.
            let (own, rest) = unsafe { slice::<u8>(value.cast(), size) }.split_at(bytes as usize);
            let is_whole = rest.iter().all(|&byte| byte == 0) || (rest == [0xff; 4] && own[3] >= 0x80);
            ensure!(is_whole, CL_INVALID_ARG_SIZE, "{} takes {bytes} bytes, and the value needs {size}", which());
            Value::Bytes(SmallVec::from_slice(own))
        }
    };
    kernel.values.lock()[index] = value;
    Ok(())
}

/// # Safety
/// As for [`set`].
pub unsafe fn set_exec_info(
    kernel: &Kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> Result<()> {
    let unified = kind_named_by(name);
    let which = match (name, unified) {
        (_, Some(kind)) => usm::home(&kernel.context().devices, kind).map(|_| 2),
        (CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, _) => device_address::ensure_offered(kernel.context()).map(|()| 1),
        _ => svm::home(kernel.context()).map(|_| 0),
    }?;
    ensure!(size == 0 || !value.is_null(), CL_INVALID_VALUE, "the value is null, with a size of {size}");
    // SAFETY: the caller gives null or that many bytes.
    let bytes: &[u8] = unsafe { slice(value.cast(), size) };
    match (name, bytes.as_chunks()) {
        (
            CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
            (pointers, []),
        ) => {
            kernel.further_pointers.lock()[which] = pointers.iter().map(|&it| u64::from_ne_bytes(it)).collect();
        }
        (CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, _) if size == size_of::<cl_bool>() => {
            ensure!(bytes == [0; 4], CL_INVALID_OPERATION, "no device shares all of the system's memory");
        }
        // The compiler knows whether a kernel can reach memory indirectly.
        _ if unified.is_some() && name != CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL && size == size_of::<cl_bool>() => {}
        _ => bail!(CL_INVALID_VALUE, "{name:#x} with {size} bytes isn't a kernel's execution information"),
    }
    Ok(())
}

entry!(
    fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) -> Result<()> {
        // SAFETY: the caller gives null or that many bytes.
        unsafe { set(&*Kernel::from_raw(kernel)?, index, size, value) }
    }

    fn clSetKernelExecInfo(
        kernel: cl_kernel,
        name: cl_kernel_exec_info,
        size: usize,
        value: *const c_void,
    ) -> Result<()> {
        // SAFETY: the caller gives null or that many bytes.
        unsafe { set_exec_info(&*Kernel::from_raw(kernel)?, name, size, value) }
    }
);

/// The kind of allocation that a name for `clSetKernelExecInfo` is about.
fn kind_named_by(name: cl_kernel_exec_info) -> Option<cl_unified_shared_memory_type_intel> {
    match name {
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => Some(CL_MEM_TYPE_HOST_INTEL),
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => Some(CL_MEM_TYPE_SHARED_INTEL),
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            Some(CL_MEM_TYPE_DEVICE_INTEL)
        }
        _ => None,
    }
}
