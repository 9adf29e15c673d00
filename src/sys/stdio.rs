//! The host's standard streams, and the C library's own formatting of numbers.

use libc::c_int;
use std::{ffi::CString, io::Write};

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

#[derive(Clone, Copy)]
pub enum Number {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

/// Appends a number as C's `%{flags}{width}.{precision}{letter}` prints it. The letter must suit the kind of number.
pub fn format(to: &mut Vec<u8>, number: Number, flags: &str, width: u16, precision: Option<u16>, letter: char) {
    let (letters, length) = match number {
        Number::Signed(_) => ("di", "ll"),
        Number::Unsigned(_) => ("ouxX", "ll"),
        Number::Float(_) => ("aAeEfFgG", ""),
    };
    assert!(letters.contains(letter) && flags.chars().all(|flag| "-+ #0".contains(flag)));
    let format = CString::new(format!("%{flags}*.*{length}{letter}")).expect("no zero");
    // C takes a negative precision as none.
    let (width, precision) = (c_int::from(width), precision.map_or(-1, c_int::from));
    // The largest double has 309 digits before its point.
    let room = width as usize + precision.max(0) as usize + 330;
    to.reserve(room);
    // SAFETY: the format takes two ints and one number of the type passed, and at most `room` bytes are written.
    unsafe {
        let place = to.as_mut_ptr().add(to.len()).cast();
        let written = match number {
            Number::Signed(value) => libc::snprintf(place, room, format.as_ptr(), width, precision, value),
            Number::Unsigned(value) => libc::snprintf(place, room, format.as_ptr(), width, precision, value),
            Number::Float(value) => libc::snprintf(place, room, format.as_ptr(), width, precision, value),
        };
        to.set_len(to.len() + (written.max(0) as usize).min(room - 1));
    }
}

/// While it lives, this thread's decimal point is `.` whatever the host's locale: commas part a vector's lanes.
pub struct PlainLocale {
    plain: libc::locale_t,
    former: libc::locale_t,
}

impl PlainLocale {
    pub fn enter() -> Option<Self> {
        // SAFETY: the name is a C string, and the locale is in use only until the drop frees it.
        unsafe {
            let plain = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
            (!plain.is_null()).then(|| Self { plain, former: libc::uselocale(plain) })
        }
    }
}

impl Drop for PlainLocale {
    fn drop(&mut self) {
        // SAFETY: both are what `enter` got on this thread.
        unsafe {
            libc::uselocale(self.former);
            libc::freelocale(self.plain);
        }
    }
}

/// Writes in one piece, behind whatever the host has printed but not yet flushed.
pub fn write_to_stdout(text: &[u8]) {
    // SAFETY: the pointer and length are a slice's, and the stream locks itself.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// Writes a line to stderr, whatever the log's level.
pub fn tell_user(message: &str) {
    // `eprintln!` would panic on a closed stderr.
    _ = writeln!(std::io::stderr(), "vulcl: {message}");
}

/// As [`tell_user`], in the child of a `fork`, where a thread that is gone may hold the lock of `stderr`.
pub fn tell_user_without_lock(message: &str) {
    _ = rustix::io::write(rustix::stdio::stderr(), format!("vulcl: {message}\n").as_bytes());
}
