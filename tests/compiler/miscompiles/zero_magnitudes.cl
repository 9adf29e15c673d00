// Mesa drops the `fabs` of a value that it knows not to be below zero, though that may be -0.
//@ requires cl_khr_fp16 cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define MAGNITUDES(real)                                               \
    kernel void of_##real(global const float *in, global real *out)    \
    {                                                                  \
        real negative = in[0], positive = in[1], zero = in[2];         \
        out[0] = fabs(negative * (real)0);                             \
        out[1] = fabs(positive * -(real)0);                            \
        out[2] = fabs(sqrt(zero));                                     \
        out[3] = fabs(negative > 0 ? positive * positive : -(real)0);  \
        out[4] = fabs(fmax(zero, -(real)0));                           \
    }

//@ run of_half
//@   in float -3 3 -0
//@   out ushort 0*5
MAGNITUDES(half)

//@ run of_float
//@   in float -3 3 -0
//@   out uint 0*5
MAGNITUDES(float)

//@ run of_double
//@   in float -3 3 -0
//@   out ulong 0*5
MAGNITUDES(double)
