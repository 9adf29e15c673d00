// Exponentials, each to 1.6 ULP.
#include "exp.h"
#include "forms.h"

PURE real exp(real x) {
    int n;
    real unscaled = exp_unscaled(within(x, EXP2_LIMIT * LN_2), &n);
    return scale(unscaled, n);
}

PURE real exp2(real x) {
    int n;
    x = within(x, EXP2_LIMIT);
    real r = x - nearest_integer(x, 1, &n);
    return scale(multiply_add(exp2_tail(r), r, 1), n);
}

PURE real exp10(real x) {
    int n;
    x = within(x, EXP2_LIMIT * SHORT_LOG10_2);
    real k = nearest_integer(x, LOG2_10, &n);
    real r = multiply_add(k, -SHORT_LOG10_2_2, multiply_add(k, -SHORT_LOG10_2, x));
    return scale(multiply_add(exp10_tail(r), r, 1), n);
}

PURE real expm1(real x) { return exp_minus_one(x); }

LONG1(exp)
LONG1(exp2)
LONG1(exp10)
LONG1(expm1)
