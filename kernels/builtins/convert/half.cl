// Conversions to `half`.
#include "to_float.h"

EXACT(half, char)
EXACT(half, uchar)
EXACT(half, half)

NARROWING(half_bits, ushort, HALF_MANT_DIG, HALF_MAX_EXP, float, uint, FLT_MANT_DIG, FLT_MAX_EXP)
static PURE half directed(float x, enum rounding mode) { return as_half(half_bits(x, mode)); }
INEXACT(half, float)

// An integer that a float doesn't hold lies far beyond the halves, however it is rounded.
#define FROM_INTEGER(S)                                                                     \
    static PURE half directed(S x, enum rounding mode) { return directed((float)x, mode); } \
    INEXACT(half, S)
FROM_INTEGER(short)
FROM_INTEGER(ushort)
FROM_INTEGER(int)
FROM_INTEGER(uint)
FROM_INTEGER(long)
FROM_INTEGER(ulong)

// Vulkan drivers go by way of a float, and so round twice. The compiler sends a program's casts here too.
NARROWING(half_bits, ushort, HALF_MANT_DIG, HALF_MAX_EXP, double, ulong, DBL_MANT_DIG, DBL_MAX_EXP)
#define FROM_DOUBLE(suffix, mode) BY_LANE(half, double, suffix, as_half(half_bits(x, mode)))
FROM_DOUBLE(, TO_EVEN)
FROM_DOUBLE(_rte, TO_EVEN)
FROM_DOUBLE(_rtz, TO_ZERO)
FROM_DOUBLE(_rtp, UPWARD)
FROM_DOUBLE(_rtn, DOWNWARD)
