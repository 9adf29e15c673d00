// NVIDIA's compiler knows the bounds of some functions, and forgets that they may give a NaN.
//@ run compare
//@   out int 0*5
//@   out float -1
//@   in float nan*6
kernel void compare(global int *out, global float *larger, global const float *in)
{
    out[0] = fabs(in[0]) >= 0;
    out[1] = fabs(in[1]) > -1;
    out[2] = -fabs(in[2]) < 2;
    out[3] = native_exp2(in[3]) > -1;
    out[4] = native_sin(in[4]) < 2;
    *larger = fmax(fabs(in[5]), -1.0f);
}
