// Logarithms: 1.5 ULP for base e, and 2.5 ULP for the others.
#include "log.h"
#include "forms.h"

// log(1 + f) times a constant.
static real log_times(real f, real factor, real factor_lo) {
    return multiply_add(f, factor, f * multiply_add(f * log_tail(f), factor, factor_lo));
}

PURE real log(real x) {
    real k, f = log_reduce(x, &k);
    return log_finish(log_assemble(k, f, -0.0f), x);
}

PURE real log2(real x) {
    real k, f = log_reduce(x, &k);
    return log_finish(k + log_times(f, LOG2_E, LOG2_E_2), x);
}

PURE real log10(real x) {
    real k, f = log_reduce(x, &k);
    real rest = multiply_add(k, SHORT_LOG10_2_2, log_times(f, LOG10_E, LOG10_E_2));
    return log_finish(multiply_add(k, SHORT_LOG10_2, rest), x);
}

PURE real log1p(real x) { return log_one_plus(x, 0); }

LONG1(log)
LONG1(log2)
LONG1(log10)
LONG1(log1p)
