//! The doctor's kernel. It goes through the ICD loader as a program's does, and its result is checked.

use crate::loader::{self, Loader, function};
use anyhow::{Context, Result, ensure};
use opencl_sys::*;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

const ITEMS: usize = 1024;
const GROUP: usize = 64;

/// Each group squares its numbers, and reverses them through local memory.
const SOURCE: &CStr = c"
    kernel void mirror(global uint *numbers) {
        local uint squares[64];
        uint number = numbers[get_global_id(0)];
        squares[get_local_id(0)] = number * number;
        barrier(CLK_LOCAL_MEM_FENCE);
        numbers[get_global_id(0)] = squares[63 - get_local_id(0)];
    }";

/// The process ends afterwards, so nothing is released.
pub fn run() -> Result<()> {
    let loader = Loader::open(loader::SYSTEM)?;
    let platform = *loader.platforms()?.first().context("there is no platform")?;
    let mut numbers: [u32; ITEMS] = std::array::from_fn(|index| index as u32);
    let (bytes, host) = (size_of_val(&numbers), numbers.as_mut_ptr().cast());

    macro_rules! call {
        ($name:ident($($argument:expr),+)) => {
            check(stringify!($name), function!(loader, $name)($($argument),+))?
        };
    }
    macro_rules! create {
        ($name:ident($($argument:expr),+)) => {{
            let mut code = CL_SUCCESS;
            let object = function!(loader, $name)($($argument),+, &mut code);
            check(stringify!($name), code).map(|()| object)?
        }};
    }
    // SAFETY: each handle comes from a call that succeeded, each size is its pointer's, and the read blocks.
    unsafe {
        let mut device = null_mut();
        call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut()));
        let queue = create!(clCreateCommandQueue(context, device, 0));
        let buffer = create!(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host));
        let program = create!(clCreateProgramWithSource(context, 1, &mut SOURCE.as_ptr(), null()));
        call!(clBuildProgram(program, 1, &device, null(), None, null_mut()));
        let kernel = create!(clCreateKernel(program, c"mirror".as_ptr()));
        call!(clSetKernelArg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast()));
        call!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &ITEMS, &GROUP, 0, null(), null_mut()));
        call!(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, host, 0, null(), null_mut()));
    }
    for (index, found) in numbers.into_iter().enumerate() {
        let expected = (index ^ (GROUP - 1)).pow(2) as u32;
        ensure!(found == expected, "the result is wrong: element {index} is {found}, not {expected}");
    }
    Ok(())
}

fn check(call: &str, code: cl_int) -> Result<()> {
    ensure!(code == CL_SUCCESS, "{call} gave error {code}");
    Ok(())
}
