//! Buffers, typed by their elements.

use crate::{Context, create, handle};
use bytemuck::Pod;
use opencl_sys::*;
use std::ffi::c_void;
use std::marker::PhantomData;

handle!(Memory, clRetainMemObject, clReleaseMemObject, clGetMemObjectInfo);

#[derive(Clone, Debug)]
pub struct Buffer<T> {
    memory: Memory,
    elements: PhantomData<T>,
}

impl Context {
    /// A buffer that starts as a copy of `values`.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, values: &[T]) -> Buffer<T> {
        // SAFETY: the driver only reads `values`, and only during the call.
        unsafe { self.buffer_with(CL_MEM_COPY_HOST_PTR, values.len(), values.as_ptr().cast_mut()) }
    }

    /// # Safety
    /// `host` is null, or holds `length` elements for as long as `flags` demand.
    #[track_caller]
    pub unsafe fn buffer_with<T: Pod>(&self, flags: cl_mem_flags, length: usize, host: *mut T) -> Buffer<T> {
        // SAFETY: the caller vouches for `host`.
        let raw = unsafe { create!(clCreateBuffer(self.raw(), flags, length * size_of::<T>(), host.cast())) };
        Buffer { memory: Memory(raw.check()), elements: PhantomData }
    }
}

impl<T> Buffer<T> {
    /// # Safety
    /// The caller gives up one reference to `raw`, a live buffer.
    pub unsafe fn from_raw(raw: *mut c_void) -> Self {
        Self { memory: Memory(raw), elements: PhantomData }
    }

    /// In elements.
    pub fn length(&self) -> usize {
        self.info::<usize>(CL_MEM_SIZE) / size_of::<T>()
    }
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}
