// What `/` means in programs and in this library.
#include "arithmetic.h"

// Correctly rounded for all operands. The quotient of the significands is within an ULP, so the answer is either it
// or its neighbour on the side of the residual, whichever leaves less. Both residuals are exact, and never tie.
static real divide_exactly(real x, real y) {
    real a = significand(x), b = significand(y);
    real q = quotient(a, b), rest = residual(a, q, b);
    real other = from_bits(to_bits(q) + outward(a, rest)), other_rest = residual(a, other, b);
    if (magnitude(other_rest) < magnitude(rest)) q = other, rest = other_rest;
    q = scale_exactly(q, times_sign(rest, b), exponent(x) - exponent(y));

    // With a zero, an infinity or a NaN, multiplying by the inverse is exact.
    real inverse = with_sign(has_significand(y) ? 1 : y == 0 ? INFINITY : is_nan(y) ? y : 0, y);
    return has_significand(x) && has_significand(y) ? q : special_or_unit(x) * inverse;
}

#if SINGLE

// The compiler calls this for a division of doubles whose operands come from floats, and whose result becomes a float.
PURE float __vulcl_nearest_quotient(float x, float y) {
    return HAS_EXACT_DIVISION ? __vulcl_hardware_divide(x, y) : divide_exactly(x, y);
}

// 2.5 ULP. Vulkan promises that only for normal divisors whose reciprocals are normal too.
PURE float __vulcl_divide(float x, float y) {
    if (HAS_EXACT_DIVISION) return __vulcl_hardware_divide(x, y);
    if (__vulcl_wants_correct_rounding32()) return divide_exactly(x, y);
    float factor = magnitude(y) > 0x1p126f ? 0.25f : needs_lifting(y) ? 0x1p24f : 1;
    return __vulcl_hardware_divide(x * factor, y * factor);
}

#else

// Correctly rounded. With a fused fma, a Newton quotient is accepted if nothing underflowed and a slightly enlarged
// correction doesn't move it, which fails for about one quotient in 2^30.
PURE double __vulcl_divide(double x, double y) {
    if (HAS_EXACT_DIVISION) return __vulcl_hardware_divide(x, y);
    if (HAS_FUSED_FMA) {
        double r = reciprocal(y), q = x * r;
        q = multiply_add(residual(x, q, y), r, q);
        bool settled = multiply_add(residual(x, q, y), r * (1 + 0x1p-30), q) == q;
        bool converged = magnitude(residual(1, r, y)) < 0x1p-40;
        if (settled && converged && magnitude(x) > 0x1p-900 && magnitude(q) > 0x1p-900) return q;
    }
    return divide_exactly(x, y);
}

#endif
