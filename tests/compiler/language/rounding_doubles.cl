// clang's own built-ins round doubles that are too large for a float's integers.
//@ requires cl_khr_fp64
//@ run round_large
//@   out double 46843417 46843418 46843418
//@   value double 46843417.75
kernel void round_large(global double *out, double x)
{
    out[0] = __builtin_trunc(x);
    out[1] = __builtin_rint(x);
    out[2] = __builtin_elementwise_roundeven(x);
}
