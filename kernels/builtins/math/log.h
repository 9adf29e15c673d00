// The cores of the logarithms. Each writes x as 2^k (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
#pragma once
#include "arithmetic.h"

// f, exactly, for a positive finite `x` that doesn't count as zero.
static inline real log_reduce(real x, real *k) {
    bool subnormal = needs_lifting(x);
    word bits = to_bits(subnormal ? x * power_of_two(FRACTION_BITS) : x);
    word power = (bits - to_bits(SQRT_HALF)) & ~FRACTION_MASK;
    *k = ((int)(power >> (REAL_BITS - 32)) >> (FRACTION_BITS + 32 - REAL_BITS)) - (subnormal ? FRACTION_BITS : 0);
    return from_bits(bits - power) - 1;
}

// Puts in the logarithm of zero, infinity, a negative number or a NaN.
static inline real log_finish(real result, real x) {
    result = x < INFINITY ? result : x;
    result = counts_as_zero(x) ? -INFINITY : result;
    return x < 0 ? NAN : result;
}

// k log(2) + log(1 + f) + small.
static inline real log_assemble(real k, real f, real small) {
    return multiply_add(k, SHORT_LN_2, f + multiply_add(f * f, log_tail(f), multiply_add(k, SHORT_LN_2_2, small)));
}

// log(1 + x) + doublings log(2), to 1.5 ULP. What the sum 1 + x drops comes back as a first-order term.
static inline real log_one_plus(real x, real doublings) {
    pair sum = exact_sum(1, x);
    real k, f = log_reduce(sum.hi, &k);
    real dropped = k == 0 || k > 2 * FRACTION_BITS ? 0 : sum.lo * reciprocal(sum.hi);
    real result = log_finish(log_assemble(k + doublings, k == 0 ? x : f, dropped), sum.hi);
    return magnitude(x) < EPSILON / 4 ? x : result;
}

// log2(x) with a relative error of 2^-28 (float) or 2^-63 (double), from log(1 + f) = 2 atanh(f / (2 + f)).
// `lo` may be a hundredth of `hi`.
static inline pair log2_pair(real x) {
    real k, f = log_reduce(x, &k);
    real r = reciprocal(2 + f), s = f * r, s_lo = r * residual(multiply_add(s, -2, f), s, f), square = s * s;
    // The slope of atanh carries s_lo over.
    s_lo = multiply_add(s_lo, SINGLE ? square : multiply_add(square, square, square), s_lo);
#if SINGLE
    pair half_log = make_pair(s, multiply_add(square * s, atanh_tail(square), s_lo));
#else
    // A double's wider exponents magnify the error more, so the cubic term needs a pair too.
    pair factor = ordered_sum(THIRD, multiply_add(square, atanh_far_tail(square), THIRD_2));
    pair tail = pair_product(pair_product(exact_product(s, s), make_pair(s, 0)), factor);
    pair half_log = ordered_sum(s, tail.hi);
    half_log.lo += tail.lo + s_lo;
#endif
    pair fraction = pair_product(half_log, make_pair(2 * LOG2_E, 2 * LOG2_E_2));
    pair sum = ordered_sum(k, fraction.hi);
    return make_pair(sum.hi, sum.lo + fraction.lo);
}
