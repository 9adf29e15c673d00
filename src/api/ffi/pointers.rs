//! Reading and writing what the application's pointers lead to. Null is never dereferenced.

use crate::error::{Result, ensure, error};
use std::ffi::{CStr, c_char};

/// Writes an optional result.
///
/// # Safety
/// `place` is null or writable.
pub unsafe fn put<T>(place: *mut T, value: T) {
    if !place.is_null() {
        // SAFETY: as the caller promises.
        unsafe { place.write_unaligned(value) };
    }
}

/// An array, which is empty where the pointer is null.
///
/// # Safety
/// `first` is null or leads to `count` values that outlive `'a`.
pub unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// An origin or a region.
///
/// # Safety
/// `values` is null or leads to three values.
pub unsafe fn triple(values: *const usize, what: &str) -> Result<[usize; 3]> {
    ensure!(!values.is_null(), CL_INVALID_VALUE, "the {what} is null");
    // SAFETY: as the caller promises.
    Ok(unsafe { values.cast::<[usize; 3]>().read_unaligned() })
}

/// An optional array, whose pointer must be null exactly when its count is 0.
///
/// # Safety
/// As for [`slice`].
pub unsafe fn list<'a, T>(first: *const T, count: u32, what: &str) -> Result<&'a [T]> {
    let agree = first.is_null() == (count == 0);
    ensure!(agree, CL_INVALID_VALUE, "the list of {what} is {first:?} with a count of {count}");
    // SAFETY: as the caller promises.
    Ok(unsafe { slice(first, count as usize) })
}

/// # Safety
/// `text` is null or a C string that outlives `'a`.
pub unsafe fn c_str<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// A property list as it was given, with its closing 0; empty where the pointer is null. `chunks_exact(2)` gives
/// its pairs.
///
/// # Safety
/// `first` is null or leads to pairs of name and value, then a 0, that outlive `'a`.
pub unsafe fn property_list<'a, T: Copy + Default + PartialEq>(first: *const T) -> &'a [T] {
    let mut length = 0;
    // SAFETY: as the caller promises.
    unsafe {
        while !first.is_null() && *first.add(length) != T::default() {
            length += 2;
        }
        slice(first, length + 1)
    }
}

/// The values that a [`property_list`] gives to these names. It may have no other name, and none twice.
pub fn named_properties<const N: usize>(list: &[u64], names: [u64; N], owner: &str) -> Result<[Option<u64>; N]> {
    let mut values = [None; N];
    for &[name, value] in list.as_chunks().0 {
        let place = names.iter().position(|&known| known == name);
        let place = place.ok_or_else(|| error!(CL_INVALID_VALUE, "{name:#x} isn't a property of a {owner}"))?;
        ensure!(values[place].replace(value).is_none(), CL_INVALID_VALUE, "the property {name:#x} is given twice");
    }
    Ok(values)
}

/// Answers a call that lists things: as many as there is room for, and how many there are.
///
/// # Safety
/// `places` is null or has room for `room` values, and `count_ret` is null or writable.
pub unsafe fn put_list<T: Copy>(values: &[T], room: u32, places: *mut T, count_ret: *mut u32) {
    // SAFETY: as the caller promises.
    unsafe {
        if !places.is_null() {
            places.copy_from_nonoverlapping(values.as_ptr(), values.len().min(room as usize));
        }
        put(count_ret, values.len() as u32);
    }
}
