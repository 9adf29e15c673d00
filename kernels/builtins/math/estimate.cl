// Estimates, in floats, of expressions that a program computes in doubles and then rounds to a float. Where all numbers
// near an estimate round alike, the doubles can be skipped (Ziv, 1991). The device must keep subnormal floats.
//
// An estimate is a pair of floats and a size. The size is the expression's value with every term made positive. After n
// steps, the low part is within n 2^-24 of the size, and the pair is within 3 n^2 2^-48 of the size from what doubles
// give. An overflow leaves a NaN or an infinite size, and neither passes the final test.
#if REAL_BITS == 32
#include "arithmetic.h"

typedef float3 estimate;

// A product's low part may underflow. The error of that is small beside this size.
#define LEAST_SIZE 0x1p-96f

static estimate estimate_of(pair value, float size) { return (estimate)(value, size); }

PURE estimate __vulcl_estimate_number(float high, float low) {
    return estimate_of(make_pair(high, low), magnitude(high));
}

PURE estimate __vulcl_estimate_signed(int n) {
    pair value = ordered_sum(n & ~0xff, n & 0xff);
    return estimate_of(value, magnitude(value.hi));
}

PURE estimate __vulcl_estimate_unsigned(uint n) {
    pair value = ordered_sum(n & ~0xff, n & 0xff);
    return estimate_of(value, value.hi);
}

PURE estimate __vulcl_estimate_negation(estimate a) { return estimate_of(-a.xy, a.z); }

PURE estimate __vulcl_estimate_sum(estimate a, estimate b) { return estimate_of(pair_sum(a.xy, b.xy), a.z + b.z); }

// A size of 0 says that the value is a zero, with the sign of its high part. So it takes factors whose signs are
// certain, which that of a sum isn't.
PURE estimate __vulcl_estimate_product(estimate a, estimate b, int has_signs) {
    bool is_zero = has_signs && __vulcl_hardware_min(a.z, b.z) == 0;
    return estimate_of(pair_product(a.xy, b.xy), multiply_add(a.z, b.z, is_zero ? 0 : LEAST_SIZE));
}

// It counts as 8 steps. Cancellation in the divisor magnifies both its own error and that of dividing the rest by its
// high part alone.
PURE estimate __vulcl_estimate_quotient(estimate a, estimate b) {
    pair x = a.xy, y = b.xy;
    float inverse = __vulcl_hardware_divide(1.0f, y.hi), high = x.hi * inverse;
    float low = multiply_add(-high, y.lo, residual(x.hi, high, y.hi) + x.lo) * inverse;
    float loss = b.z * magnitude(inverse), size = (a.z + LEAST_SIZE) * magnitude(inverse) * loss * loss + LEAST_SIZE;
    bool is_tame = loss < 0x1p10f && b.z < 0x1p60f && b.z > 0x1p-60f;
    return estimate_of(make_pair(high, low), is_tame ? size : INFINITY);
}

// The float nearest to the number that lies `margin` sizes above the estimate.
static float rounded(estimate a, float margin) {
    pair value = a.xy;
    return value.hi + multiply_add(a.z, margin, value.lo);
}

// `margin` is 4 n^2 2^-48. A sum that rounds to zero may have lost its sign.
PURE int __vulcl_estimate_is_sure(estimate a, float margin) {
    float above = rounded(a, margin);
    return a.z == 0 || (above == rounded(a, -margin) && above != 0 && a.z < INFINITY);
}

PURE float __vulcl_estimate_float(estimate a, float margin) { return a.z == 0 ? a.y : rounded(a, margin); }

#endif
