// What the optimiser does with the numbers that a launch gives.

// The host works out the reciprocal of a divisor that all work-items share.
//@ run divide 4
//@   inout uint 0 6 7 0xffffffff -> uint 0 0 1 613566756
//@   value uint 7
//@ run divide 2
//@   inout uint 5 0xffffffff -> uint 5 0xffffffff
//@   value uint 1
//@ run divide 2
//@   inout uint 0xfffffffe 0xffffffff -> uint 0 1
//@   value uint 0xffffffff
//@ shape divide no OpUDiv
kernel void divide(global uint *x, uint divisor)
{
    x[get_global_id(0)] /= divisor;
}

//@ run window 2
//@   in int 0..4
//@   out int 3 6
//@   value int 3
//@ shape window no OpLoopMerge with --variant width=3
kernel void window(global const int *in, global int *out, int width)
{
    int sum = 0;
    for (int i = 0; i < width; i++) sum += in[get_global_id(0) + i];
    out[get_global_id(0)] = sum;
}
