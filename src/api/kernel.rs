//! Creating and querying kernels.

use super::ffi::{Info, Object, Raw, c_str, entry, object, put, put_list, unknown_query};
use crate::error::{Result, ensure, error};
use crate::runtime::command::launch::range::most_group_items;
use crate::runtime::{Device, Kernel, Program, program::Code};
use opencl_sys::*;
use std::ffi::c_char;
use std::sync::Arc;
use vulcl_interface::{ArgumentKind, ImageUse};

object!(Kernel, "kernel", CL_INVALID_KERNEL, clRetainKernel, clReleaseKernel);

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
