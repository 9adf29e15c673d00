//! Entry points for what vulcl doesn't offer. Each takes its signature from its slot in the dispatch table.

use super::entry::{code, pointer};
use crate::error::Result;
use opencl_sys::cl_int;
use std::ffi::c_void;

/// One call's refusal.
pub trait Reason {
    fn refuse<T: std::fmt::Debug>() -> Result<T>;
}

/// A slot's type, with the function of that type which ignores its arguments and fails for reason `R`.
pub trait Refusal<R> {
    const SLOT: Self;
}

macro_rules! refusals {
    () => {};
    ($first:ident $($rest:ident)*) => {
        refusals!(@arity $first $($rest)*);
        refusals!($($rest)*);
    };
    (@arity $($type:ident)+) => {
        impl<R: Reason, $($type),+> Refusal<R> for Option<unsafe extern "C" fn($($type),+) -> cl_int> {
            const SLOT: Self = {
                unsafe extern "C" fn shim<R: Reason, $($type),+>($(_: $type),+) -> cl_int {
                    code(R::refuse())
                }
                Some(shim::<R, $($type),+>)
            };
        }

        impl<R: Reason, $($type),+> Refusal<R> for Option<unsafe extern "C" fn($($type,)+ *mut cl_int) -> *mut c_void> {
            const SLOT: Self = {
                unsafe extern "C" fn shim<R: Reason, $($type),+>($(_: $type,)+ code: *mut cl_int) -> *mut c_void {
                    // SAFETY: the caller gives null or a place for the code.
                    unsafe { pointer(R::refuse(), code) }
                }
                Some(shim::<R, $($type),+>)
            };
        }
    };
}
refusals!(A B C D E F G H I J K L M N);

macro_rules! refusal {
    ($name:ident, $code:ident, $why:literal) => {{
        struct Why;
        impl $crate::api::ffi::Reason for Why {
            fn refuse<T: std::fmt::Debug>() -> $crate::error::Result<T> {
                $crate::api::ffi::call!($name(), || Err($crate::error::error!($code, $why)))
            }
        }
        $crate::api::ffi::Refusal::<Why>::SLOT
    }};
}
pub(in crate::api) use refusal;
