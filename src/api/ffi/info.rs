//! The answer to a `clGet*Info` call. A query is one `match` whose arms end in `.into()`, then [`Info::write`].
//!
//! The Rust type decides the size, so it must be the one that the specification gives the query.

use super::pointers::put;
use crate::error::{Error, Result, ensure, error};
use opencl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, CL_VERSION_MINOR_BITS, CL_VERSION_PATCH_BITS, cl_version};
use smallvec::SmallVec;
use std::ffi::c_void;

#[derive(Default)]
pub struct Info(SmallVec<[u8; 32]>);

impl Info {
    /// # Safety
    /// `value` is null or has `size` writable bytes, and `size_ret` is null or writable.
    pub unsafe fn write(self, size: usize, value: *mut c_void, size_ret: *mut usize) -> Result<()> {
        let needed = self.0.len();
        if !value.is_null() {
            ensure!(size >= needed, CL_INVALID_VALUE, "the answer takes {needed} bytes, and there is room for {size}");
            // SAFETY: there is room, as checked.
            unsafe { value.cast::<u8>().copy_from_nonoverlapping(self.0.as_ptr(), needed) };
        }
        // SAFETY: as the caller promises.
        unsafe { put(size_ret, needed) };
        Ok(())
    }

    /// Bytes as a C string.
    pub fn text(bytes: &[u8]) -> Self {
        Self(bytes.iter().copied().chain([0]).collect())
    }

    /// A `cl_name_version`.
    pub fn name_version(name: &str, version: cl_version) -> Self {
        let mut info = Self::from(version);
        info.0.extend(name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
        info
    }
}

pub const fn version(major: u32, minor: u32) -> cl_version {
    major << (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS) | minor << CL_VERSION_PATCH_BITS
}

/// The error for a `match`'s last arm.
pub fn unknown_query(name: u32) -> Error {
    error!(CL_INVALID_VALUE, "{name:#x} is not a query that this call answers")
}

macro_rules! from_numbers {
    ($($type:ty),+) => {$(
        impl From<$type> for Info {
            fn from(value: $type) -> Self {
                Self(SmallVec::from_slice(&value.to_ne_bytes()))
            }
        }
    )+};
}
from_numbers!(u8, i32, u32, u64, isize, usize);

/// A `cl_bool`.
impl From<bool> for Info {
    fn from(value: bool) -> Self {
        u32::from(value).into()
    }
}

impl From<*mut c_void> for Info {
    fn from(value: *mut c_void) -> Self {
        value.expose_provenance().into()
    }
}

impl From<&str> for Info {
    fn from(value: &str) -> Self {
        Self::text(value.as_bytes())
    }
}

impl From<String> for Info {
    fn from(value: String) -> Self {
        value.as_str().into()
    }
}

/// An array.
impl<T: Into<Info>> FromIterator<T> for Info {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().flat_map(|value| value.into().0).collect())
    }
}

impl<T: Copy + Into<Info>> From<&[T]> for Info {
    fn from(values: &[T]) -> Self {
        values.iter().copied().collect()
    }
}
