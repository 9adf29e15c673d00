// A double literal in a float kernel costs no arithmetic on doubles, where floats give the same result.
//@ requires cl_khr_fp64

//@ run exact 2
//@   inout float 3 -5 -> 1.5 -2.5
//@ shape exact >=1 32-bit OpFMul
//@ shape exact no 64-bit OpFMul
//@ shape exact no OpFConvert
kernel void exact(global float *x) { x[get_global_id(0)] *= 0.5; }

// No float equals 0.1, so this product must stay one of doubles.
//@ run inexact
//@   inout float 9 -> 0.9
//@ shape inexact 1 64-bit OpFMul
kernel void inexact(global float *x) { *x *= 0.1; }
