// lavapipe 26.2 gives +0 where a constant -0 is the minimum or the maximum.
//@ requires cl_khr_fp16 cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define EXTREMES(real)                                              \
    kernel void of_##real(global const float *in, global real *out) \
    {                                                               \
        real negative = in[0], positive = in[1];                    \
        out[0] = fmin(positive, -(real)0);                          \
        out[1] = fmin(-(real)0, positive);                          \
        out[2] = fmax(negative, -(real)0);                          \
        out[3] = clamp(negative, -(real)0, (real)1);                \
    }

//@ run of_half
//@   in float -3 3
//@   out ushort 0x8000*4
EXTREMES(half)

//@ run of_float
//@   in float -3 3
//@   out uint 0x80000000*4
EXTREMES(float)

//@ run of_double
//@   in float -3 3
//@   out ulong 0x8000000000000000*4
EXTREMES(double)
