//! What the wrappers share: owned handles, error codes and info queries.

use bytemuck::Pod;
use opencl_sys::{CL_SUCCESS, cl_int, cl_uint};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

/// Defines a wrapper that owns one reference to an OpenCL object.
macro_rules! handle {
    ($name:ident, $retain:ident, $release:ident, $get_info:ident) => {
        #[derive(Debug, PartialEq, Eq)]
        pub struct $name(*mut std::ffi::c_void);

        // SAFETY: OpenCL objects may be used from any thread.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            /// # Safety
            /// The caller gives up one reference to `raw`, a live object of this kind.
            pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
                Self(raw)
            }

            /// Hands the reference to the caller.
            pub fn into_raw(self) -> *mut std::ffi::c_void {
                std::mem::ManuallyDrop::new(self).0
            }
        }

        crate::handle::queries!($name, $get_info);

        impl Clone for $name {
            fn clone(&self) -> Self {
                // SAFETY: we hold a reference.
                crate::check(unsafe { $retain(self.0) });
                Self(self.0)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: we hold a reference.
                let code = unsafe { $release(self.0) };
                assert!(code == 0 || std::thread::panicking(), "{} returned {code}", stringify!($release));
            }
        }
    };
}

/// Gives a wrapper of a live handle `raw()` and the info queries.
macro_rules! queries {
    ($name:ident, $get_info:ident) => {
        impl $name {
            pub fn raw(&self) -> *mut std::ffi::c_void {
                self.0
            }

            /// Read a handle as a `usize`.
            #[track_caller]
            pub fn info<V: bytemuck::Pod>(&self, name: cl_uint) -> V {
                crate::info(name, self.query())
            }

            #[track_caller]
            pub fn info_vec<V: bytemuck::Pod>(&self, name: cl_uint) -> Vec<V> {
                crate::info_vec(name, self.query())
            }

            #[track_caller]
            pub fn info_string(&self, name: cl_uint) -> String {
                crate::info_string(name, self.query())
            }

            fn query(&self) -> impl crate::handle::Query {
                // SAFETY: the handle is live, and `info_vec` passes a buffer of the size that it states.
                |name, size, value, size_out| unsafe { $get_info(self.0, name, size, value, size_out) }
            }
        }
    };
}

pub(crate) use {handle, queries};

#[track_caller]
pub fn check(code: cl_int) {
    assert!(code == CL_SUCCESS, "an OpenCL call returned {code}");
}

/// Makes a call that returns an object and writes its error code through a pointer.
pub fn create(call: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<*mut c_void, cl_int> {
    let mut code = cl_int::MIN;
    let object = call(&mut code);
    if code == CL_SUCCESS { Ok(object) } else { Err(code) }
}

/// The last four parameters of a `clGet*Info` function.
pub trait Query: Fn(cl_uint, usize, *mut c_void, *mut usize) -> cl_int {}

impl<F: Fn(cl_uint, usize, *mut c_void, *mut usize) -> cl_int> Query for F {}

#[track_caller]
pub fn info_vec<V: Pod>(name: cl_uint, query: impl Query) -> Vec<V> {
    let mut bytes = 0;
    check(query(name, 0, null_mut(), &mut bytes));
    assert!(bytes.is_multiple_of(size_of::<V>()), "query {name:#x} gave {bytes} bytes");
    let mut values = vec![V::zeroed(); bytes / size_of::<V>()];
    if bytes > 0 {
        check(query(name, bytes, values.as_mut_ptr().cast(), null_mut()));
    }
    values
}

#[track_caller]
pub fn info<V: Pod>(name: cl_uint, query: impl Query) -> V {
    let values = info_vec(name, query);
    assert!(values.len() == 1, "query {name:#x} gave {} values", values.len());
    values[0]
}

#[track_caller]
pub fn info_string(name: cl_uint, query: impl Query) -> String {
    CStr::from_bytes_until_nul(&info_vec(name, query)).expect("a string ends in NUL").to_string_lossy().into_owned()
}
