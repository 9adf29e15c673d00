// Powers, as 2^(y log2|x|) with the logarithm and the product in pairs. The error is 1.5 ULP for moderate results;
// for floats it grows to 5 ULP near the ends of the range.
#include "exp.h"
#include "forms.h"
#include "log.h"

// From this exponent on, every base but 1 overflows or vanishes.
#define HUGE_EXPONENT (0x1p12f / EPSILON)

// |x|^y = unscaled 2^n, before any care for the ends of the range and for special operands.
typedef struct {
    real unscaled, logarithm;
    int n;
} draft;

static draft draft_of(pair logarithm) {
    draft power = {.logarithm = logarithm.hi + logarithm.lo};
    power.unscaled = exp2_unscaled(logarithm, &power.n);
    return power;
}

static draft draft_power(real x, real y) {
    pair logarithm = log2_pair(magnitude(x)), product = exact_product(logarithm.hi, y);
    return draft_of(make_pair(product.hi, multiply_add(logarithm.lo, y, product.lo)));
}

// Whether the base and the result are positive and normal, so that `plain_power` is all that is left to do.
static bool is_plain(draft power, real x) { return is_positive_normal(x) && magnitude(power.logarithm) < BIAS - 2; }

static real plain_power(draft power) { return from_bits(to_bits(power.unscaled) + ((word)power.n << FRACTION_BITS)); }

// |x|^y for all operands.
static real any_power(draft power, real x, real y) {
    real a = magnitude(x), ordinary = exp2_scaled(power.unscaled, power.n, power.logarithm);
    real extreme = (a > 1) == (y > 0) ? INFINITY : 0;
    real special = is_nan(a) || is_nan(y) ? NAN : extreme;
    special = counts_as_zero(y) || a == 1 ? 1 : special;
    return !counts_as_zero(a) && a < INFINITY && magnitude(y) < HUGE_EXPONENT ? ordinary : special;
}

// x^y, where y is an integer or the inverse of one.
static real signed_power(real x, pair y, bool odd) {
    real result = any_power(draft_of(pair_product(log2_pair(magnitude(x)), y)), x, y.hi);
    return odd ? with_sign(result, x) : result;
}

static pair integer_pair(int n) { return SINGLE ? ordered_sum(n & ~255, n & 255) : make_pair(n, 0); }

PURE real pow(real x, real y) {
    draft power = draft_power(x, y);
    real result = plain_power(power);
    if (!is_plain(power, x)) {
        result = times_sign(any_power(power, x, y), is_odd(y) ? x : 1);
        if (x < 0 && x > -INFINITY && !counts_as_zero(x) && !is_integer(y)) result = NAN;
    }
    // Programs often square this way, and with a constant exponent all the rest disappears.
    return y == 2 ? x * x : result;
}

PURE real powr(real x, real y) {
    draft power = draft_power(x, y);
    if (is_plain(power, x)) return plain_power(power);
    bool extreme = counts_as_zero(x) || x == INFINITY;
    bool undefined = !(x >= 0) || (x == 1 && !is_finite(y)) || (extreme && counts_as_zero(y));
    return undefined ? NAN : any_power(power, x, y);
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
