// Conversions to `float`.
#include "to_float.h"

EXACT(float, char)
EXACT(float, uchar)
EXACT(float, short)
EXACT(float, ushort)
EXACT(float, half)
EXACT(float, float)
FROM_WIDE_INTEGER(float, uint, FLT_MANT_DIG, int, uint)
FROM_WIDE_INTEGER(float, uint, FLT_MANT_DIG, uint, uint)
FROM_WIDE_INTEGER(float, uint, FLT_MANT_DIG, long, ulong)
FROM_WIDE_INTEGER(float, uint, FLT_MANT_DIG, ulong, ulong)

NARROWING(float_bits, uint, FLT_MANT_DIG, FLT_MAX_EXP, double, ulong, DBL_MANT_DIG, DBL_MAX_EXP)
static PURE float directed(double x, enum rounding mode) { return as_float(float_bits(x, mode)); }
INEXACT(float, double)
