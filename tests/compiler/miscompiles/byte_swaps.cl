// NVIDIA's compiler gives 0 where it sees two bytes exchanged, however that is spelt.
//@ options -I miscompiles
#include "optimise_again.h"

//@ run swaps
//@   out ushort 0x3412 0x3412 0x3412 0x3412 0x3412
//@   out uint 0x3412 0x3412 0x2c48
//@   in ushort 0x1234*7
kernel void swaps(global ushort *narrow, global uint *wide, global const ushort *in)
{
    local ushort shared[2];
    narrow[0] = as_ushort(as_uchar2(in[0]).yx);
    narrow[1] = in[1] << 8 | in[1] >> 8;
    narrow[2] = rotate(in[2], (ushort)8);
    narrow[3] = __builtin_bswap16(in[3]);
    shared[get_local_id(0)] = in[4] << 8 | in[4] >> 8;
    barrier(CLK_LOCAL_MEM_FENCE);
    narrow[4] = shared[0];
    wide[0] = (ushort)(in[5] << 8 | in[5] >> 8);
    wide[1] = (in[6] & 255) << 8 | in[6] >> 8;
    wide[2] = __builtin_bitreverse16(in[6]);
}

//@ run in_words
//@   out int 0x7856 0x3412 0x7856
//@   in int 0x12345678*3
kernel void in_words(global int *out, global const int *in)
{
    OPTIMISE_AGAIN(out);
    int upper = in[1] >> 16;
    out[0] = (in[0] & 255) << 8 | (in[0] >> 8 & 255);
    out[1] = (upper & 255) << 8 | (upper >> 8 & 255);
    out[2] = (uint)in[2] % 256 * 256 + (uint)in[2] / 256 % 256;
}
