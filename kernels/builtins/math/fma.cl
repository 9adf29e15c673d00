// fma, which rounds once on every device. Without the hardware's, an exact sum of three terms is rounded by way of
// rounding to odd, which keeps a trace of what was dropped (Boldo and Melquiond, 2008).
#include "arithmetic.h"
#include "forms.h"

// The sum as it is if exact, and else whichever of its neighbours has an odd last bit.
static real sum_to_odd(real a, real b) {
    pair sum = exact_sum(a, b);
    return from_bits(to_bits(sum.hi) + (to_bits(sum.hi) & 1 ? 0 : outward(sum.hi, sum.lo)));
}

// Works on significands, so that nothing overflows or underflows before the last step.
static real fma_in_software(real a, real b, real c) {
    int n = exponent(a) + exponent(b), gap = exponent(c) - n;
    // Far below the product's last bit, only the sign of `c` matters. Far above its first, only `c` does.
    int lowest = -2 * FRACTION_BITS - 8, highest = FRACTION_BITS + 5;
    real addend = has_significand(c) ? significand(c) * power_of_two(clamped(gap, lowest, highest)) : 0;

    pair product = exact_product(significand(a), significand(b));
    pair upper = exact_sum(addend, product.hi);
    pair sum = exact_sum(upper.hi, sum_to_odd(upper.lo, product.lo));
    real result = sum.hi == 0 ? 0 : scale_exactly(sum.hi, sum.lo, n);

    bool only_c = !is_finite(c) || (has_significand(c) && gap > highest);
    if (has_significand(a) && has_significand(b)) return only_c ? c : result;
    real special = special_or_unit(a) * special_or_unit(b);
    return special == 0 && has_significand(c) ? c : special + c;
}

#if SINGLE
// A product of floats is exact as a double, and a sum rounded to odd there rounds rightly to float.
static float fma_through_double(float a, float b, float c) {
    double product = (double)a * b, sum = product + c, from_c = sum - product;
    double error = (product - (sum - from_c)) + (c - from_c);
    long bits = as_long(sum), inward = (bits ^ as_long(error)) >> 63;
    return (float)as_double(error < 0 || error > 0 ? (bits + inward) | 1 : bits);
}
#endif

PURE real fma(real a, real b, real c) {
    if (HAS_FUSED_FMA) return __vulcl_hardware_fma(a, b, c);
#if SINGLE
    if (__vulcl_has_float64()) return fma_through_double(a, b, c);
#endif
    return fma_in_software(a, b, c);
}

LANEWISE3(real, fma, real, real, real)
