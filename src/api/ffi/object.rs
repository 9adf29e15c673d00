//! Between the application's handles and our `Arc`s. Every function here is safe for any handle value.

use crate::api::DISPATCH;
use crate::error::{Error, Result};
use crate::exit;
use crate::handle::{self, Handle};
use std::sync::{Arc, LazyLock};
use std::{any::Any, ffi::c_void};

/// What `cl_context`, `cl_mem` and the rest all are.
pub type Raw = *mut c_void;

/// A kind of object that an application can name.
pub trait Object: Any + Send + Sync + Sized {
    /// As in "not a valid context".
    const KIND: &str;
    /// The code for a handle that isn't one of these.
    const INVALID: i32;

    fn handle(&self) -> &Handle;

    /// Called, with no lock held, each time that the application's count falls to 0.
    fn released(self: &Arc<Self>) {}

    fn from_raw(raw: Raw) -> Result<Arc<Self>> {
        handle::find(raw.addr()).ok_or_else(|| invalid::<Self>(raw))
    }

    /// The handle for a query or a callback, which counts no reference.
    fn as_raw(self: &Arc<Self>) -> Raw {
        std::ptr::with_exposed_provenance_mut(self.handle().publish(self, (&raw const DISPATCH).expose_provenance()))
    }

    /// The handle for a call that creates the object, with one reference that the application must release.
    fn hand_out(self: &Arc<Self>) -> Raw {
        let raw = self.as_raw();
        self.handle().retain(self);
        raw
    }

    fn retain(raw: Raw) -> Result<()> {
        let object = Self::from_raw(raw)?;
        object.handle().retain(&object);
        Ok(())
    }

    fn release(raw: Raw) -> Result<()> {
        let object = Self::from_raw(raw)?;
        if exit::has_begun() {
            // Static destructors release objects after the Vulkan driver has shut down, so those are never freed.
            std::mem::forget(object.clone());
        }
        if object.handle().release().ok_or_else(|| invalid::<Self>(raw))? == 0 {
            object.released();
        }
        Ok(())
    }
}

/// Makes an [`Object`] of a type with a `handle` field, and the entry points that count its references.
macro_rules! object {
    ($type:ty, $kind:literal, $invalid:ident $(, $retain:ident, $release:ident $(, $released:path)?)?) => {
        impl $crate::api::ffi::Object for $type {
            const KIND: &str = $kind;
            const INVALID: i32 = opencl_sys::$invalid;

            fn handle(&self) -> &$crate::handle::Handle {
                &self.handle
            }

            $($(fn released(self: &std::sync::Arc<Self>) { $released(self) })?)?
        }

        $($crate::api::ffi::entry!(
            fn $retain(object: $crate::api::ffi::Raw) -> Result<()> { <$type>::retain(object) }
            fn $release(object: $crate::api::ffi::Raw) -> Result<()> { <$type>::release(object) }
        );)?
    };
}
pub(in crate::api) use object;

/// The one platform, which has no state but its handle.
#[derive(Default)]
pub struct Platform {
    handle: Handle,
}

object!(Platform, "platform", CL_INVALID_PLATFORM);

impl Platform {
    pub fn raw() -> Raw {
        static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(Arc::default);
        PLATFORM.as_raw()
    }

    /// Null stands for the only platform that there is.
    pub fn check_optional(raw: Raw) -> Result<()> {
        if raw.is_null() { Ok(()) } else { Self::from_raw(raw).map(drop) }
    }
}

#[cold]
fn invalid<T: Object>(raw: Raw) -> Error {
    Error { code: T::INVALID, message: format!("{raw:?} is not a valid {}, or was already released", T::KIND) }
}
