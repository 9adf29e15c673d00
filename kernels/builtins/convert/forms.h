// The shapes of a conversion from `S` to `D`, whose name ends in `suffix`.
#pragma once
#include "types.h"

// A conversion that is C's cast.
#define CAST_VECTOR_(n, D, S) PURE D##n convert_##D##n(S##n x) { return __builtin_convertvector(x, D##n); }
#define CAST(D, S) PURE D convert_##D(S x) { return (D)x; } FOR_VECTOR_WIDTHS(CAST_VECTOR_, D, S)

// A conversion that is the same as the one whose name ends in `other`.
#define SAME_AS_(n, D, S, suffix, other) PURE D##n convert_##D##n##suffix(S##n x) { return convert_##D##n##other(x); }
#define SAME_AS(...) FOR_WIDTHS(SAME_AS_, __VA_ARGS__)

// A conversion that is given as an expression in the scalar `x`.
#define BY_LANE_(n, D, S, suffix)                            \
    PURE D##n convert_##D##n##suffix(S##n x) {               \
        D##n r = 0;                                          \
        EACH_LANE(n) r[lane] = convert_##D##suffix(x[lane]); \
        return r;                                            \
    }
#define BY_LANE(D, S, suffix, value) \
    PURE D convert_##D##suffix(S x) { return value; } FOR_VECTOR_WIDTHS(BY_LANE_, D, S, suffix)

// For a conversion that never rounds.
#define IN_EVERY_MODE(D, S, sat)                                \
    SAME_AS(D, S, sat##_rte, sat) SAME_AS(D, S, sat##_rtz, sat) \
    SAME_AS(D, S, sat##_rtp, sat) SAME_AS(D, S, sat##_rtn, sat)
