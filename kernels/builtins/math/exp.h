// The cores of the exponentials. Each reduces x to n log(2) + r with |r| <= log(2) / 2, and evaluates a polynomial.
#pragma once
#include "arithmetic.h"

// Past this power of 2, in either direction, every result has overflowed or vanished, and `scale` still works.
#define EXP2_LIMIT ((real)(BIAS + 2 * FRACTION_BITS + 20))

#define HAS_CLOSE_EXP2 (SINGLE && HAS_FUSED_FMA && __vulcl_has_close_exp2())

// exp(x) / 2^n, to 1.2 ULP, for |x| <= EXP2_LIMIT log(2).
static inline real exp_unscaled(real x, int *n) {
    real k = nearest_integer(x, LOG2_E, n);
    real r = multiply_add(k, -SHORT_LN_2_2, multiply_add(k, -SHORT_LN_2, x));
    return multiply_add(multiply_add(exp_tail(r), r, 1), r, 1);
}

// 2^x / 2^n, to 1.3 ULP. `x.lo` may be a few percent of `x.hi`. Both results are arbitrary unless |x| <= EXP2_LIMIT.
static inline real exp2_unscaled(pair x, int *n) {
    real r = x.hi - nearest_integer(x.hi + x.lo, 1, n) + x.lo;
    return multiply_add(exp2_tail(r), r, 1);
}

// Finishes `exp2_unscaled` for any argument, which is about `power`.
static inline real exp2_scaled(real unscaled, int n, real power) {
    real result = scale(unscaled, n), limit = power < 0 ? 0 : INFINITY;
    return magnitude(power) > EXP2_LIMIT ? limit : result;
}

// exp(x) - 1, to 1.6 ULP, as (2^n - 1) + 2^n r + 2^n tail, where r is exact. The terms are halved, since 2^n can
// overflow when the result doesn't.
static inline real exp_minus_one(real x) {
    int n;
    real bounded = at_most(at_least(x, -FRACTION_BITS), (BIAS + 1.25f) * LN_2);
    real k = nearest_integer(bounded, LOG2_E, &n);
    real exact = multiply_add(k, -SHORT_LN_2, bounded), rest = k * -SHORT_LN_2_2, r = exact + rest;
    real tail = multiply_add(r * r, exp_tail(r), rest), factor = power_of_two(n - 1);
    real result = 2 * multiply_add(factor, tail, multiply_add(factor, exact, factor - 0.5f));
    return magnitude(x) < EPSILON / 4 ? x : result;
}
