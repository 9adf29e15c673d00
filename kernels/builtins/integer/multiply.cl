// Integer products: their high halves, saturated, and of 24 bits.
#include "types.h"

// `Wide` holds any product plus any addend.
#define NARROW_MUL_HI(T, Wide) PURE T mul_hi(T a, T b) { return (Wide)a * b >> BITS(T); }
#define NARROW_MAD_SAT(T, Wide) \
    PURE T mad_sat(T a, T b, T c) { return clamp((Wide)a * b + c, (Wide)LOWEST(T), (Wide)HIGHEST(T)); }
#define NARROW(T, Wide) NARROW_MUL_HI(T, Wide) NARROW_MAD_SAT(T, Wide)
NARROW(char, int)
NARROW(uchar, uint)
NARROW(short, int)
NARROW(ushort, uint)
NARROW_MAD_SAT(int, long)
NARROW_MAD_SAT(uint, ulong)

PURE int mul_hi(int a, int b) { return __vulcl_hardware_mul_hi(a, b); }
PURE uint mul_hi(uint a, uint b) { return __vulcl_hardware_mul_hi(a, b); }

// Long multiplication in 32-bit digits. A product of two digits has room for two more digits.
PURE ulong mul_hi(ulong a, ulong b) {
    ulong a0 = (uint)a, a1 = a >> 32, b0 = (uint)b, b1 = b >> 32;
    ulong first = a1 * b0 + mul_hi((uint)a, (uint)b);
    ulong second = a0 * b1 + (uint)first;
    return a1 * b1 + (first >> 32) + (second >> 32);
}

// Read as unsigned, a negative factor is 2^64 too large, which adds the other factor to the high half.
PURE long mul_hi(long a, long b) { return mul_hi((ulong)a, (ulong)b) - (a >> 63 & b) - (b >> 63 & a); }

PURE ulong mad_sat(ulong a, ulong b, ulong c) { return mul_hi(a, b) ? ULONG_MAX : add_sat(a * b, c); }

PURE long mad_sat(long a, long b, long c) {
    ulong low = (ulong)a * b + c;
    long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
    bool fits = high == (long)low >> 63;
    return fits ? low : high >> 63 ^ LONG_MAX;
}

#define TYPE(T, S, U, ...)                                          \
    PURE T mad_hi(T a, T b, T c) { return (U)mul_hi(a, b) + (U)c; } \
    LANEWISE2(T, mul_hi, T, T) LANEWISE3(T, mad_hi, T, T, T) LANEWISE3(T, mad_sat, T, T, T)
FOR_INTEGERS(TYPE)

// Vulkan has no 24-bit product, and the result is open for wider operands, so the full product is the fastest.
#define PRODUCT24(n, T)                                                                  \
    PURE T##n mul24(T##n a, T##n b) { return as_##T##n(as_uint##n(a) * as_uint##n(b)); } \
    PURE T##n mad24(T##n a, T##n b, T##n c) { return as_##T##n(as_uint##n(mul24(a, b)) + as_uint##n(c)); }
FOR_WIDTHS(PRODUCT24, int)
FOR_WIDTHS(PRODUCT24, uint)
