// Signs, comparisons and rounding to an integer, for doubles. All are exact.
#include "parts.h"

ROUTINE double __vulcl_soft_negate(double x) { return as_double(as_ulong(x) ^ SIGN); }
ROUTINE double __vulcl_soft_fabs(double x) { return as_double(magnitude(x)); }
ROUTINE double __vulcl_soft_copysign(double x, double y) { return signed_by(sign_of(y), magnitude(x)); }

// Maps doubles to signed integers of the same order, with both zeros at 0.
PART long rank(double x) { return sign_of(x) ? -magnitude(x) : magnitude(x); }

// The outcomes of a comparison. LLVM's predicates are sets of these.
enum { EQUAL = 1, GREATER = 2, LESS = 4, UNORDERED = 8 };

// Whether the outcome is one of those `wanted`, which is a constant.
ROUTINE bool __vulcl_soft_compare(double x, double y, uint wanted) {
    long a = rank(x), b = rank(y);
    bool holds;
    switch (wanted & ~UNORDERED) {
    case 0: holds = false; break;
    case EQUAL: holds = a == b; break;
    case GREATER: holds = a > b; break;
    case GREATER | EQUAL: holds = a >= b; break;
    case LESS: holds = a < b; break;
    case LESS | EQUAL: holds = a <= b; break;
    case LESS | GREATER: holds = a != b; break;
    default: holds = true;
    }
    bool is_unordered = is_nan(x) || is_nan(y);
    return wanted & UNORDERED ? holds || is_unordered : holds && !is_unordered;
}

// A NaN gives the other operand.
PART double choose(double x, double y, bool prefers_y) { return either(is_nan(x), prefers_y && !is_nan(y)) ? y : x; }
ROUTINE double __vulcl_soft_min(double x, double y) { return choose(x, y, rank(y) < rank(x)); }
ROUTINE double __vulcl_soft_max(double x, double y) { return choose(x, y, rank(y) > rank(x)); }

// The bits after the point are cleared. Adding them all first rounds outward, and a carry moves on into the exponent.
PART double whole(double x, bool outward) {
    int exponent = field_of(x) - BIAS;
    ulong fraction = ((1ul << 52) - 1) >> MIN(exponent, 52);
    ulong under_one = outward && magnitude(x) != 0 ? as_ulong(1.0) : 0;
    return signed_by(sign_of(x), exponent < 0 ? under_one : (magnitude(x) + (outward ? fraction : 0)) & ~fraction);
}

ROUTINE double __vulcl_soft_floor(double x) { return whole(x, sign_of(x)); }
ROUTINE double __vulcl_soft_ceil(double x) { return whole(x, !sign_of(x)); }
