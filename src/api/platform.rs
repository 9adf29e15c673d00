//! The platform: its queries, its list of devices, and the symbols by which ICD loaders find it.

use super::ffi::{Info, Object, Platform, Raw, c_str, entry, put_list, unknown_query, version};
use super::{device::device_type, extensions};
use crate::error::{Result, ensure};
use crate::runtime::{Device, platform, program::compiler};
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::sync::Arc;

pub const NAME: &str = "vulcl";
pub const PROFILE: &str = "FULL_PROFILE";
/// Each device has this version, or 3.0.
const VERSION: cl_version = version(3, 1);

/// The same text serves the platform and its devices.
pub fn version_text(version: cl_version) -> Info {
    format!("OpenCL {}.{} {NAME} {}", version_major(version), version_minor(version), env!("CARGO_PKG_VERSION")).into()
}

/// The platform of the copy of vulcl that is linked into this program, whose spans reach the program's subscriber.
///
/// Any OpenCL binding can use it, since the ICD loader passes a call to the driver that made its first handle. Make
/// contexts without `CL_CONTEXT_PLATFORM`, which ocl-icd checks against its own list.
pub fn linked_platform() -> cl_platform_id {
    compiler::locate();
    Platform::raw()
}

/// At least one device. The default is the first.
pub fn devices_of_type(types: cl_device_type) -> Result<Vec<Arc<Device>>> {
    const KNOWN: cl_device_type = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let valid = types == CL_DEVICE_TYPE_ALL || types != 0 && types & !KNOWN == 0;
    ensure!(valid, CL_INVALID_DEVICE_TYPE, "{types:#x} is not a set of device types");
    let all = platform::devices(extensions::dialect);
    let wanted = |index, device| types & device_type(device) != 0 || index == 0 && types & CL_DEVICE_TYPE_DEFAULT != 0;
    let devices: Vec<_> =
        all.iter().enumerate().filter(|(index, device)| wanted(*index, device)).map(|(_, it)| it.clone()).collect();
    ensure!(!all.is_empty(), CL_DEVICE_NOT_FOUND, "there is no usable device; `vulcl info` says why");
    let is_found = !devices.is_empty();
    ensure!(is_found, CL_DEVICE_NOT_FOUND, "no device has type {types:#x}; VULCL_DEVICE_TYPE changes the type");
    Ok(devices)
}

entry!(
    #[unsafe(no_mangle)]
    fn clGetPlatformInfo(platform: cl_platform_id, name: cl_platform_info) -> Result<Info> {
        Platform::check_optional(platform)?;
        Ok(match name {
            CL_PLATFORM_PROFILE => PROFILE.into(),
            CL_PLATFORM_VERSION => version_text(VERSION),
            CL_PLATFORM_NUMERIC_VERSION => VERSION.into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME.into(),
            CL_PLATFORM_EXTENSIONS => extensions::names(extensions::of_platform()),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => extensions::with_versions(extensions::of_platform()),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
            CL_PLATFORM_ICD_SUFFIX_KHR => "VULCL".into(),
            _ => return Err(unknown_query(name)),
        })
    }

    fn clGetDeviceIDs(
        platform: cl_platform_id,
        types: cl_device_type,
        room: cl_uint,
        devices: *mut cl_device_id,
        count: *mut cl_uint,
    ) -> Result<()> {
        Platform::check_optional(platform)?;
        ensure!(devices.is_null() || room > 0, CL_INVALID_VALUE, "there is room for no device");
        ensure!(!devices.is_null() || !count.is_null(), CL_INVALID_VALUE, "there is nowhere to put the answer");
        let found = devices_of_type(types);
        // Many programs read the count without looking at the code.
        let handles: Vec<_> = found.iter().flatten().map(Object::as_raw).collect();
        // SAFETY: the caller gives null or room for each.
        unsafe { put_list(&handles, room, devices, count) };
        found.map(drop)
    }

    fn clUnloadCompiler() -> Result<()> {
        compiler::end_idle();
        Ok(())
    }

    fn clUnloadPlatformCompiler(platform: cl_platform_id) -> Result<()> {
        Platform::from_raw(platform).map(|_| compiler::end_idle())
    }
);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller gives null or a C string.
    match unsafe { c_str(name) }.map(|name| name.to_bytes()) {
        // ocl-icd asks for this one here, though it is no extension's.
        Some(b"clGetPlatformInfo") => clGetPlatformInfo as *mut c_void,
        other => other.and_then(extensions::function).unwrap_or(std::ptr::null_mut()),
    }
}

#[allow(non_snake_case)]
pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Raw, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller gives null or a C string.
    Platform::from_raw(platform).map_or(std::ptr::null_mut(), |_| unsafe { clGetExtensionFunctionAddress(name) })
}
