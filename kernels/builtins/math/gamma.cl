// The gamma function (7 ULP) and its logarithm (10 ULP for positive x; for negative x the error is that small only
// beside the larger of the result and 1). Small arguments step to within 1/2 of 1 by gamma(x + 1) = x gamma(x).
// Large ones use Stirling's series, and if negative, gamma(-a) = -pi / (a sin(pi a) gamma(a)).
#include "exp.h"
#include "forms.h"
#include "log.h"

// With x = n + z, gamma(x) is gamma(1 + z) times this product if n > 0, and divided by it if not. No factor is
// larger than `x`, so each is exact.
static real steps(real n, real z) {
    real product = 1, last = n > 0 ? n - 1 : 0;
#pragma nounroll
    for (real i = n > 0 ? 1 : n; i <= last; i++) product *= z + i;
    return product;
}

// log(gamma(a)) - (a - 1/2) log(a) + a.
static real stirling_rest(real a) {
    real inverse = reciprocal(at_most(a, 0x1p60f));
    return multiply_add(stirling_tail(inverse * inverse), inverse, LN_SQRT_TWO_PI);
}

static bool is_pole(real x) { return counts_as_zero(x) || (x < 0 && is_integer(x)); }

static real small_gamma(real x) {
    real n = rounded_to_even(x), z = x - n;
    real inverse = multiply_add(inverse_gamma_tail(z), z, 1), product = steps(n, z);
    return (n > 0 ? product : 1) / (n > 0 ? inverse : inverse * product);
}

static real large_gamma(real x) {
    real a = at_most(magnitude(x), 256);
    pair linear = pair_product(ordered_sum(-a, stirling_rest(a)), make_pair(LOG2_E, LOG2_E_2));
    pair power = pair_sum(pair_product(log2_pair(a), make_pair(a - 0.5f, 0)), linear);
    if (x < 0) power = -power;
    int n;
    real unscaled = exp2_unscaled(power, &n), factor = x < 0 ? quotient(PI, a * sinpi(x)) : 1;
    return times_sign(exp2_scaled(unscaled * magnitude(factor), n, power.hi), factor);
}

PURE real tgamma(real x) {
    real result = magnitude(x) < STIRLING_FROM ? small_gamma(x) : large_gamma(x);
    return counts_as_zero(x) ? with_sign(INFINITY, x) : is_pole(x) ? NAN : result;
}

static real small_log_gamma(real x) {
    real n = rounded_to_even(x), z = x - n, tail = inverse_gamma_tail(z);
    real inverse = multiply_add(tail, z, 1);
    // Around the zeros at 1 and 2, gamma(x) - 1 has the factor z.
    if (n == 1 || n == 2) return log_one_plus(quotient(z * (n - 1 - tail), inverse), 0);
    real product = steps(n, z), logarithm = log(n > 0 ? quotient(product, inverse) : magnitude(product * inverse));
    return n > 0 ? logarithm : -logarithm;
}

static real large_log_gamma(real x) {
    real a = magnitude(x), result = multiply_add(a - 0.5f, log(a) - 1, stirling_rest(a) - 0.5f);
    return x < 0 ? -log(magnitude(a * sinpi(a)) * INVERSE_PI) - result : result;
}

PURE real lgamma(real x) {
    real result = magnitude(x) < STIRLING_FROM ? small_log_gamma(x) : large_log_gamma(x);
    return is_pole(x) ? INFINITY : x == 1 || x == 2 ? 0 : result;
}

OVERLOAD real lgamma_r(real x, private int *sign) {
    *sign = is_pole(x) ? 0 : is_odd(__builtin_elementwise_floor(x)) && x < 0 ? -1 : 1;
    return lgamma(x);
}

LONG1(tgamma)
LONG1(lgamma)
WITH_OUT1(lgamma_r, int)
