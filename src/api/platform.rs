//! The platform, and the symbols by which ICD loaders find it.

use super::entry::entry;
use super::info::{Info, unknown_query};
use super::object::{Object, Raw};
use super::pointers::{c_str, put_list};
use crate::error::{Result, ensure};
use crate::handle::Handle;
use crate::runtime::program::compiler;
use opencl_sys::*;
use std::ffi::{c_char, c_void};
use std::sync::{Arc, LazyLock};

pub const NAME: &str = "vulcl";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 vulcl ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: cl_version = version(3, 0);
/// What the platform and each of its devices offer.
pub const EXTENSIONS: &[&str] = &["cl_khr_device_uuid", "cl_khr_icd", "cl_khr_suggested_local_work_size"];

pub const fn version(major: u32, minor: u32) -> cl_version {
    major << (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS) | minor << CL_VERSION_PATCH_BITS
}

pub struct Platform(Handle);

impl Object for Platform {
    const KIND: &str = "platform";
    const INVALID: i32 = CL_INVALID_PLATFORM;

    fn handle(&self) -> &Handle {
        &self.0
    }
}

impl Platform {
    pub fn raw() -> Raw {
        static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| Arc::new(Platform(Handle::default())));
        PLATFORM.as_raw()
    }

    /// Null stands for the only platform that there is.
    pub fn check_optional(raw: Raw) -> Result<()> {
        if raw.is_null() { Ok(()) } else { Self::from_raw(raw).map(drop) }
    }
}

/// The platform of the copy of vulcl that is linked into this program, whose spans reach the program's subscriber.
///
/// Any OpenCL binding can use it, since the ICD loader passes a call to the driver that made its first handle. Make
/// contexts without `CL_CONTEXT_PLATFORM`, which ocl-icd checks against its own list.
pub fn linked_platform() -> cl_platform_id {
    compiler::locate();
    Platform::raw()
}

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

    #[unsafe(no_mangle)]
    fn clGetPlatformInfo(
        platform: cl_platform_id,
        name: cl_platform_info,
        size: usize,
        value: *mut c_void,
        size_ret: *mut usize,
    ) -> Result<()> {
        Platform::check_optional(platform)?;
        let info: Info = match name {
            CL_PLATFORM_PROFILE => PROFILE.into(),
            CL_PLATFORM_VERSION => VERSION.into(),
            CL_PLATFORM_NUMERIC_VERSION => NUMERIC_VERSION.into(),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME.into(),
            CL_PLATFORM_EXTENSIONS => EXTENSIONS.join(" ").into(),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => {
                EXTENSIONS.iter().map(|name| Info::name_version(name, version(1, 0))).collect()
            }
            CL_PLATFORM_HOST_TIMER_RESOLUTION => 1u64.into(),
            CL_PLATFORM_ICD_SUFFIX_KHR => "VULCL".into(),
            _ => return Err(unknown_query(name)),
        };
        // SAFETY: the caller gives null or room for each.
        unsafe { info.write(size, value, size_ret) }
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
        Some(b"clIcdGetPlatformIDsKHR") => clGetPlatformIDs as *mut c_void,
        Some(b"clCreateProgramWithILKHR") => super::program::clCreateProgramWithIL as *mut c_void,
        Some(b"clGetKernelSuggestedLocalWorkSizeKHR") => {
            super::launch::clGetKernelSuggestedLocalWorkSize as *mut c_void
        }
        // ocl-icd asks for this one here too.
        Some(b"clGetPlatformInfo") => clGetPlatformInfo as *mut c_void,
        Some(b"clSetKernelArgDevicePointerEXT") => super::svm::clSetKernelArgDevicePointerEXT as *mut c_void,
        other => other.and_then(super::command_buffer::function).unwrap_or(std::ptr::null_mut()),
    }
}

#[allow(non_snake_case)]
pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Raw, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller gives null or a C string.
    Platform::from_raw(platform).map_or(std::ptr::null_mut(), |_| unsafe { clGetExtensionFunctionAddress(name) })
}
