//! The context, queues, buffers, kernels and command buffers of a case. All are made before its first step and released
//! after its last, since releasing any while a user event is unset is undefined.

mod recordings;

pub use recordings::replay;

use super::opencl::{OrStop, Raw};
use super::stop;
use crate::stress::case::{Actor, Buffer, Case, Id, Memory, Queue};
use crate::stress::kernels::{Kernel, Line};
use crate::stress::rule::Rule;
use opencl_sys::*;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr::{null, null_mut};
use vulcl_client::{call, create, function, text};

pub struct Resources {
    pub context: Raw,
    pub queues: Vec<Raw>,
    pub buffers: Vec<Raw>,
    /// The shared virtual memory behind each buffer that has some, by the buffer's number.
    pub svm: BTreeMap<usize, Raw>,
    pub kernels: BTreeMap<(Kernel, Actor), Raw>,
    pub recordings: Vec<Raw>,
    programs: BTreeMap<Kernel, Raw>,
}

/// Host memory that holds `line`. It is never freed, so a driver that is late can't corrupt the harness.
pub fn host_memory(line: Line, words: usize) -> Raw {
    Raw((0..words).map(|index| line.word(index)).collect::<Vec<_>>().leak().as_mut_ptr().cast())
}

impl Resources {
    pub fn new(case: &Case, device: Raw) -> Self {
        // SAFETY: the device is the loader's.
        let context = unsafe { Raw(create!(clCreateContext(null(), 1, &device.0, None, null_mut())).or_stop(None)) };
        let queue = |queue: &Queue| {
            let properties = (u64::from(queue.out_of_order) * CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
                | (u64::from(queue.profiling) * CL_QUEUE_PROFILING_ENABLE);
            // SAFETY: the context is the device's.
            unsafe { Raw(create!(clCreateCommandQueue(context.0, device.0, properties)).or_stop(None)) }
        };
        let (queues, mut svm): (Vec<_>, _) = (case.queues.iter().map(queue).collect(), BTreeMap::new());
        let buffer = |(&Buffer { words, memory }, number)| {
            let flags = match memory {
                Memory::Device => CL_MEM_COPY_HOST_PTR,
                Memory::AllocHostPtr => CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                Memory::UseHostPtr | Memory::Svm => CL_MEM_USE_HOST_PTR,
            };
            let mut contents = host_memory(Line::of(number), words);
            if memory == Memory::Svm {
                contents = *svm.entry(number as usize).or_insert(shared_copy(context, queues[0], contents, 4 * words));
            }
            // SAFETY: the memory has that size, and outlives the buffer.
            unsafe {
                Raw(create!(clCreateBuffer(context.0, CL_MEM_READ_WRITE | flags, 4 * words, contents.0)).or_stop(None))
            }
        };
        let buffers = case.buffers.iter().zip(0..).map(buffer).collect();
        let mut programs = BTreeMap::new();
        let kernel = |user @ (kernel, _): (Kernel, Actor)| {
            let program = programs.entry(kernel).or_insert_with(|| build(context, device, kernel));
            let name = CString::new(kernel.name()).expect("a name has no NUL");
            // SAFETY: the program is built.
            (user, unsafe { Raw(create!(clCreateKernel(program.0, name.as_ptr())).or_stop(None)) })
        };
        let kernels = case.kernel_users().into_iter().map(kernel).collect();
        let made = Self { context, queues, buffers, svm, kernels, recordings: Vec::new(), programs };
        Self { recordings: case.recordings.iter().map(|it| made.record(case, it)).collect(), ..made }
    }

    /// # Safety
    /// The object is one of this kernel, and no other thread uses it.
    pub unsafe fn set_arguments(
        &self,
        step: Option<Id>,
        (kernel, object): (Kernel, Raw),
        buffers: &[usize],
        value: u32,
    ) {
        let memory = buffers.iter().map(|&it| (size_of::<cl_mem>(), (&raw const self.buffers[it].0).cast()));
        let local = kernel.local_bytes(value).map(|bytes| (bytes, null()));
        for ((size, argument), index) in memory.chain([(4, (&raw const value).cast())]).chain(local).zip(0..) {
            // SAFETY: as the caller promises, and each argument has its size.
            let set = unsafe {
                match buffers.get(index as usize).and_then(|it| self.svm.get(it)) {
                    Some(pointer) => call!(clSetKernelArgSVMPointer(object.0, index, pointer.0)),
                    None => call!(clSetKernelArg(object.0, index, size, argument)),
                }
            };
            set.or_stop(step);
        }
    }

    /// # Safety
    /// Nothing uses the objects afterwards.
    pub unsafe fn release(&self) {
        // SAFETY: each is released once, as the caller promises.
        unsafe {
            self.recordings.iter().for_each(|&recording| recordings::release(recording));
            self.kernels.values().for_each(|kernel| call!(clReleaseKernel(kernel.0)).or_stop(None));
            self.programs.values().for_each(|program| call!(clReleaseProgram(program.0)).or_stop(None));
            self.buffers.iter().for_each(|buffer| call!(clReleaseMemObject(buffer.0)).or_stop(None));
            for mut pointer in self.svm.values().map(|pointer| pointer.0) {
                let queue = self.queues[0].0;
                call!(clEnqueueSVMFree(queue, 1, &mut pointer, None, null_mut(), 0, null(), null_mut())).or_stop(None);
                call!(clFinish(queue)).or_stop(None);
            }
            self.queues.iter().for_each(|queue| call!(clReleaseCommandQueue(queue.0)).or_stop(None));
            call!(clReleaseContext(self.context.0)).or_stop(None);
        }
    }
}

/// New shared virtual memory with these bytes.
fn shared_copy(context: Raw, queue: Raw, contents: Raw, size: usize) -> Raw {
    // SAFETY: the queue is the context's, both sides have that size, and the copy blocks.
    unsafe {
        let pointer = function!(clSVMAlloc)(context.0, CL_MEM_READ_WRITE, size, 0);
        if pointer.is_null() {
            stop(Rule::CallFailed, None, format!("clSVMAlloc returned null for {size} bytes"));
        }
        call!(clEnqueueSVMMemcpy(queue.0, CL_TRUE, pointer, contents.0, size, 0, null(), null_mut())).or_stop(None);
        Raw(pointer)
    }
}

fn build(context: Raw, device: Raw, kernel: Kernel) -> Raw {
    let source = kernel.source();
    // SAFETY: the source has that length, the device is the context's, and `text` gives the room that it says.
    unsafe {
        let program =
            Raw(create!(clCreateProgramWithSource(context.0, 1, &mut source.as_ptr().cast(), &source.len()))
                .or_stop(None));
        let code = function!(clBuildProgram)(program.0, 1, &device.0, c"".as_ptr(), None, null_mut());
        if code != 0 {
            let log = text(CL_PROGRAM_BUILD_LOG, |name, room, value, size| {
                function!(clGetProgramBuildInfo)(program.0, device.0, name, room, value, size)
            });
            stop(Rule::CallFailed, None, format!("clBuildProgram returned {code} for {}: {log}", kernel.name()));
        }
        program
    }
}
