// Exact remainders, by long division of the significands with many bits a step.
#include "arithmetic.h"
#include "forms.h"

// A digit of this many bits, estimated with `reciprocal`, is off by less than 3/4.
#define DIGIT_BITS (FRACTION_BITS - 5)

// (|x| - q |y|) / 2^exponent(y) for an integer q that leaves less than the divisor, of either sign. The low bits of
// q go to `low_bits`. Each step's result is a multiple of the divisor's last bit, and so exact. If |x| is under a
// quarter of |y|, the result is only some small positive number.
static real long_division(real x, real y, uint *low_bits) {
    real rest = magnitude(significand(x)), divisor = magnitude(significand(y)), inverse = reciprocal(divisor);
    int gap = exponent(x) - exponent(y);
    *low_bits = 0;
    if (gap < 0) return rest * (gap == -1 ? 0.5f : 0.25f);
#pragma nounroll
    do {
        int bits = __builtin_elementwise_min(gap, DIGIT_BITS), digit;
        rest *= power_of_two(bits);
        rest = residual(rest, nearest_integer(rest, inverse, &digit), divisor);
        *low_bits = (*low_bits << __builtin_elementwise_min(bits, 8)) + digit;
        gap -= bits;
    } while (gap > 0);
    return rest;
}

static bool is_undefined(real x, real y) { return !is_finite(x) || is_nan(y) || special_or_unit(y) == 0; }

// Whether the remainder is `x` itself, because the quotient is nowhere near 1/2.
static bool is_untouched(real x, real y) {
    return !has_significand(x) || !has_significand(y) || exponent(x) < exponent(y) - 1;
}

static real finish(real rest, real x, real y) {
    real result = times_sign(rest == 0 ? 0 : scale_exactly(rest, 0, exponent(y)), x);
    return is_undefined(x, y) ? NAN : is_untouched(x, y) ? x : result;
}

PURE real fmod(real x, real y) {
    uint low_bits;
    real rest = long_division(x, y, &low_bits);
    return finish(rest < 0 ? rest + magnitude(significand(y)) : rest, x, y);
}

OVERLOAD real remquo(real x, real y, private int *quotient_bits) {
    uint low_bits;
    real rest = long_division(x, y, &low_bits), divisor = magnitude(significand(y)), twice = 2 * magnitude(rest);
    if (twice > divisor || (twice == divisor && low_bits & 1)) {
        low_bits += rest < 0 ? -1 : 1;
        rest -= with_sign(divisor, rest);
    }
    int seven_bits = is_undefined(x, y) || is_untouched(x, y) ? 0 : low_bits & 127;
    *quotient_bits = has_sign_bit(x) == has_sign_bit(y) ? seven_bits : -seven_bits;
    return finish(rest, x, y);
}

PURE real remainder(real x, real y) {
    int quotient_bits;
    return remquo(x, y, &quotient_bits);
}

LONG2(fmod, real)
LONG2(remainder, real)
WITH_OUT2(remquo, int)
