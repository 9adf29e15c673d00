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

// Rows of a length that is a multiple of four are aligned, and have a body of their own.
//@ run row_sums 2
//@   in int 0..24
//@   out int 66 210
//@   value int 12
//@ run row_sums 2
//@   in int 0..22
//@   out int 55 176
//@   value int 11
//@ shape row_sums 2 loads in loop 1
kernel void row_sums(global const int *matrix, global int *sums, int length)
{
    int row = get_global_id(0), sum = 0;
    for (int i = 0; i < length; i++) sum += matrix[row * length + i];
    sums[row] = sum;
}

// The iterations of a search share their counting.
//@ run escape 5
//@   in float 0 1 -1 2 0.5
//@   out uint 99 2 99 1 5
//@ shape escape >=4 OpFOrdLessThan in loops
kernel void escape(global const float *real, global uint *counts)
{
    float2 c = (float2)(real[get_global_id(0)], get_global_id(1)), z = 0;
    uint count = 0;
    while (count < 99 && dot(z, z) < 4) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c, count++;
    counts[get_global_id(0)] = count;
}
