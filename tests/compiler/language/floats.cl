// Operations happen as written: a sum that a driver reordered would give 1, and a fused product not 0.
//@ run as_written
//@   out float 0 0 -0 nan
//@   in float 1 1e10 1.000244140625 0 inf
//@ shape as_written no Fma
kernel void as_written(global float *out, global const float *in)
{
#pragma OPENCL FP_CONTRACT OFF
    out[0] = in[0] + in[1] - in[1];
    out[1] = in[2] * in[2] - 1.00048828125f;
    out[2] = -in[3];
    out[3] = in[4] * 0;
}

//@ run unordered
//@   out int 0 1 0 1 1
//@   value float nan
kernel void unordered(global int *out, float x)
{
    out[0] = x == x;
    out[1] = x != x;
    out[2] = x < 1;
    out[3] = !(x >= 1);
    out[4] = (bool)x;
}

// Vulkan divides well only by numbers up to 2^126.
//@ run huge_divisor
//@   out float ulp 3 0.5
//@   in float 1e38 2e38
kernel void huge_divisor(global float *out, global const float *in) { *out = in[0] / in[1]; }
