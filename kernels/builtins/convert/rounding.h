// Rounding in a chosen direction. Vulkan fixes one rounding mode for a whole shader, so this works on the bits.
#pragma once
#include "types.h"

enum rounding { TO_EVEN, TO_ZERO, UPWARD, DOWNWARD };

// Whether every inexact value of this sign grows in magnitude.
static inline bool rounds_outward(enum rounding mode, bool negative) { return mode == (negative ? DOWNWARD : UPWARD); }

// Defines `R name(T x, enum rounding)`, the bits of `x` in a narrower format. `U` holds the bits of a `T`. Each format
// is given as <float.h> would: its digits with the hidden one, and the exponent at which it overflows.
//
// With its exponent rebiased, the magnitude is rounded as one integer, so that a carry moves on into the exponent.
#define NARROWING(name, R, digits, max_exp, T, U, wide_digits, wide_max_exp)                                        \
    static PURE R name(T x, enum rounding mode) {                                                                   \
        const U wide_one = (U)1 << (wide_digits - 1), wide_infinity = as_##U((T)INFINITY);                          \
        const U infinity = (U)(2 * max_exp - 1) << (digits - 1), quiet = (U)1 << (digits - 2);                      \
        bool negative = as_##U(x) >> (BITS(U) - 1);                                                                 \
        U magnitude = as_##U(x) & HIGHEST(U) >> 1;                                                                  \
        int exponent = (int)(magnitude >> (wide_digits - 1)) - (wide_max_exp - max_exp);                            \
                                                                                                                    \
        /* A denormal result loses more digits. Below a quarter of the least one, all values round alike. */        \
        int dropped = wide_digits - digits + clamp(1 - exponent, 0, digits + 1);                                    \
        U kept = (magnitude & (wide_one - 1)) + (magnitude ? max(exponent, 1) * wide_one : 0);                      \
        U mask = ((U)1 << dropped) - 1;                                                                             \
        bool outward = rounds_outward(mode, negative);                                                              \
        kept += mode == TO_EVEN ? (mask >> 1) + (kept >> dropped & 1) : outward ? mask : 0;                         \
        U result = min(kept >> dropped, mode == TO_EVEN || outward ? infinity : infinity - 1);                      \
                                                                                                                    \
        U payload = magnitude >> (wide_digits - digits) & (quiet - 1);                                              \
        if (magnitude >= wide_infinity) result = magnitude > wide_infinity ? infinity | quiet | payload : infinity; \
        return result | (U)negative << (BITS(R) - 1);                                                               \
    }
