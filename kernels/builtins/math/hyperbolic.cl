// Hyperbolic functions and their inverses, each to 3 ULP, in forms that don't cancel.
#include "exp.h"
#include "forms.h"
#include "log.h"

// Beside this, 1 is lost in a square or a sum, and a square is still far from overflow.
#define LARGE (4 / EPSILON)

// (exp|x| + sign exp(-|x|)) / 2. The halving is part of the scaling, so that nothing overflows early.
static real half_exponentials(real x, real sign) {
    int n;
    real unscaled = exp_unscaled(at_most(magnitude(x), EXP2_LIMIT * LN_2), &n), rising = scale(unscaled, n - 1);
    return rising + quotient(0.25f * sign, at_most(rising, LARGE));
}

PURE real cosh(real x) { return half_exponentials(x, 1); }

PURE real sinh(real x) {
    real a = magnitude(x);
    return with_sign(a < 1 ? multiply_add(sinh_tail(a * a), a * a * a, a) : half_exponentials(x, -1), x);
}

PURE real tanh(real x) {
    real e = exp_minus_one(2 * at_most(magnitude(x), 20));
    return with_sign(magnitude(x) < EPSILON ? x : quotient(e, e + 2), x);
}

// log1p(a + a^2 / (1 + sqrt(1 + a^2))), which tends to log(2a).
PURE real asinh(real x) {
    real a = magnitude(x), excess = multiply_add(a, quotient(a, 1 + root(multiply_add(a, a, 1))), a);
    return with_sign(log_one_plus(a > LARGE || a < EPSILON ? a : excess, a > LARGE ? 1 : 0), x);
}

// log1p(t + sqrt(t^2 + 2t)) with t = x - 1, which tends to log(2x).
PURE real acosh(real x) {
    real t = x - 1, excess = t + root(multiply_add(t, t, 2 * t));
    return x < 1 ? NAN : log_one_plus(x > LARGE ? x : excess, x > LARGE ? 1 : 0);
}

// log1p(2a / (1 - a)) / 2.
PURE real atanh(real x) {
    real a = magnitude(x), result = 0.5f * log_one_plus(quotient(2 * a, 1 - a), 0);
    return with_sign(a < EPSILON ? a : a < 1 ? result : a == 1 ? INFINITY : NAN, x);
}

LONG1(cosh)
LONG1(sinh)
LONG1(tanh)
LONG1(asinh)
LONG1(acosh)
LONG1(atanh)
