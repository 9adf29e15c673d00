// A device that compares subnormals as zeros may take the wrong one of two for their minimum or maximum. Such a device
// is allowed to flush the result, which makes either choice right. Doubles always keep their subnormals.
#pragma once
#include "intrinsics.h"

static inline PURE half checked_extreme(half x) {
    return __vulcl_has_raw_extremes16() && !(as_ushort(x) & 0x7c00) ? as_half((ushort)(as_ushort(x) & 0x8000)) : x;
}

static inline PURE float checked_extreme(float x) {
    return __vulcl_has_raw_extremes32() && !(as_uint(x) & 0x7f800000) ? as_float(as_uint(x) & 0x80000000) : x;
}

static inline PURE double checked_extreme(double x) { return x; }
