// The arithmetic that the functions are built from: exact sums and products, and division and square root for
// operands far from overflow and underflow. Each uses the best that the device has, and keeps its bound without it.
#pragma once
#include "real.h"

// a b + c, rounded once or twice. For doubles in software, twice costs less.
static inline real multiply_add(real a, real b, real c) {
    return HAS_FUSED_FMA && !IN_SOFTWARE ? __vulcl_hardware_fma(a, b, c) : a * b + c;
}

#if SINGLE
#include "generated/float.h"
#else
#include "fixed_point.h"
#include "generated/double.h"
#endif

// The number `hi` + `lo`, with about twice the precision of `real`.
typedef CAT(real, 2) pair;

static inline pair make_pair(real hi, real lo) { return (pair)(lo, hi); }

// a + b exactly, if |a| >= |b| or `a` is zero.
static inline pair ordered_sum(real a, real b) {
    real sum = a + b;
    return make_pair(sum, (a - sum) + b);
}

// a + b exactly (Knuth).
static inline pair exact_sum(real a, real b) {
    real sum = a + b, from_b = sum - a;
    return make_pair(sum, (a - (sum - from_b)) + (b - from_b));
}

// `x` rounded to half its bits, so that products of such halves, and of what they leave, are exact.
static inline real upper_half(real x) {
    word unit = (word)1 << PICK(12, 27);
    return from_bits((to_bits(x) + unit / 2) & -unit);
}

// a b exactly (Dekker, where fma isn't fused).
static inline pair exact_product(real a, real b) {
    real product = a * b;
    if (HAS_FUSED_FMA) return make_pair(product, __vulcl_hardware_fma(a, b, -product));
    real a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
    return make_pair(product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2);
}

// x - a b, rounded once if the two are within a factor of 2 of each other.
static inline real residual(real x, real a, real b) {
    if (HAS_FUSED_FMA) return __vulcl_hardware_fma(-a, b, x);
    pair product = exact_product(a, b);
    return x - product.hi - product.lo;
}

static inline pair pair_sum(pair a, pair b) {
    pair sum = exact_sum(a.hi, b.hi);
    return make_pair(sum.hi, sum.lo + (a.lo + b.lo));
}

// Leaves out a.lo b.lo, so one of them must be tiny.
static inline pair pair_product(pair a, pair b) {
    pair product = exact_product(a.hi, b.hi);
    return make_pair(product.hi, multiply_add(a.lo, b.hi, multiply_add(a.hi, b.lo, product.lo)));
}

// An integer next to a b, for |a b| < 2^(FRACTION_BITS - 1). Its low 32 bits go to `bits`. The sum with a large
// number rounds it and lays its bits out, with no conversion that a NaN would make undefined.
static inline real nearest_integer(real a, real b, int *bits) {
    real shifter = 1.5f / EPSILON, shifted = multiply_add(a, b, shifter);
    *bits = (int)(to_bits(shifted) - to_bits(shifter));
    return shifted - shifter;
}

// 1 / x to 2.5 ULP. Vulkan promises only a float's precision for doubles, which one cubic step triples.
static inline real reciprocal(real x) {
    real r = __vulcl_hardware_divide((real)1, x);
    if (SINGLE || HAS_EXACT_DIVISION) return r;
    real error = multiply_add(-x, r, 1);
    return multiply_add(r, multiply_add(error, error, error), r);
}

// x / y to a hair over 0.5 ULP. Neither `x` nor the result may be near underflow, unless zero.
static inline real quotient(real x, real y) {
    if (HAS_EXACT_DIVISION) return __vulcl_hardware_divide(x, y);
    real r = reciprocal(y);
    if (SINGLE) r = multiply_add(r, multiply_add(-y, r, 1), r);
    real q = x * r;
    return multiply_add(residual(x, q, y), r, q);
}

// Triples the bits of an estimate `r` of 1 / sqrt(x).
static inline real refined_inverse_root(real x, real r) {
    real error = multiply_add(-x * r, r, 1);
    return multiply_add(r * error, multiply_add(error, 0.375f, 0.5f), r);
}

// 1 / sqrt(x) to 2 ULP, for x > 0.
static inline real inverse_root(real x) {
    real r = __vulcl_hardware_rsqrt(x);
    return SINGLE ? r : refined_inverse_root(x, r);
}

// sqrt(x), from its inverse `r`.
static inline real refined_root(real x, real r) {
    real s = x * r;
    return multiply_add(residual(x, s, s), 0.5f * r, s);
}

// sqrt(x) to a hair over 0.5 ULP, for x >= 0.
static inline real root(real x) {
    if (HAS_EXACT_SQRT) return __vulcl_hardware_sqrt(x);
    return x == 0 ? x : refined_root(x, inverse_root(x));
}
