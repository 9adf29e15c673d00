//! The first device of the first platform, reached through the ICD loader as a program reaches it.
//!
//! The process ends afterwards, so nothing is released.

use crate::loader::{self, Loader};
use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use opencl_sys::*;
use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr::{null, null_mut};

/// Calls a function that returns a code. It needs an `unsafe` block.
macro_rules! call {
    ($loader:expr, $name:ident($($argument:expr),+)) => {
        $crate::doctor::session::check(stringify!($name), $crate::loader::function!($loader, $name)($($argument),+))?
    };
}

/// Calls a function that returns an object and stores a code. It needs an `unsafe` block.
macro_rules! create {
    ($loader:expr, $name:ident($($argument:expr),+)) => {{
        let mut code = opencl_sys::CL_SUCCESS;
        let object = $crate::loader::function!($loader, $name)($($argument),+, &mut code);
        $crate::doctor::session::check(stringify!($name), code).map(|()| object)?
    }};
}

pub(super) use {call, create};

pub fn check(call: &str, code: cl_int) -> Result<()> {
    ensure!(code == CL_SUCCESS, "{call} gave error {code}");
    Ok(())
}

pub struct Session {
    pub loader: Loader,
    device: cl_device_id,
    pub context: cl_context,
    pub queue: cl_command_queue,
}

/// A buffer of `len` elements, or an image.
pub struct Memory<T> {
    pub raw: cl_mem,
    len: usize,
    elements: PhantomData<T>,
}

impl<T> Memory<T> {
    pub fn new(raw: cl_mem, len: usize) -> Self {
        Self { raw, len, elements: PhantomData }
    }
}

pub struct Program(cl_program);
pub struct Kernel(cl_kernel);

pub trait Argument {
    fn value(&self) -> (usize, *const c_void);
}

impl<T> Argument for Memory<T> {
    fn value(&self) -> (usize, *const c_void) {
        (size_of::<cl_mem>(), (&raw const self.raw).cast())
    }
}

impl Argument for u32 {
    fn value(&self) -> (usize, *const c_void) {
        (size_of::<Self>(), std::ptr::from_ref(self).cast())
    }
}

impl Session {
    pub fn open() -> Result<Self> {
        let loader = Loader::open(loader::SYSTEM)?;
        let (platform, mut device) = (*loader.platforms()?.first().context("there is no platform")?, null_mut());
        // SAFETY: each handle comes from a call that succeeded.
        unsafe {
            call!(loader, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
            let context = create!(loader, clCreateContext(null(), 1, &device, None, null_mut()));
            let queue = create!(loader, clCreateCommandQueue(context, device, 0));
            Ok(Self { loader, device, context, queue })
        }
    }

    fn info(&self, query: cl_device_info) -> Result<Vec<u8>> {
        let (mut bytes, mut size) = (vec![0u8; 1 << 14], 0);
        // SAFETY: the buffer is as long as stated.
        unsafe {
            call!(self.loader, clGetDeviceInfo(self.device, query, bytes.len(), bytes.as_mut_ptr().cast(), &mut size))
        };
        bytes.truncate(size);
        Ok(bytes)
    }

    /// The answer to a query for an integer of any width.
    pub fn number(&self, query: cl_device_info) -> Result<u64> {
        Ok(self.info(query)?.into_iter().rev().fold(0, |high, byte| high << 8 | u64::from(byte)))
    }

    pub fn text(&self, query: cl_device_info) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.info(query)?).trim_end_matches('\0').into())
    }

    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        let (source, options) = (CString::new(source)?, CString::new(options)?);
        // SAFETY: both are C strings.
        unsafe {
            let program =
                create!(self.loader, clCreateProgramWithSource(self.context, 1, &mut source.as_ptr(), null()));
            call!(self.loader, clBuildProgram(program, 1, &self.device, options.as_ptr(), None, null_mut()));
            Ok(Program(program))
        }
    }

    pub fn buffer<T: Pod>(&self, values: &[T]) -> Result<Memory<T>> {
        // SAFETY: the values are only read, and only during the call.
        unsafe { self.buffer_with(CL_MEM_COPY_HOST_PTR, values.as_ptr().cast_mut(), values.len()) }
    }

    /// # Safety
    /// `host` has `len` elements for as long as the flags demand.
    pub unsafe fn buffer_with<T>(&self, flags: cl_mem_flags, host: *mut T, len: usize) -> Result<Memory<T>> {
        // SAFETY: as the caller promises.
        let raw =
            unsafe { create!(self.loader, clCreateBuffer(self.context, flags, len * size_of::<T>(), host.cast())) };
        Ok(Memory::new(raw, len))
    }

    pub fn kernel(&self, program: &Program, name: &str, arguments: &[&dyn Argument]) -> Result<Kernel> {
        let name = CString::new(name)?;
        // SAFETY: the name is a C string, and each value has the size that it states.
        unsafe {
            let kernel = create!(self.loader, clCreateKernel(program.0, name.as_ptr()));
            for (index, (size, value)) in (0..).zip(arguments.iter().map(|argument| argument.value())) {
                call!(self.loader, clSetKernelArg(kernel, index, size, value));
            }
            Ok(Kernel(kernel))
        }
    }

    /// Doesn't wait.
    pub fn launch(&self, kernel: &Kernel, items: usize, group: Option<usize>) -> Result<()> {
        let group = group.as_ref().map_or(null(), std::ptr::from_ref);
        // SAFETY: there is one dimension, and one size of each kind.
        unsafe {
            call!(
                self.loader,
                clEnqueueNDRangeKernel(self.queue, kernel.0, 1, null(), &items, group, 0, null(), null_mut())
            );
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(self.loader, clFinish(self.queue)) };
        Ok(())
    }

    pub fn read<T: Pod>(&self, buffer: &Memory<T>) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); buffer.len];
        self.read_into(buffer, &mut values).map(|()| values)
    }

    pub fn read_into<T: Pod>(&self, buffer: &Memory<T>, values: &mut [T]) -> Result<()> {
        let (bytes, host) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: the read blocks, and there is room for it.
        unsafe {
            call!(
                self.loader,
                clEnqueueReadBuffer(self.queue, buffer.raw, CL_TRUE, 0, bytes, host, 0, null(), null_mut())
            );
        }
        Ok(())
    }
}

/// Fails at the first element that differs.
pub fn expect<T: PartialEq + std::fmt::Debug>(what: &str, found: &[T], expected: impl Fn(usize) -> T) -> Result<()> {
    for (index, found) in found.iter().enumerate() {
        let expected = expected(index);
        ensure!(*found == expected, "{what} is wrong: element {index} is {found:?}, not {expected:?}");
    }
    Ok(())
}
