//! The context, queues, buffers and kernels of a case. All are made before its first step and released after its last,
//! since releasing any while a user event is unset is undefined.

use super::opencl::{Called, Raw, call, create, text};
use super::stop;
use crate::stress::case::{Actor, Buffer, Case, Memory, Queue};
use crate::stress::kernels::{Kernel, Line};
use crate::stress::rule::Rule;
use opencl_sys::*;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};

pub struct Resources {
    pub context: Raw,
    pub queues: Vec<Raw>,
    pub buffers: Vec<Raw>,
    pub kernels: BTreeMap<(Kernel, Actor), Raw>,
    programs: BTreeMap<Kernel, Raw>,
}

/// Host memory that holds `line`. It is never freed, so a driver that is late can't corrupt the harness.
pub fn host_memory(line: Line, words: usize) -> Raw {
    Raw((0..words).map(|index| line.word(index)).collect::<Vec<_>>().leak().as_mut_ptr().cast())
}

impl Resources {
    pub fn new(case: &Case, device: Raw) -> Self {
        // SAFETY: the device is the loader's.
        let context = unsafe { create!(None, clCreateContext(null(), 1, &device.0, None, null_mut())) };
        let queue = |queue: &Queue| {
            let properties = (u64::from(queue.out_of_order) * CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
                | (u64::from(queue.profiling) * CL_QUEUE_PROFILING_ENABLE);
            // SAFETY: the context is the device's.
            unsafe { create!(None, clCreateCommandQueue(context.0, device.0, properties)) }
        };
        let buffer = |(&Buffer { words, memory }, number)| {
            let flags = match memory {
                Memory::Device => CL_MEM_COPY_HOST_PTR,
                Memory::AllocHostPtr => CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                Memory::UseHostPtr => CL_MEM_USE_HOST_PTR,
            };
            let contents = host_memory(Line::of(number), words);
            // SAFETY: the memory has that size, and lives for ever.
            unsafe { create!(None, clCreateBuffer(context.0, CL_MEM_READ_WRITE | flags, 4 * words, contents.0)) }
        };
        let mut programs = BTreeMap::new();
        let kernel = |user @ (kernel, _): (Kernel, Actor)| {
            let program = programs.entry(kernel).or_insert_with(|| build(context, device, kernel));
            let name = CString::new(kernel.name()).expect("a name has no NUL");
            // SAFETY: the program is built.
            (user, unsafe { create!(None, clCreateKernel(program.0, name.as_ptr())) })
        };
        Self {
            context,
            queues: case.queues.iter().map(queue).collect(),
            buffers: case.buffers.iter().zip(0..).map(buffer).collect(),
            kernels: case.kernel_users().into_iter().map(kernel).collect(),
            programs,
        }
    }

    /// # Safety
    /// Nothing uses the objects afterwards.
    pub unsafe fn release(&self) {
        // SAFETY: each is released once, as the caller promises.
        unsafe {
            self.kernels.values().for_each(|kernel| call!(clReleaseKernel(kernel.0)).or_stop(None));
            self.programs.values().for_each(|program| call!(clReleaseProgram(program.0)).or_stop(None));
            self.buffers.iter().for_each(|buffer| call!(clReleaseMemObject(buffer.0)).or_stop(None));
            self.queues.iter().for_each(|queue| call!(clReleaseCommandQueue(queue.0)).or_stop(None));
            call!(clReleaseContext(self.context.0)).or_stop(None);
        }
    }
}

fn build(context: Raw, device: Raw, kernel: Kernel) -> Raw {
    let source = kernel.source();
    // SAFETY: the source has that length, the device is the context's, and `text` gives the room that it says.
    unsafe {
        let program =
            create!(None, clCreateProgramWithSource(context.0, 1, &mut source.as_ptr().cast(), &source.len()));
        let Called(_, code) = call!(clBuildProgram(program.0, 1, &device.0, c"".as_ptr(), None, null_mut()));
        if code != 0 {
            let log = text(|room, value, size| {
                call!(clGetProgramBuildInfo(program.0, device.0, CL_PROGRAM_BUILD_LOG, room, value, size))
            });
            stop(Rule::CallFailed, None, format!("clBuildProgram returned {code} for {}: {log}", kernel.name()));
        }
        program
    }
}
