//! The host's reads and writes of a SPIR-V program's variables, on which SYCL's `device_global` rests.

use crate::api::commands::enqueue::{Enqueue, enqueue_entry};
use crate::api::extensions::{Extension, Kind, functions, with_language};
use crate::api::ffi::{Object, c_str};
use crate::error::{Result, ensure, error};
use crate::runtime::Program;
use crate::runtime::command::{transfer::Direction, variable};
use crate::sys::memory::HostBytes;
use opencl_sys::*;
use std::ffi::{c_char, c_void};

pub const EXTENSIONS: &[Extension] = &[Extension {
    functions: functions!(self: clEnqueueReadGlobalVariableINTEL clEnqueueWriteGlobalVariableINTEL;),
    ..Extension::new("cl_intel_global_variable_access", Kind::Host, with_language)
}];

/// # Safety
/// `name` is null or a C string, and `host` is null or leads to `size` bytes until the command has finished.
unsafe fn transfer(
    call: Enqueue,
    (program, name): (cl_program, *const c_char),
    (direction, blocking): (Direction, cl_bool),
    (offset, size): (usize, usize),
    host: *mut c_void,
) -> Result<()> {
    let program = Program::from_raw(program)?;
    ensure!(!host.is_null(), CL_INVALID_VALUE, "the host's pointer is null");
    // SAFETY: as the caller promises.
    let (name, host) = unsafe { (c_str(name), HostBytes::new(host.cast(), size)) };
    let name = name.ok_or_else(|| error!(CL_INVALID_VALUE, "the variable's name is null"))?.to_string_lossy();
    let task = variable::transfer(&call.queue, &program, &name, direction, offset, host)?;
    let command = if direction == Direction::Read { CL_COMMAND_READ_BUFFER } else { CL_COMMAND_WRITE_BUFFER };
    call.submit_and_wait(command, task, blocking)
}

enqueue_entry!(
    fn clEnqueueReadGlobalVariableINTEL(
        call: Enqueue,
        program: cl_program,
        name: *const c_char,
        blocking: cl_bool,
        size: usize,
        offset: usize,
        to: *mut c_void,
    ) -> Result<()> {
        // SAFETY: the caller gives null or what each names.
        unsafe { transfer(call, (program, name), (Direction::Read, blocking), (offset, size), to) }
    }

    fn clEnqueueWriteGlobalVariableINTEL(
        call: Enqueue,
        program: cl_program,
        name: *const c_char,
        blocking: cl_bool,
        size: usize,
        offset: usize,
        from: *const c_void,
    ) -> Result<()> {
        // SAFETY: the caller gives null or what each names.
        unsafe { transfer(call, (program, name), (Direction::Write, blocking), (offset, size), from.cast_mut()) }
    }
);
