// Powers, as 2^(y log2|x|) with the logarithm and the product in pairs. The error is 1.5 ULP for moderate results;
// for floats it grows to 5 ULP near the ends of the range.
#include "exp.h"
#include "forms.h"
#include "log.h"

// From this exponent on, every base but 1 overflows or vanishes.
#define HUGE_EXPONENT (0x1p12f / EPSILON)

static bool is_ordinary(real x, real y) {
    return (SINGLE ? x >= SMALLEST_NORMAL : x > 0) & (x < INFINITY) & (magnitude(y) < HUGE_EXPONENT);
}

static real two_to_the(pair power) {
    int n;
    real unscaled = exp2_unscaled(power, &n);
    return scale(unscaled, n);
}

// |x|^y where `is_ordinary(|x|, y)`.
static real ordinary_power(real x, real y) {
    pair logarithm = log2_pair(magnitude(x)), product = exact_product(logarithm.hi, y);
    return two_to_the(make_pair(product.hi, multiply_add(logarithm.lo, y, product.lo)));
}

// |x|^y for all operands, given what `ordinary_power` made of them.
static real any_power(real ordinary, real x, real y) {
    real a = magnitude(x);
    if (is_ordinary(a, y)) return ordinary;
    return counts_as_zero(y) || a == 1 ? 1 : is_nan(a) || is_nan(y) ? NAN : (a > 1) == (y > 0) ? INFINITY : 0;
}

// x^y, where y is an integer or the inverse of one.
static real signed_power(real x, pair y, bool odd) {
    real result = any_power(two_to_the(pair_product(log2_pair(magnitude(x)), y)), x, y.hi);
    return odd ? with_sign(result, x) : result;
}

static pair integer_pair(int n) { return SINGLE ? ordered_sum(n & ~255, n & 255) : make_pair(n, 0); }

PURE real pow(real x, real y) {
    // Programs often square this way, and with a constant exponent the rest disappears.
    if (y == 2) return x * x;
    real result = ordinary_power(x, y);
    if (is_ordinary(x, y)) return result;
    result = any_power(result, x, y);
    if (x < 0 && x > -INFINITY && !counts_as_zero(x) && !is_integer(y)) return NAN;
    return is_odd(y) ? times_sign(result, x) : result;
}

PURE real powr(real x, real y) {
    real result = ordinary_power(x, y);
    if (is_ordinary(x, y)) return result;
    bool extreme = counts_as_zero(x) || x == INFINITY;
    bool undefined = !(x >= 0) || (x == 1 && !is_finite(y)) || (extreme && counts_as_zero(y));
    return undefined ? NAN : any_power(result, x, y);
}

PURE real pown(real x, int n) { return n == 2 ? x * x : signed_power(x, integer_pair(n), n & 1); }

PURE real rootn(real x, int n) {
    pair degree = integer_pair(n);
    real inverse = reciprocal(degree.hi);
    real inverse_lo = inverse * multiply_add(-inverse, degree.lo, residual(1, inverse, degree.hi));
    real result = signed_power(x, make_pair(inverse, inverse_lo), n & 1);
    return n == 0 || (x < 0 && !(n & 1)) ? NAN : result;
}

LONG2(pow, real)
LONG2(powr, real)
LONG2(pown, int)
LONG2(rootn, int)
