// Signs, comparisons and rounding to integers. All are exact.
#include "../extremes.h"
#include "forms.h"

PURE real fabs(real x) { return magnitude(x); }
PURE real copysign(real x, real y) { return with_sign(x, y); }
PURE real fmin(real x, real y) { return checked_extreme(__vulcl_hardware_min(x, y)); }
PURE real fmax(real x, real y) { return checked_extreme(__vulcl_hardware_max(x, y)); }
PURE real fdim(real x, real y) { return x <= y ? 0 : x - y; }

// These compare bits, since a device may flush subnormals in a comparison and keep them in a choice. A NaN's bits
// are the largest.
PURE real minmag(real x, real y) {
    word a = magnitude_bits(x), b = magnitude_bits(y);
    return a < b || (a == b && has_sign_bit(x)) ? x : y;
}
PURE real maxmag(real x, real y) {
    word a = magnitude_bits(x), b = magnitude_bits(y);
    return is_nan(y) || (!is_nan(x) && (a > b || (a == b && has_sign_bit(y)))) ? x : y;
}

PURE real floor(real x) { return __builtin_elementwise_floor(x); }
PURE real ceil(real x) { return __builtin_elementwise_ceil(x); }
PURE real trunc(real x) { return truncated(x); }
PURE real rint(real x) { return rounded_to_even(x); }

// Adding a half would round up the number just below a half, so add that number: ties still round up to even.
PURE real round(real x) { return trunc(x + with_sign(0.5f - EPSILON / 4, x)); }

// The compiler chooses whether to fuse, as for `a * b + c` in a program.
PURE real mad(real a, real b, real c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

SHORT1(fabs)
SHORT2(copysign, real)
SHORT2(fmin, real)
SHORT2(fmax, real)
MIXED(fmin, real)
MIXED(fmax, real)
SHORT2(minmag, real)
SHORT2(maxmag, real)
SHORT2(fdim, real)
SHORT1(floor)
SHORT1(ceil)
SHORT1(trunc)
SHORT1(rint)
SHORT1(round)
LANEWISE3(real, mad, real, real, real)
