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

// Here it knows that the signed numbers aren't negative.
//@ run wide_parities 4
//@   out long 0 0 0 0
//@   out long 10 0 10 0
//@   in long -65 10
kernel void wide_parities(global long *of_remainders, global long *of_ids, global const long *factors)
{
    OPTIMISE_AGAIN(of_ids);
    long id = get_global_id(0), low = (uint)(1132910518768L % (id + 86400));
    of_remainders[id] = (low - low / 2 * 2) * factors[0];
    long field = (id + 5) & 0xffff;
    of_ids[id] = (field - field / 2 * 2) * factors[1];
}
