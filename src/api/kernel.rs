//! Creating and querying kernels, and setting their arguments.

use super::extensions::host::{buffer_device_address::CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, unified_shared_memory};
use super::ffi::{Info, Object, Raw, c_str, entry, object, put, put_list, slice, unknown_query};
use super::sampler::Sampler;
use crate::error::{Result, bail, ensure, error};
use crate::runtime::command::launch::range::most_group_items;
use crate::runtime::memory::{device_address, svm, usm};
use crate::runtime::{Device, Kernel, Memory, Program, program::Code, program::kernel::Value};
use opencl_sys::*;
use smallvec::SmallVec;
use std::ffi::{c_char, c_void};
use std::sync::Arc;
use vulcl_interface::{ArgumentKind, ImageUse};

object!(Kernel, "kernel", CL_INVALID_KERNEL, clRetainKernel, clReleaseKernel);

/// Intel's driver takes a `long` for an `int`, and oneMKL's kernels count on that. They come as SPIR-V.
fn may_be_given_a_long(kernel: &Kernel, index: usize) -> bool {
    let program = kernel.program();
    let is_int = kernel.argument(index as u32).is_ok_and(|it| it.type_name == "int");
    is_int && !program.il().is_empty() && program.devices.iter().all(|it| it.description().hardware.intel.is_some())
}

fn memory_value(kernel: &Kernel, index: usize, raw: Raw) -> Result<Value> {
    let which = || kernel.describe(index);
    let memory = Memory::from_raw(raw).map_err(|why| error!(CL_INVALID_MEM_OBJECT, "for {}, {why}", which()))?;
    ensure!(Arc::ptr_eq(&memory.context, kernel.context()), CL_INVALID_CONTEXT, "{} is of another context", which());
    if let ArgumentKind::Image(ImageUse { kind, reads, writes, .. }) = kernel.signature().arguments[index].kind {
        let is_right = memory.image().is_ok_and(|image| image.geometry.kind == kind);
        ensure!(is_right, CL_INVALID_MEM_OBJECT, "{} takes an {}", which(), kind.type_name());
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

/// The device that a query names, which may be null where there is only one, and the kernel's code for it.
pub(in crate::api) fn code_on(kernel: &Kernel, device: Raw) -> Result<(Arc<Device>, &Arc<Code>)> {
    let device = match kernel.program().devices.as_slice() {
        [only] if device.is_null() => only.clone(),
        _ => Device::from_raw(device)?,
    };
    let code = kernel.code(&device).map_err(|why| error!(CL_INVALID_DEVICE, "{why}"))?;
    Ok((device, code))
}

entry!(
    fn clCreateKernel(program: cl_program, name: *const c_char) -> Result<cl_kernel> {
        let program = Program::from_raw(program)?;
        // SAFETY: the caller gives null or a C string.
        let name = unsafe { c_str(name) }.ok_or_else(|| error!(CL_INVALID_VALUE, "the kernel's name is null"))?;
        Ok(Kernel::new(&program, &name.to_string_lossy())?.hand_out())
    }

    fn clCreateKernelsInProgram(
        program: cl_program,
        room: cl_uint,
        kernels: *mut cl_kernel,
        count: *mut cl_uint,
    ) -> Result<()> {
        let program = Program::from_raw(program)?;
        // An attached program can't be built again, so all the kernels come from the executable that listed them.
        let _attachment = (!kernels.is_null()).then(|| program.attach()).transpose()?;
        let names = program.kernel_names()?;
        if kernels.is_null() {
            // SAFETY: the caller gives null or a place for the count.
            unsafe { put(count, names.len() as u32) };
            return Ok(());
        }
        let needed = names.len();
        ensure!(room as usize >= needed, CL_INVALID_VALUE, "there are {needed} kernels, and room for {room}");
        let made: Vec<_> = names.iter().map(|name| Kernel::new(&program, name)).collect::<Result<_>>()?;
        let handles: Vec<_> = made.iter().map(Object::hand_out).collect();
        // SAFETY: the caller gives null or room for each.
        unsafe { put_list(&handles, room, kernels, count) };
        Ok(())
    }

    fn clCloneKernel(kernel: cl_kernel) -> Result<cl_kernel> {
        Ok(Kernel::from_raw(kernel)?.duplicate()?.hand_out())
    }

    fn clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void) -> Result<()> {
        let kernel = Kernel::from_raw(kernel)?;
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
                memory_value(&kernel, index, handle()?)?
            }
            ArgumentKind::Sampler if value.is_null() => sampler_value(&kernel, index, std::ptr::null_mut())?,
            ArgumentKind::Sampler => sampler_value(&kernel, index, handle()?)?,
            ArgumentKind::Local { .. } => {
                ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "{} is local, so its value must be null", which());
                ensure!(size > 0, CL_INVALID_ARG_SIZE, "{} is local, so its size can't be 0", which());
                Value::Local(size)
            }
            ArgumentKind::Value { bytes } => {
                let fits = size == bytes as usize || (size == 8 && may_be_given_a_long(&kernel, index));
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

    fn clSetKernelExecInfo(
        kernel: cl_kernel,
        name: cl_kernel_exec_info,
        size: usize,
        value: *const c_void,
    ) -> Result<()> {
        let kernel = Kernel::from_raw(kernel)?;
        let unified = unified_shared_memory::kind_named_by(name);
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

    fn clGetKernelInfo(kernel: cl_kernel, name: cl_kernel_info) -> Result<Info> {
        let kernel = Kernel::from_raw(kernel)?;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => kernel.name().into(),
            CL_KERNEL_NUM_ARGS => (kernel.signature().arguments.len() as u32).into(),
            CL_KERNEL_REFERENCE_COUNT => kernel.handle.references().into(),
            CL_KERNEL_CONTEXT => kernel.context().as_raw().into(),
            CL_KERNEL_PROGRAM => kernel.program().as_raw().into(),
            CL_KERNEL_ATTRIBUTES => kernel.signature().attributes.as_str().into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clGetKernelArgInfo(kernel: cl_kernel, index: cl_uint, name: cl_kernel_arg_info) -> Result<Info> {
        let kernel = Kernel::from_raw(kernel)?;
        let argument = kernel.argument(index)?;
        Ok(match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Info::from(match argument.kind {
                ArgumentKind::Global | ArgumentKind::Image(_) => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                ArgumentKind::Local { .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
                ArgumentKind::Value { .. } | ArgumentKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Info::from(match argument.kind {
                ArgumentKind::Image(ImageUse { reads: true, writes: true, .. }) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                ArgumentKind::Image(ImageUse { writes: true, .. }) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                ArgumentKind::Image(_) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                _ => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_NAME => argument.type_name.as_str().into(),
            CL_KERNEL_ARG_TYPE_QUALIFIER => {
                let bit = |has, bit| if has { u64::from(bit) } else { 0 };
                Info::from(
                    bit(argument.is_const || argument.kind == ArgumentKind::Constant, CL_KERNEL_ARG_TYPE_CONST)
                        | bit(argument.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                        | bit(argument.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
                )
            }
            CL_KERNEL_ARG_NAME => argument.name.as_str().into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clGetKernelWorkGroupInfo(
        kernel: cl_kernel,
        device: cl_device_id,
        name: cl_kernel_work_group_info,
    ) -> Result<Info> {
        let kernel = Kernel::from_raw(kernel)?;
        let (device, code) = code_on(&kernel, device)?;
        let (required, limits) = (code.signature().required_group_size, device.description());
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => {
                let items = required.map_or(u32::MAX, |sizes| sizes.into_iter().fold(1, u32::saturating_mul));
                (items.min(most_group_items(limits, code.signature())) as usize).into()
            }
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
                required.unwrap_or_default().into_iter().map(|it| it as usize).collect()
            }
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                (limits.group_multiple(code.signature().subgroups.map(|it| it.size)) as usize).into()
            }
            CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_bytes(code).into(),
            // Only the Vulkan driver knows how many registers it spills to private memory.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL if device.target.subgroups().is_some() => 0u64.into(),
            CL_KERNEL_PRIVATE_MEM_SIZE => u64::from(code.signature().private_bytes).into(),
            _ => return Err(unknown_query(name)),
        })
    }
);
