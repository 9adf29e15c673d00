//! Contexts on one device. The other modules add the methods that make their kinds of object.

use crate::{Device, create, handle};
use opencl_sys::*;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::mpsc::Sender;

handle!(Context, clRetainContext, clReleaseContext, clGetContextInfo);

impl Context {
    /// `listener` gets the messages of the context's error callback.
    pub fn try_new(device: Device, listener: Option<&'static Sender<String>>) -> Result<Self, cl_int> {
        extern "C" fn notify(message: *const c_char, _: *const c_void, _: usize, listener: *mut c_void) {
            // SAFETY: the driver passes a C string, and the data that it is given below.
            let (message, listener) = unsafe { (CStr::from_ptr(message), &*listener.cast::<Sender<String>>()) };
            _ = listener.send(message.to_string_lossy().into());
        }
        let data = listener.map_or(null_mut(), |listener| std::ptr::from_ref(listener).cast_mut().cast());
        // SAFETY: the device is live, and the callback's data lasts for ever.
        let made = unsafe { create!(clCreateContext(null(), 1, &device.raw(), listener.map(|_| notify as _), data)) };
        made.result().map(Self)
    }
}
