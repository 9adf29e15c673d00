// `TO_INTEGER(D)` defines every conversion to the integer type `D`.
#pragma once
#include "forms.h"

// Only a bound of `D` that lies inside the range of `S` costs anything.
#define FROM_INTEGER(S, signed_type, unsigned_type, D)                                              \
    static PURE D saturate(S x) {                                                                   \
        if ((long)LOWEST(D) > (long)LOWEST(S)) x = __builtin_elementwise_max(x, (S)LOWEST(D));      \
        if ((ulong)HIGHEST(D) < (ulong)HIGHEST(S)) x = __builtin_elementwise_min(x, (S)HIGHEST(D)); \
        return x;                                                                                   \
    }                                                                                               \
    CAST(D, S) BY_LANE(D, S, _sat, saturate(x)) IN_EVERY_MODE(D, S, ) IN_EVERY_MODE(D, S, _sat)

#define ROUNDED(n, D, S, sat, mode, round) \
    PURE D##n convert_##D##n##sat##mode(S##n x) { return convert_##D##n##sat(round(x)); }
#define ROUNDINGS(D, S, sat)                   \
    SAME_AS(D, S, sat##_rtz, sat)              \
    FOR_WIDTHS(ROUNDED, D, S, sat, _rte, rint) \
    FOR_WIDTHS(ROUNDED, D, S, sat, _rtp, ceil) \
    FOR_WIDTHS(ROUNDED, D, S, sat, _rtn, floor)

// A cast out of range has no defined value. A narrower `D` has bounds that `S` holds, so `x` is clamped first.
// Otherwise the result is replaced afterwards, and the upper bound rounds up to the first value out of range.
#define FROM_FLOAT(S, signed_type, unsigned_type, D)                                                           \
    static PURE D saturate(S x) {                                                                              \
        D r;                                                                                                   \
        if (BITS(D) < BITS(S)) r = __vulcl_hardware_min(__vulcl_hardware_max(x, (S)LOWEST(D)), (S)HIGHEST(D)); \
        else r = x >= (S)HIGHEST(D) ? HIGHEST(D) : x > (S)LOWEST(D) ? (D)x : LOWEST(D);                        \
        /* A NaN has come out as the lowest value. */                                                          \
        return IS_SIGNED(D) && x != x ? 0 : r;                                                                 \
    }                                                                                                          \
    CAST(D, S) BY_LANE(D, S, _sat, saturate(x)) ROUNDINGS(D, S, ) ROUNDINGS(D, S, _sat)

#define TO_INTEGER(D) FOR_INTEGERS(FROM_INTEGER, D) FOR_FLOATS(FROM_FLOAT, D)
