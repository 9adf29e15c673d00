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
