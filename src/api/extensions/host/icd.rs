//! How an ICD loader finds the platform.

use crate::api::extensions::{Extension, Kind, always};
use crate::api::ffi::{Platform, entry, put_list};
use crate::error::ensure;
use crate::runtime::program::compiler;
use opencl_sys::*;

pub const EXTENSIONS: &[Extension] = &[Extension {
    functions: &[("clIcdGetPlatformIDsKHR", clGetPlatformIDs as *mut _)],
    ..Extension::new("cl_khr_icd", Kind::Platform, always)
}];

entry!(
    #[unsafe(export_name = "clIcdGetPlatformIDsKHR")]
    fn clGetPlatformIDs(room: cl_uint, platforms: *mut cl_platform_id, count: *mut cl_uint) -> Result<()> {
        compiler::locate();
        ensure!(platforms.is_null() || room > 0, CL_INVALID_VALUE, "there is room for no platform");
        ensure!(!platforms.is_null() || !count.is_null(), CL_INVALID_VALUE, "there is nowhere to put the answer");
        // SAFETY: the caller gives null or room for each.
        unsafe { put_list(&[Platform::raw()], room, platforms, count) };
        Ok(())
    }
);
