//@ requires cl_ext_float_atomics
//@ options -cl-std=CL3.0
//@ run floats 256/64
//@   inout float 0.5 0 nan nan 0 -> float 32640.5 -64 -100 155 8064
#include "features/float_atomics.h"

kernel void floats(global atomic_float *all) { COMBINE(float, all) }
