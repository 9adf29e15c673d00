// Conversions to the floating-point type `D`. The device's own conversions round to nearest even.
#pragma once
#include "forms.h"
#include "integer/zeros.h"
#include "rounding.h"

#define EXACT(D, S) CAST(D, S) IN_EVERY_MODE(D, S, )

// `directed(x, mode)` does the other three modes.
#define INEXACT(D, S)                         \
    CAST(D, S) SAME_AS(D, S, _rte, )          \
    BY_LANE(D, S, _rtz, directed(x, TO_ZERO)) \
    BY_LANE(D, S, _rtp, directed(x, UPWARD))  \
    BY_LANE(D, S, _rtn, directed(x, DOWNWARD))

// Cut to the digits that `D` has, the magnitude converts exactly. The next value outward has the next bit pattern.
#define FROM_WIDE_INTEGER(D, Bits, digits, S, U)                                                \
    static PURE D directed(S x, enum rounding mode) {                                           \
        bool negative = x < 0;                                                                  \
        U magnitude = negative ? -(U)x : x;                                                     \
        int dropped = max(BITS(U) - digits - leading_zeros(magnitude), 0);                      \
        U kept = magnitude >> dropped << dropped;                                               \
        Bits bits = as_##Bits((D)kept) + (kept != magnitude && rounds_outward(mode, negative)); \
        return as_##D(bits | (Bits)negative << (BITS(Bits) - 1));                               \
    }                                                                                           \
    INEXACT(D, S)
