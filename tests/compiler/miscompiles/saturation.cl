// NVIDIA's compiler spoils the high word of a 64-bit sum or difference that it knows to saturate.
//@ options -I miscompiles
#include "optimise_again.h"

//@ run saturate
//@   out ulong 17179869185 0 17179869183 0 17179869185 17179869183
//@   in ulong (17179869184 1)*6
kernel void saturate(global ulong *out, global const ulong2 *in)
{
    OPTIMISE_AGAIN(out);
    out[0] = add_sat(in[0].x, in[0].y);
    out[1] = sub_sat(in[1].y, in[1].x);
    out[2] = in[2].x > in[2].y ? in[2].x - in[2].y : 0;
    out[3] = in[3].y < in[3].x ? 0 : in[3].y - in[3].x;
    out[4] = in[4].x + in[4].y < in[4].x ? ULONG_MAX : in[4].x + in[4].y;
    out[5] = (in[5].x > in[5].y ? in[5].x : in[5].y) - in[5].y;
}
