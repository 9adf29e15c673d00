// Arc sine, cosine and tangent, in radians (2.5 ULP) and in half turns (4.2 ULP). Each is a whole number of quarter
// turns plus a small angle that a polynomial gives.
#include "arithmetic.h"
#include "forms.h"

typedef enum { RADIANS, HALF_TURNS } unit;

// `quarters` quarter turns and `angle` radians, in the unit.
static real total(real quarters, real angle, unit in) {
    if (in == RADIANS) return multiply_add(quarters, HALF_PI, multiply_add(quarters, HALF_PI_2, angle));
    return multiply_add(quarters, 0.5f, multiply_add(angle, INVERSE_PI, angle * INVERSE_PI_2));
}

static bool is_steep(real x) { return magnitude(x) > 0.5f; }

// asin|x|, or if `x` is steep, acos|x| = 2 asin(sqrt((1 - |x|) / 2)).
static real small_arc(real x) {
    real square = is_steep(x) ? multiply_add(magnitude(x), -0.5f, 0.5f) : x * x;
    real s = is_steep(x) ? root(square) : magnitude(x), angle = multiply_add(asin_tail(square), square * s, s);
    return square < 0 ? NAN : is_steep(x) ? 2 * angle : angle;
}

static real arc_sine(real x, unit in) {
    real angle = small_arc(x);
    return with_sign(total(is_steep(x) ? 1 : 0, is_steep(x) ? -angle : angle, in), x);
}

static real arc_cosine(real x, unit in) {
    real angle = times_sign(small_arc(x), x);
    return total(is_steep(x) ? (x < 0 ? 2 : 0) : 1, is_steep(x) ? angle : -angle, in);
}

// atan(t) for t in [0, 1].
static real small_arc_tangent(real t) { return multiply_add(atan_tail(t * t), t * t * t, t); }

static real arc_tangent(real x, unit in) {
    real a = magnitude(x);
    real angle = small_arc_tangent(a > 1 ? quotient(1, at_most(a, 0x1p60f)) : a);
    return with_sign(total(a > 1 ? 1 : 0, a > 1 ? -angle : angle, in), x);
}

static real direction(real y, real x, unit in) {
    bool steep = magnitude_bits(y) > magnitude_bits(x), left = has_sign_bit(x);
    real larger = magnitude(steep ? y : x), smaller = magnitude(steep ? x : y);
    real factor = power_of_two(-scaling_exponent(larger)), divisor = larger * factor;
    // The dividend is lifted, so that the quotient's residual doesn't underflow.
    real slope = quotient(smaller * factor * 0x1p60f, divisor) * 0x1p-60f;
    real angle = divisor == 0 || divisor == INFINITY ? 0 : small_arc_tangent(slope);
    // Two subnormals that were flushed are two zeros, and neither is the larger.
    real quarters = steep && divisor != 0 ? 1 : left ? 2 : 0;
    // A diagonal is exact in half turns, and two infinities lie on one.
    if (magnitude_bits(x) == magnitude_bits(y) && divisor != 0) angle = 0, quarters = left ? 1.5f : 0.5f;
    return is_nan(x) || is_nan(y) ? NAN : with_sign(total(quarters, steep != left ? -angle : angle, in), y);
}

PURE real asin(real x) { return arc_sine(x, RADIANS); }
PURE real asinpi(real x) { return arc_sine(x, HALF_TURNS); }
PURE real acos(real x) { return arc_cosine(x, RADIANS); }
PURE real acospi(real x) { return arc_cosine(x, HALF_TURNS); }
PURE real atan(real x) { return arc_tangent(x, RADIANS); }
PURE real atanpi(real x) { return arc_tangent(x, HALF_TURNS); }
PURE real atan2(real y, real x) { return direction(y, x, RADIANS); }
PURE real atan2pi(real y, real x) { return direction(y, x, HALF_TURNS); }

LONG1(asin)
LONG1(asinpi)
LONG1(acos)
LONG1(acospi)
LONG1(atan)
LONG1(atanpi)
LONG2(atan2, real)
LONG2(atan2pi, real)
