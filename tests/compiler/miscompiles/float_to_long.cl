// NVIDIA's compiler saturates the low word of a converted float where the bits of both words are counted.
//@ run convert
//@   out long 1 -3 0 -9223372036854775808 9223372036854775807
//@   in float 140737488355328 -3.75 -0.5 -9223372036854775808 18446742974197923840
kernel void convert(global long *out, global const float *in)
{
    out[0] = popcount((ulong)in[0]);
    for (int i = 1; i < 4; i++) out[i] = in[i];
    out[4] = (ulong)in[4] >> 1 | 0x7fffffffff;
}
