// Work between two readings of a clock takes time, so the optimiser must neither merge the readings nor move them.
//@ requires __opencl_c_kernel_clock_scope_sub_group
//@ run timed
//@   inout uint 0 -> 5000
//@   out int 1 1
//@ shape timed >=3 OpReadClockKHR
kernel void timed(volatile global uint *count, global int *has_advanced)
{
    ulong before = clock_read_sub_group();
#ifdef __opencl_c_kernel_clock_scope_device
    ulong device_before = clock_read_device();
#endif
    for (int step = 0; step < 5000; step++) ++*count;
    has_advanced[0] = as_ulong(clock_read_hilo_sub_group()) > before;
#ifdef __opencl_c_kernel_clock_scope_device
    has_advanced[1] = clock_read_work_group() > device_before;
#else
    has_advanced[1] = 1;
#endif
}
