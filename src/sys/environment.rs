//! Shows a library an environment variable that the host doesn't have.
//!
//! `setenv` may free the list that another thread's `getenv` is reading, and the host's children would inherit the
//! variable. So a longer copy of the list stands in for a moment, and is never freed.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

unsafe extern "C" {
    static environ: AtomicPtr<*const c_char>;
}

/// Runs `work` with an entry `NAME=value` at the environment's end, where the host's own value comes before it.
pub fn with_default<T>(entry: &'static CStr, work: impl FnOnce() -> T) -> T {
    // SAFETY: the C library defines it as a pointer, which has the same layout.
    let current = unsafe { &environ };
    let original = current.load(SeqCst);
    // SAFETY: the list is null or ends in a null, and POSIX leaves it to the host not to change it while it is read.
    let read = |index| (!original.is_null()).then(|| unsafe { *original.add(index) }).filter(|it| !it.is_null());
    let entries: Vec<_> = (0..).map_while(read).chain([entry.as_ptr(), std::ptr::null()]).collect();
    let copy = entries.clone().leak().as_mut_ptr();
    current.store(copy, SeqCst);
    let result = work();
    // A host that has changed its environment meanwhile keeps the copy.
    // SAFETY: the copy is never freed, and has this many entries.
    if unsafe { std::slice::from_raw_parts(copy, entries.len()) } == entries {
        _ = current.compare_exchange(copy, original, SeqCst, SeqCst);
    }
    result
}

#[cfg(test)]
mod tests {
    use super::with_default;
    use std::env::var;

    #[test]
    fn a_default_lasts_for_the_work_and_yields_to_the_hosts_value() {
        assert_eq!(with_default(c"VULCL_ONLY_MEANWHILE=1", || var("VULCL_ONLY_MEANWHILE")).as_deref(), Ok("1"));
        assert!(var("VULCL_ONLY_MEANWHILE").is_err());
        assert_eq!(with_default(c"PATH=nowhere", || var("PATH")), var("PATH"));
    }
}
