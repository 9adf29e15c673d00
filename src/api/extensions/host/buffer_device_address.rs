//! Buffers whose addresses the application can ask for, and hand to kernels as pointers.

use crate::api::commands::svm::set_pointer;
use crate::api::extensions::{Extension, Kind, functions};
use crate::api::ffi::{Info, Object, entry, version};
use crate::error::{Result, ensure};
use crate::runtime::{Kernel, Memory, memory::device_address};
use opencl_sys::*;
use std::sync::Arc;

// opencl-sys lacks these.
pub const CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT: cl_mem_properties = 0x5000;
pub const CL_MEM_DEVICE_ADDRESS_EXT: cl_mem_info = 0x5001;

pub const EXTENSIONS: &[Extension] = &[Extension {
    version: version(1, 0) | 2,
    functions: functions!(self: clSetKernelArgDevicePointerEXT;),
    ..Extension::new("cl_ext_buffer_device_address", Kind::Host, |target| !target.emulated.addresses)
}];

/// The buffer's address on each device of its context.
pub fn of(memory: &Arc<Memory>) -> Result<Info> {
    let root = memory.parent.as_ref().filter(|_| !memory.is_image()).unwrap_or(memory);
    ensure!(
        root.properties.starts_with(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1]),
        CL_INVALID_OPERATION,
        "the memory object wasn't made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
    );
    Ok(device_address::addresses(memory)?[..].into())
}

entry!(
    fn clSetKernelArgDevicePointerEXT(kernel: cl_kernel, index: cl_uint, address: u64) -> Result<()> {
        let kernel = Kernel::from_raw(kernel)?;
        device_address::ensure_offered(kernel.context())?;
        set_pointer(&kernel, index, address, CL_INVALID_ARG_INDEX)
    }
);
