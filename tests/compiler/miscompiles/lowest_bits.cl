// NVIDIA's compiler uses a whole number in place of its lowest bit, where that bit is a factor or a mask.
//@ options -I miscompiles
#include "optimise_again.h"

//@ run parities
//@   out long 0 0 0 0 0 47
//@   in uint 1000*5 1001
kernel void parities(global long *out, global const uint *in)
{
    OPTIMISE_AGAIN(out);
    out[0] = in[0] % 2 * 47;
    out[1] = (in[1] - in[1] / 2 * 2) * in[5];
    out[2] = -(in[2] & 1) & in[0];
    out[3] = (in[3] + (in[0] == 7)) & (in[1] < 2000);
    out[4] = (long)in[4] % 2 * 5;
    out[5] = in[5] % 2 * 47;
}
