// Exponentials, each to 1.6 ULP, or to 2.6 where they use the hardware's.
#include "exp.h"
#include "forms.h"

// 2^(x (c + rest)), for a small positive `rest`. The hardware gets what the product exceeds an integer by. That integer
// stays among the normal exponents, so past them the hardware's result overflows or vanishes by itself.
static real by_hardware(real x, real c, real rest) {
    // A GPU clamps a result to [0, 1] for free, so the exponents are mapped there and back.
    real shifter = 1.5f / EPSILON + BIAS, least = 1 - BIAS, span = BIAS - least, step = (real)(1.0 / (2 * BIAS - 1));
    real place = __vulcl_hardware_min(__vulcl_hardware_max(multiply_add(x, c * step, -least * step), (real)0), (real)1);
    real shifted = multiply_add(place, span, shifter + least);
    real r = multiply_add(x, c, shifter - shifted);
    return __vulcl_hardware_exp2(rest == 0 ? r : multiply_add(x, rest, r)) * from_bits(to_bits(shifted) << FRACTION_BITS);
}

PURE real exp(real x) {
    if (HAS_CLOSE_EXP2) return by_hardware(x, LOG2_E, LOG2_E_2);
    int n;
#if !SINGLE
    if (!IN_SOFTWARE) {
        // Where the result is normal, scaling is a sum in its upper word.
        real unscaled = exp_unscaled(x, &n);
        if (__builtin_expect(magnitude(x) < 700, true)) return as_double(as_uint2(unscaled) + (uint2)(0, (uint)n << 20));
        return exp2_scaled(unscaled, n, x * LOG2_E);
    }
#endif
    real unscaled = exp_unscaled(within(x, EXP2_LIMIT * LN_2), &n);
    return scale(unscaled, n);
}

PURE real exp2(real x) {
    if (HAS_CLOSE_EXP2) return KEEPS_SUBNORMALS ? by_hardware(x, 1, 0) : __vulcl_hardware_exp2(x);
    int n;
    x = within(x, EXP2_LIMIT);
    real r = x - nearest_integer(x, 1, &n);
    return scale(multiply_add(exp2_tail(r), r, 1), n);
}

PURE real exp10(real x) {
    if (HAS_CLOSE_EXP2) return by_hardware(x, LOG2_10, LOG2_10_2);
    int n;
    x = within(x, EXP2_LIMIT * SHORT_LOG10_2);
    real k = nearest_integer(x, LOG2_10, &n);
    real r = multiply_add(k, -SHORT_LOG10_2_2, multiply_add(k, -SHORT_LOG10_2, x));
    return scale(multiply_add(exp10_tail(r), r, 1), n);
}

PURE real expm1(real x) { return exp_minus_one(x); }

LONG1(exp)
LONG1(exp2)
LONG1(exp10)
LONG1(expm1)
