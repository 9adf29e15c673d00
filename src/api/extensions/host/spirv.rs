//! What a SPIR-V module may use beyond the core, and the queries that list it.

use crate::api::extensions::{Extension, Kind, with_language};
use crate::api::ffi::Info;
use opencl_sys::*;
use std::ffi::CStr;
use vulcl_interface::il;

pub const EXTENSIONS: &[Extension] = &[
    Extension::new("cl_khr_spirv_linkonce_odr", Kind::Host, with_language),
    Extension::new("cl_khr_spirv_no_integer_wrap_decoration", Kind::Host, with_language),
    Extension {
        describe: |device, name| match name {
            CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => Some(strings(&[c"OpenCL.std"])),
            CL_DEVICE_SPIRV_EXTENSIONS => Some(strings(il::EXTENSIONS)),
            CL_DEVICE_SPIRV_CAPABILITIES => {
                Some(il::capabilities(&device.target).iter().map(|&it| it as u32).collect())
            }
            _ => None,
        },
        ..Extension::new("cl_khr_spirv_queries", Kind::Host, with_language)
    },
];

/// An array of pointers, which the application may keep.
fn strings(names: &[&'static CStr]) -> Info {
    names.iter().map(|name| name.as_ptr().expose_provenance()).collect()
}
