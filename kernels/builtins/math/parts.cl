// Functions that take a number apart or put one together. All are exact, or round once.
#include "forms.h"

OVERLOAD real fract(real x, private real *whole) {
    *whole = __builtin_elementwise_floor(x);
    return x == 0 || magnitude(x) == INFINITY ? with_sign(0, x) : at_most(x - *whole, 1 - EPSILON / 2);
}

OVERLOAD real modf(real x, private real *whole) {
    *whole = truncated(x);
    return with_sign(magnitude(x) == INFINITY ? 0 : x - *whole, x);
}

OVERLOAD real frexp(real x, private int *power) {
    *power = has_significand(x) ? exponent(x) + 1 : 0;
    return has_significand(x) ? 0.5f * significand(x) : x;
}

PURE real ldexp(real x, int n) {
    real scaled = scale_exactly(significand(x), 0, exponent(x) + clamped(n, -4 * BIAS, 4 * BIAS));
    return has_significand(x) ? scaled : x;
}

PURE int ilogb(real x) {
    return has_significand(x) ? exponent(x) : x == 0 ? FP_ILOGB0 : is_nan(x) ? FP_ILOGBNAN : INT_MAX;
}

PURE real logb(real x) { return has_significand(x) ? exponent(x) : x == 0 ? -INFINITY : magnitude(x); }
PURE real nan(word code) { return from_bits(INFINITY_BITS | IMPLICIT_BIT / 2 | (code & FRACTION_MASK)); }

// Maps numbers to unsigned integers of the same order, with both zeros at SIGN_BIT.
static word rank(real x) { return has_sign_bit(x) ? -to_bits(x) : to_bits(x) + SIGN_BIT; }

PURE real nextafter(real x, real y) {
    word from = rank(x), to = rank(y), next = from < to ? from + 1 : from - 1;
    real stepped = from_bits(next == SIGN_BIT ? to_bits(x) & SIGN_BIT : next < SIGN_BIT ? -next : next - SIGN_BIT);
    return is_nan(x) || is_nan(y) ? x + y : from == to ? y : stepped;
}

WITH_OUT1(fract, real)
WITH_OUT1(modf, real)
WITH_OUT1(frexp, int)
LONG2(ldexp, int)
MIXED(ldexp, int)
LANEWISE1(int, ilogb, real)
SHORT1(logb)
LANEWISE1(real, nan, word)
SHORT2(nextafter, real)
