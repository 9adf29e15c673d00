// Conversions to `double`.
#include "to_float.h"

EXACT(double, char)
EXACT(double, uchar)
EXACT(double, short)
EXACT(double, ushort)
EXACT(double, int)
EXACT(double, uint)
EXACT(double, half)
EXACT(double, float)
EXACT(double, double)
FROM_WIDE_INTEGER(double, ulong, DBL_MANT_DIG, long, ulong)
FROM_WIDE_INTEGER(double, ulong, DBL_MANT_DIG, ulong, ulong)
