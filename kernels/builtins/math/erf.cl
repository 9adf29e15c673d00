// The error function (2.5 ULP) and its complement (5 ULP).
#include "exp.h"
#include "forms.h"

// erf(x) for |x| <= 1.
static real erf_near_zero(real x) { return x * erf_factor(x * x); }

// erfc|x| for |x| >= 1/2. The map from a to t brings the whole tail into one short interval, where what remains
// after the Gaussian is nearly constant. The square is exact, since exp magnifies its error.
static real erfc_far(real x) {
    real a = at_most(magnitude(x), ERFC_VANISHES), t = quotient(a - ERFC_PIVOT, a + ERFC_PIVOT);
    pair square = exact_product(a, a);
    int n;
    real product = exp_unscaled(-square.hi, &n) * quotient(scaled_erfc(t), multiply_add(a, 2, 1));
    return scale(multiply_add(product, -square.lo, product), n);
}

PURE real erf(real x) { return magnitude(x) < 1 ? erf_near_zero(x) : with_sign(1 - erfc_far(x), x); }

PURE real erfc(real x) {
    if (magnitude(x) < 0.5f) return 1 - erf_near_zero(x);
    real tail = erfc_far(x);
    return x < 0 ? 2 - tail : tail;
}

LONG1(erf)
LONG1(erfc)
