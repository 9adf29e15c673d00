//! Platforms, their devices, and the functions of their extensions.

use crate::{function, loader, queries};
use anyhow::Result;
use opencl_sys::*;
use std::ffi::{CString, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform(cl_platform_id);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(cl_device_id);

queries!(Platform, function!(clGetPlatformInfo));
queries!(Device, function!(clGetDeviceInfo));

static SELECTED: OnceLock<Platform> = OnceLock::new();

/// The handles that a `clGet*IDs` call gives. An error means that there are none.
fn handles(query: impl FnOnce(u32, *mut *mut c_void, *mut u32) -> cl_int) -> impl Iterator<Item = *mut c_void> {
    let (mut all, mut count) = ([null_mut(); 64], 0);
    query(all.len() as u32, all.as_mut_ptr(), &mut count);
    all.into_iter().take(count as usize)
}

pub fn platforms() -> Vec<Platform> {
    // SAFETY: `handles` gives the room that it states.
    handles(|room, all, count| unsafe { function!(clGetPlatformIDs)(room, all, count) }).map(Platform).collect()
}

pub fn platform_names() -> Vec<String> {
    platforms().iter().map(|platform| platform.text(CL_PLATFORM_NAME)).collect()
}

/// Opens a `libvulcl.so` in place of a loader, and asks for its `CL_PLATFORM_VERSION`.
pub fn driver_version(library: &Path) -> Result<String> {
    loader::open(library.as_ref(), "clGetPlatformInfo")?;
    // vulcl takes null for its one platform.
    Ok(Platform(null_mut()).text(CL_PLATFORM_VERSION))
}

impl Platform {
    pub fn devices(&self) -> Vec<Device> {
        // SAFETY: the platform is live, and `handles` gives the room that it states.
        handles(|room, all, count| unsafe { function!(clGetDeviceIDs)(self.0, CL_DEVICE_TYPE_ALL, room, all, count) })
            .map(Device)
            .collect()
    }

    /// Makes it the platform that extensions' functions come from. The first choice holds for the whole process.
    pub fn select(self) -> Self {
        *SELECTED.get_or_init(|| self)
    }
}

impl Device {
    pub fn has_extension(&self, name: &str) -> bool {
        self.text(CL_DEVICE_EXTENSIONS).split_whitespace().any(|extension| extension == name)
    }

    /// The entries of a list of `cl_name_version`. A device older than OpenCL 3.0 has no such lists.
    pub fn named_versions(&self, list: cl_device_info) -> Vec<(String, cl_version)> {
        let read = |entry: &[u8]| {
            let (version, text) = entry.split_first_chunk()?;
            let name = String::from_utf8_lossy(text.split(|&byte| byte == 0).next()?);
            Some((name.into_owned(), cl_version::from_ne_bytes(*version)))
        };
        let bytes = self.try_info_vec::<u8>(list).unwrap_or_default();
        bytes.chunks_exact(size_of::<cl_name_version>()).filter_map(read).collect()
    }

    pub fn version_of(&self, list: cl_device_info, name: &str) -> Option<cl_version> {
        self.named_versions(list).into_iter().find_map(|(listed, version)| (listed == name).then_some(version))
    }

    /// The answer to a query for an unsigned integer of any width.
    pub fn number(&self, query: cl_device_info) -> u64 {
        self.info_vec::<u8>(query).into_iter().rev().fold(0, |high, byte| high << 8 | u64::from(byte))
    }
}

/// The address of an extension's function on the selected platform, or null.
pub fn extension_function(name: &str) -> *mut c_void {
    let (platform, name) = (SELECTED.get().expect("no platform is selected"), CString::new(name).unwrap());
    // SAFETY: the platform is live, and the name is a C string.
    unsafe { function!(clGetExtensionFunctionAddressForPlatform)(platform.0, name.as_ptr()) }
}

/// `try_extension!(clFinalizeCommandBufferKHR_t)` is the function that this type is named for, if the selected platform
/// has it. It is looked up once, and needs an `unsafe` block.
#[macro_export]
macro_rules! try_extension {
    ($type:ident) => {{
        static FUNCTION: std::sync::OnceLock<$crate::cl::$type> = std::sync::OnceLock::new();
        *FUNCTION.get_or_init(|| {
            let address = $crate::extension_function(stringify!($type).trim_end_matches("_t"));
            std::mem::transmute::<*mut std::ffi::c_void, $crate::cl::$type>(address)
        })
    }};
}
