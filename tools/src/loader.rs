//! An OpenCL ICD loader, opened at run time so that the command starts on a machine that has none.

use anyhow::{Context, Result};
use libloading::Library;
use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_PLATFORM_NAME, cl_platform_id, cl_platform_info};
use std::ffi::{CStr, OsStr, c_void};
use std::ptr::null_mut;

/// The name by which programs find the system's loader.
pub const SYSTEM: &str = "libOpenCL.so.1";

/// The path of the library that holds this function.
pub fn library_of(function: *const c_void) -> Option<String> {
    // SAFETY: `dladdr` takes any address, and fills the zeroed record with strings that live as long as the library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(function, &mut found) != 0)
            .then(|| CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned())
    }
}

/// It stays loaded, since drivers leave threads behind.
pub struct Loader(&'static Library);

/// The loader's function of this name, with its OpenCL signature.
macro_rules! function {
    ($loader:expr, $name:ident) => {
        $loader.function(stringify!($name), |table| table.$name)?
    };
}
pub(crate) use function;

impl Loader {
    pub fn open(name: impl AsRef<OsStr>) -> Result<Self> {
        // SAFETY: every OpenCL program loads this library.
        Ok(Self(Box::leak(Box::new(unsafe { Library::new(name) }?))))
    }

    /// For [`function!`], whose field of the dispatch table gives `F`.
    pub fn function<F: Copy>(&self, name: &str, _field: fn(&cl_icd_dispatch) -> Option<F>) -> Result<F> {
        // SAFETY: `F` is the signature that OpenCL gives to this name, and the library is never closed.
        Ok(*unsafe { self.0.get::<F>(name.as_bytes()) }.context("it isn't an OpenCL library")?)
    }

    pub fn platforms(&self) -> Result<Vec<cl_platform_id>> {
        let (mut platforms, mut count) = ([null_mut(); 32], 0);
        // SAFETY: the array is as long as stated. On an error, which means that there is no platform, it stays unread.
        unsafe { function!(self, clGetPlatformIDs)(platforms.len() as u32, platforms.as_mut_ptr(), &mut count) };
        Ok(platforms.into_iter().take(count as usize).collect())
    }

    pub fn platform_names(&self) -> Result<Vec<String>> {
        // SAFETY: the platforms are this loader's.
        self.platforms()?.into_iter().map(|it| unsafe { self.platform_text(it, CL_PLATFORM_NAME) }).collect()
    }

    /// # Safety
    /// `platform` is one that this library accepts.
    pub unsafe fn platform_text(&self, platform: cl_platform_id, query: cl_platform_info) -> Result<String> {
        let mut text = [0u8; 256];
        // SAFETY: the caller's promise, and the buffer is longer than stated.
        unsafe {
            function!(self, clGetPlatformInfo)(platform, query, text.len() - 1, text.as_mut_ptr().cast(), null_mut())
        };
        Ok(CStr::from_bytes_until_nul(&text)?.to_string_lossy().into())
    }
}
