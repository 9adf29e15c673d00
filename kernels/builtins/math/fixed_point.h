// Polynomials for doubles in software. A step in 64-bit fixed point costs an eighth of a product and a sum of doubles,
// and errs by under 2^-60 of the largest partial sum.
#pragma once
#include "real.h"

// x 2^63, where a magnitude from 1 on, and a NaN, count as just under 1.
static inline long to_fixed(double x) {
    int shift = __builtin_elementwise_min(-1 - stored_exponent(x), 63);
    long size = shift < 0 ? LONG_MAX : ((to_bits(x) & FRACTION_MASK) | IMPLICIT_BIT) << 10 >> shift;
    return has_sign_bit(x) ? -size : size;
}

// a b / 2^63, from three products of signed words.
static inline ulong fixed_product(long a, long b) {
    long a_upper = (int)(a >> 32), b_upper = (int)(b >> 32);
    long a_lower = (int)((uint)a >> 1), b_lower = (int)((uint)b >> 1);
    return 2 * (ulong)(a_upper * b_upper) + ((a_upper * b_lower + a_lower * b_upper) >> 30);
}

// `terms` are in units of 2^power, highest degree first. Outside the polynomial's interval the result is arbitrary.
static inline double fixed_polynomial(double x, constant long *terms, int count, int power) {
    long t = to_fixed(x), p = terms[0];
#pragma unroll
    for (int i = 1; i < count; i++) p = fixed_product(p, t) + terms[i];
    return from_bits(to_bits((double)p) + ((ulong)power << FRACTION_BITS));
}
