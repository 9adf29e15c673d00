//! A Rust program that links vulcl, and gets its spans in its own subscriber.
//!
//!     VULCL_COMPILER=target/release/vulcl-compile cargo run --release --example subscriber
//!
//! It makes raw OpenCL calls. Bindings such as `opencl3` work the same way, given `vulcl::platform()`.

use opencl_sys::*;
use std::ptr::{null, null_mut};
use tracing_subscriber::fmt::format::FmtSpan;

const SOURCE: &std::ffi::CStr = c"kernel void square(global int *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

fn main() {
    // It is global, because commands finish and callbacks run on vulcl's threads.
    tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_span_events(FmtSpan::CLOSE).init();

    let mut numbers = [1, 2, 3, 4];
    tracing::info_span!("simulation").in_scope(|| square(&mut numbers));
    println!("{numbers:?}");
}

fn square(numbers: &mut [i32]) {
    let check = |code: cl_int| assert_eq!(code, CL_SUCCESS, "the log above says why");
    let (count, bytes, host) = (numbers.len(), size_of_val(numbers), numbers.as_mut_ptr().cast());
    // SAFETY: each pointer leads to what its call expects, and vulcl refuses the null handle of a call that failed.
    unsafe {
        let mut device = null_mut();
        check(clGetDeviceIDs(vulcl::platform(), CL_DEVICE_TYPE_DEFAULT, 1, &mut device, null_mut()));
        let context = clCreateContext(null(), 1, &device, None, null_mut(), null_mut());
        let queue = clCreateCommandQueueWithProperties(context, device, null(), null_mut());
        let program = clCreateProgramWithSource(context, 1, &SOURCE.as_ptr(), null(), null_mut());
        check(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let kernel = clCreateKernel(program, c"square".as_ptr(), null_mut());
        let buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, host, null_mut());
        check(clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const buffer).cast()));
        check(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &count, null(), 0, null(), null_mut()));
        check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, host, 0, null(), null_mut()));
        check(clReleaseMemObject(buffer));
        check(clReleaseKernel(kernel));
        check(clReleaseProgram(program));
        check(clReleaseCommandQueue(queue));
        check(clReleaseContext(context));
    }
}
