// NVIDIA's compiler does arithmetic in 8 or 16 bits where it can, and then forgets about the register's other bits.
//@ options -I miscompiles
#include "optimise_again.h"

//@ run narrow
//@   out short 8 16 255 -10922 -128 5
//@   in uchar 255 112 128 1 251
//@   in short -1 -32768
kernel void narrow(global short *out, global const uchar *bytes, global const short *shorts)
{
    OPTIMISE_AGAIN(out);
    out[0] = popcount(bytes[0]);
    out[1] = popcount(shorts[0]);
    out[2] = add_sat(bytes[1], (uchar)254);
    out[3] = (short)-shorts[1] / 3;
    out[4] = sub_sat((char)-(char)bytes[2], (char)bytes[3]);
    out[5] = (bytes[4] % 98u + 4) % 6;
}
