//! What the wrappers share: owned handles and info queries.

use bytemuck::Pod;
use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int, cl_uint};
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

/// Defines a wrapper that owns one reference to an OpenCL object, given the loader's functions for it or others.
#[macro_export]
macro_rules! handle {
    ($name:ident, $retain:ident, $release:ident, $get_info:ident) => {
        $crate::handle!($name, $crate::function!($retain), $crate::function!($release), $crate::function!($get_info));
    };
    ($name:ident, $retain:expr, $release:expr, $get_info:expr) => {
        #[derive(Debug, PartialEq, Eq)]
        pub struct $name(*mut std::ffi::c_void);

        impl $name {
            /// # Safety
            /// The caller gives up one reference to `raw`, a live object of this kind.
            pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
                Self(raw)
            }
        }

        $crate::queries!($name, $get_info);

        impl Clone for $name {
            fn clone(&self) -> Self {
                // SAFETY: we hold a reference.
                let code = unsafe { $retain(self.0) };
                assert!(code == 0, "retaining a {} gave error {code}", stringify!($name));
                Self(self.0)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: we hold a reference.
                let code = unsafe { $release(self.0) };
                assert!(code == 0 || std::thread::panicking(), "releasing a {} gave error {code}", stringify!($name));
            }
        }
    };
}

/// Gives a wrapper of a live handle `raw()` and the info queries, and lets any thread use it.
#[macro_export]
macro_rules! queries {
    ($name:ident, $get_info:expr) => {
        // SAFETY: OpenCL objects may be used from any thread.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            pub fn raw(&self) -> *mut std::ffi::c_void {
                self.0
            }

            /// Read a handle as a `usize`.
            #[track_caller]
            pub fn info<V: bytemuck::Pod>(&self, name: cl_uint) -> V {
                $crate::info(name, self.query())
            }

            #[track_caller]
            pub fn info_vec<V: bytemuck::Pod>(&self, name: cl_uint) -> Vec<V> {
                $crate::info_vec(name, self.query())
            }

            #[track_caller]
            pub fn info_string(&self, name: cl_uint) -> String {
                $crate::info_string(name, self.query())
            }

            pub fn try_info_vec<V: bytemuck::Pod>(&self, name: cl_uint) -> Result<Vec<V>, cl_int> {
                $crate::try_info_vec(name, self.query())
            }

            /// As `info_string`, but the text is trimmed, and an error gives none.
            pub fn text(&self, name: cl_uint) -> String {
                $crate::text(name, self.query())
            }

            fn query(&self) -> impl $crate::Query {
                // SAFETY: the handle is live, and each caller passes a buffer of the size that it states.
                |name, size, value, size_out| unsafe { $get_info(self.0, name, size, value, size_out) }
            }
        }
    };
}

/// The last four parameters of a `clGet*Info` function.
pub trait Query: Fn(cl_uint, usize, *mut c_void, *mut usize) -> cl_int {}

impl<F: Fn(cl_uint, usize, *mut c_void, *mut usize) -> cl_int> Query for F {}

/// An answer that isn't a whole number of values gives `CL_INVALID_VALUE`.
pub fn try_info_vec<V: Pod>(name: cl_uint, query: impl Query) -> Result<Vec<V>, cl_int> {
    let succeeded = |code| if code == CL_SUCCESS { Ok(()) } else { Err(code) };
    let mut bytes = 0;
    succeeded(query(name, 0, null_mut(), &mut bytes))?;
    if !bytes.is_multiple_of(size_of::<V>()) {
        return Err(CL_INVALID_VALUE);
    }
    let mut values = vec![V::zeroed(); bytes / size_of::<V>()];
    if bytes > 0 {
        succeeded(query(name, bytes, values.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(values)
}

#[track_caller]
pub fn info_vec<V: Pod>(name: cl_uint, query: impl Query) -> Vec<V> {
    match try_info_vec(name, query) {
        Ok(values) => values,
        Err(code) => panic!("query {name:#x} gave error {code}, or an answer of the wrong size"),
    }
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

/// As [`info_string`], for a driver that may be faulty: the text is trimmed, and an error gives none.
pub fn text(name: cl_uint, query: impl Query) -> String {
    String::from_utf8_lossy(&try_info_vec(name, query).unwrap_or_default()).trim_end_matches('\0').trim().into()
}
