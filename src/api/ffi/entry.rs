//! The border that every call crosses: a span, no unwinding into C, and a `Result` turned into a code.

use super::describe;
use crate::error::{Error, Result, error};
use crate::runtime::engine;
use crate::sys::{self, fork, headroom};
use crate::{guest, handle, settings};
use opencl_sys::{CL_SUCCESS, cl_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{any::Any, ffi::c_void, fmt::Debug, time::Instant};
use tracing::Span;

/// Makes C entry points of functions that are named as in OpenCL and return a `Result`.
///
/// `Result<()>` becomes the returned code. For `Result<Info>` the entry point gains a query's last three parameters,
/// and for `Result<T>`, where `T` is a pointer, it gains `errcode_ret`. A body may rely on its pointers being what the
/// specification requires of a caller. Invoke it with parentheses, inside which rustfmt works.
macro_rules! entry {
    ($($(#[$attribute:meta])* fn $name:ident($($parameters:tt)*) -> Result<$value:tt> $body:block)+) => {
        $($crate::api::ffi::entry!(@shim $(#[$attribute])* $name($($parameters)*) $value $body);)+
    };
    (@shim $(#[$attribute:meta])* $name:ident($($parameter:ident: $type:ty),* $(,)?) () $body:block) => {
        $(#[$attribute])*
        #[allow(non_snake_case)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> opencl_sys::cl_int {
            $crate::api::ffi::code($crate::api::ffi::call!($name($($parameter: $type),*), || -> $crate::error::Result<()> { $body }))
        }
    };
    (@shim $(#[$attribute:meta])* $name:ident($($parameter:ident: $type:ty),* $(,)?) Info $body:block) => {
        $crate::api::ffi::entry!(@shim $(#[$attribute])*
            $name($($parameter: $type,)* size: usize, value: *mut std::ffi::c_void, size_ret: *mut usize) () {
                let info: $crate::error::Result<$crate::api::ffi::Info> = $body;
                // SAFETY: the caller gives null or room for each.
                unsafe { info?.write(size, value, size_ret) }
            }
        );
    };
    (@shim $(#[$attribute:meta])* $name:ident($($parameter:ident: $type:ty),* $(,)?) $value:tt $body:block) => {
        $(#[$attribute])*
        #[allow(non_snake_case)]
        pub unsafe extern "C" fn $name($($parameter: $type,)* errcode_ret: *mut opencl_sys::cl_int) -> $value {
            let result = $crate::api::ffi::call!($name($($parameter: $type),*), || -> $crate::error::Result<$value> {
                $crate::api::ffi::ensure_room()?;
                $body
            });
            // SAFETY: the caller gives null or a place for the code.
            unsafe { $crate::api::ffi::pointer(result, errcode_ret) }
        }
    };
}

/// Runs a closure as the call `$name` with these parameters, and gives its value or its code.
macro_rules! call {
    ($name:ident($($parameter:ident: $type:ty),*), $body:expr) => {
        $crate::api::ffi::guarded(
            stringify!($name),
            || tracing::debug_span!(target: "vulcl::api", stringify!($name)),
            || vec![$($crate::api::ffi::describe::argument(stringify!($parameter), stringify!($type), &$parameter)),*],
            $body,
        )
    };
}

pub(in crate::api) use {call, entry};

#[inline]
pub fn guarded<T: Debug>(
    name: &str,
    span: impl FnOnce() -> Span,
    arguments: impl Fn() -> Vec<String>,
    body: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if fork::is_cut_off() {
        return Err(forked(name));
    }
    let logged = || {
        let _inside = guest::enter();
        let span = span();
        let began = (!span.is_disabled()).then(Instant::now);
        let result = span.in_scope(|| {
            let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(panicked(&*panic)));
            result.map_err(|error| report(name, error))
        });
        if let Some(began) = began {
            let outcome = result.as_ref().map(|value| value as &dyn Debug);
            log(name, &arguments, outcome, began);
        }
        result
    };
    // A subscriber can panic too, as when a call comes from an exit handler after thread-locals are gone.
    catch_unwind(AssertUnwindSafe(logged)).unwrap_or_else(|panic| Err(panicked(&*panic)))
}

#[cold]
fn log(
    name: &str,
    arguments: &dyn Fn() -> Vec<String>,
    result: std::result::Result<&dyn Debug, &Error>,
    began: Instant,
) {
    // The macro works its values out only for a subscriber that wants them.
    tracing::debug!(
        target: "vulcl::api::call",
        time = ?began.elapsed(),
        "{name}({}) = {}", arguments().join(", "), describe::result(result)
    );
}

#[cold]
fn report(name: &str, error: Error) -> Error {
    tracing::warn!(target: "vulcl::api", code = error.code, "{name}: {error}");
    error
}

/// A thread that is gone may hold the subscriber's lock, so this logs without it.
#[cold]
fn forked(name: &str) -> Error {
    let error = error!(CL_OUT_OF_RESOURCES, "OpenCL was in use before this process forked");
    if settings::get().log.is_some() {
        sys::stdio::tell_user_without_lock(&format!("{name}: {error}"));
    }
    error
}

#[cold]
fn panicked(panic: &(dyn Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    error!(CL_OUT_OF_RESOURCES, "internal error in vulcl: {}", text.unwrap_or("a panic"))
}

/// For each call that makes an object or a command.
#[inline]
pub fn ensure_room() -> Result<()> {
    headroom::ensure_for_object(|| handle::growth() + engine::growth())
}

#[inline]
pub fn code(result: Result<()>) -> cl_int {
    result.map_or_else(|error| error.code, |()| CL_SUCCESS)
}

/// # Safety
/// `errcode_ret` is null or writable.
#[inline]
pub unsafe fn pointer(result: Result<*mut c_void>, errcode_ret: *mut cl_int) -> *mut c_void {
    let (pointer, code) = result.map_or_else(|error| (std::ptr::null_mut(), error.code), |it| (it, CL_SUCCESS));
    // SAFETY: as the caller promises.
    unsafe { super::pointers::put(errcode_ret, code) };
    pointer
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use std::sync::Arc;
    use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

    entry!(
        fn clPanic() -> Result<()> {
            panic!("a fault of ours")
        }
    );

    struct SpanNames(Arc<Mutex<Vec<&'static str>>>);

    impl<S: tracing::Subscriber> Layer<S> for SpanNames {
        fn on_new_span(&self, span: &tracing::span::Attributes, _: &tracing::Id, _: Context<S>) {
            self.0.lock().push(span.metadata().name());
        }
    }

    #[test]
    fn a_panic_becomes_a_code_and_the_hosts_subscriber_sees_the_call() {
        let names = Arc::<Mutex<Vec<_>>>::default();
        let subscriber = tracing_subscriber::registry().with(SpanNames(names.clone()));
        // SAFETY: it takes no pointer.
        let code = tracing::subscriber::with_default(subscriber, || unsafe { clPanic() });
        assert_eq!(code, opencl_sys::CL_OUT_OF_RESOURCES);
        assert_eq!(*names.lock(), ["clPanic"]);
    }
}
