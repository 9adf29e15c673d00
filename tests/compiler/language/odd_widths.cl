// LLVM's passes can make integers of any width. clang's own types reach the same code.
//@ run widths
//@   out long -4294967296 -2 1 0x1122334455667788 0x8800000000000000
//@   value long 4294967295
//@   value int 13
//@   in ulong 0x5566778800000000 0x11223344
kernel void widths(global long *out, long large, int small, global const unsigned _BitInt(128) *wide)
{
    out[0] = (_BitInt(33))large + (_BitInt(33))1;
    out[1] = (_BitInt(4))small >> (_BitInt(4))1;
    out[2] = (unsigned _BitInt(3))small * (unsigned _BitInt(3))small;
    out[3] = *wide >> 32;
    out[4] = (*wide << 88) >> 64;
}

// The second load takes its bytes from the first, as a lane of a vector of two 128-bit integers.
//@ run wide_lanes
//@   out long 1 2 3 4 3 4
//@   in long 0..5
kernel void wide_lanes(global long *restrict out, global const long *in)
{
    vstore4(vload4(0, in + 1), 0, out);
    vstore2(vload2(0, in + 3), 2, out);
}

typedef unsigned __int128 pair __attribute__((ext_vector_type(2)));

//@ run wide_lanes_at_an_index
//@   inout ulong 1 2 3 4 0 0 0 0 -> 3 4 3 4 3 4 1 2
//@   value int 1
kernel void wide_lanes_at_an_index(global ulong4 *words, int one)
{
    pair value = __builtin_astype(words[0], pair);
    words[1] = __builtin_astype(value.yx, ulong4);
    value[1 - one] = value[one];
    words[0] = __builtin_astype(value, ulong4);
}
