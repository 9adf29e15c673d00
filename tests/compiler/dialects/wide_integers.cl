// `__int128` and `long long`, which clang gives 128 bits. Each number is its low half and then its high one.
//@ log warning: OpenCL C has no integers of more than 64 bits

//@ run arithmetic
//@   in ulong 0xf123456789abcdef 0xfedcba9876543210 0xfffffffffffffffd 0x1
//@   out ulong 0xf123456789abcdec 0xfedcba9876543212 0xf123456789abcdf2 0xfedcba987654320e
//@   | 0x2c962fc962fc9633 0xe5b05b05b05b05ab 0x7f6e5d4c3b2a1909 0x0
//@   | 0x6f6e5d4c3b2a190a 0x0 0xff6e5d4c3b2a1909 0xffffffffffffffff
//@   | 0xef6e5d4c3b2a190a 0xfffffffffffffffe 0x0 0xe000000000000000
//@   | 0x7 0x0 0xffffffffffffffff 0xffffffffffffffff
//@   | 0x2 0xfedcba9876543210 0x2 0x0

//@ run arithmetic
//@   in ulong 0xf4243 0x0 0xfffffffffffffff9 0xffffffffffffffff
//@   out ulong 0xf423c 0x0 0xf424a 0x0
//@   | 0xffffffffff95302b 0xffffffffffffffff 0x0 0x0
//@   | 0xf4243 0x0 0xfffffffffffdd1f7 0xffffffffffffffff
//@   | 0x4 0x0 0x0 0x8600000000000000
//@   | 0x0 0x0 0x0 0x0
//@   | 0x6 0x0 0x9 0x0

//@ run arithmetic
//@   in ulong 0xffffffffffffffff 0x0 0x41 0x0
//@   out ulong 0x40 0x1 0xffffffffffffffbe 0x0
//@   | 0xffffffffffffffbf 0x40 0x3f03f03f03f03f0 0x0
//@   | 0xf 0x0 0x3f03f03f03f03f0 0x0
//@   | 0xf 0x0 0x0 0xfffffffffffffffe
//@   | 0x0 0x0 0x0 0x0
//@   | 0xffffffffffffffbe 0x0 0x8 0x0
kernel void arithmetic(global const unsigned __int128 *in, global unsigned __int128 *out)
{
    unsigned __int128 a = in[0], b = in[1];
    __int128 x = a, y = b;
    out[0] = a + b, out[1] = a - b, out[2] = a * b, out[3] = a / b, out[4] = a % b, out[5] = x / y, out[6] = x % y;
    out[7] = a << b, out[8] = a >> b, out[9] = x >> b, out[10] = (a & b) ^ (a | 5);
    out[11] = (a < b) | (x < y) << 1 | (a == b) << 2 | (x >= y) << 3;
}

// 2^100 + 2^76 lies halfway between two floats, and the last bit decides.
//@ run conversions
//@   inout ulong 0x1 0x1000001000 0x0 0x0 -> ulong 0x0 0xffffffffffffff40 0xfffffffffffffffb 0xffffffffffffffff
//@   inout float 0xe3400000 -5.5 -> float 0x71800001 0xf1800001
kernel void conversions(global long long *wide, global float *floats)
{
    long long given = wide[0];
    wide[0] = floats[0], wide[1] = (char)floats[1];
    floats[0] = (unsigned long long)given, floats[1] = -given;
}

//@ run choices 3
//@   inout long -1 1 2 -> long 7 -3 2
kernel void choices(global long *x)
{
    union { long long whole; long halves[2]; } number = {x[get_global_id(0)]};
    switch (number.whole) {
    case -1LL: number.whole = number.halves[1] < 0 ? 7LL : 8LL; break;
    case 1: number.whole -= 4; break;
    }
    x[get_global_id(0)] = number.halves[0];
}
