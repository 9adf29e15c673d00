//@ requires __opencl_c_ext_fp64_global_atomic_add cl_khr_int64_base_atomics
//@ options -cl-std=CL3.0
//@ run doubles 256/64
//@   inout double 0.5 0 nan nan 0 -> double 32640.5 -64 -100 155 8064
#include "features/float_atomics.h"

kernel void doubles(global atomic_double *all) { COMBINE(double, all) }
