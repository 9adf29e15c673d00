// Arithmetic on integers of 128 bits, which the compiler holds as a `lo` and a `hi` half. As with narrower ones, a
// quotient by zero and a shift that is too long give some value.
#include "types.h"

typedef ulong2 wide;
#define ROUTINE __attribute__((const))

ROUTINE wide __vulcl_wide_from_unsigned(ulong n) { return (wide)(n, 0); }
ROUTINE wide __vulcl_wide_from_signed(long n) { return (wide)(n, n >> 63); }

ROUTINE wide __vulcl_wide_and(wide a, wide b) { return a & b; }
ROUTINE wide __vulcl_wide_or(wide a, wide b) { return a | b; }
ROUTINE wide __vulcl_wide_xor(wide a, wide b) { return a ^ b; }
ROUTINE wide __vulcl_wide_add(wide a, wide b) { return (wide)(a.lo + b.lo, a.hi + b.hi + (a.lo + b.lo < a.lo)); }
ROUTINE wide __vulcl_wide_sub(wide a, wide b) { return (wide)(a.lo - b.lo, a.hi - b.hi - (a.lo < b.lo)); }
ROUTINE wide __vulcl_wide_mul(wide a, wide b) { return (wide)(a.lo * b.lo, mul_hi(a.lo, b.lo) + a.lo * b.hi + a.hi * b.lo); }

// OpenCL C takes a shift's count modulo 64.
ROUTINE wide __vulcl_wide_shl(wide a, wide count) {
    uint n = count.lo;
    return n & 64 ? (wide)(0, a.lo << n) : (wide)(a.lo << n, a.hi << n | a.lo >> 1 >> ~n);
}
ROUTINE wide __vulcl_wide_lshr(wide a, wide count) {
    uint n = count.lo;
    return n & 64 ? (wide)(a.hi >> n, 0) : (wide)(a.lo >> n | a.hi << 1 << ~n, a.hi >> n);
}
ROUTINE wide __vulcl_wide_ashr(wide a, wide count) {
    uint n = count.lo;
    long high = a.hi;
    return n & 64 ? (wide)(high >> n, high >> 63) : (wide)(__vulcl_wide_lshr(a, count).lo, high >> n);
}

static bool is_below(wide a, wide b) { return a.hi < b.hi || (a.hi == b.hi && a.lo < b.lo); }

// Negative, zero or positive, as `a` is below, at or above `b`.
ROUTINE int __vulcl_wide_order_unsigned(wide a, wide b) { return is_below(b, a) - is_below(a, b); }
ROUTINE int __vulcl_wide_order_signed(wide a, wide b) {
    return __vulcl_wide_order_unsigned(a ^ (wide)(0, LONG_MIN), b ^ (wide)(0, LONG_MIN));
}

static bool is_negative(wide a) { return (long)a.hi < 0; }
static wide negated_if(bool condition, wide a) { return condition ? __vulcl_wide_sub(0, a) : a; }
static wide magnitude(wide a) { return negated_if(is_negative(a), a); }
static int leading_zeros(wide a) { return a.hi ? clz(a.hi) : 64 + clz(a.lo); }

// The quotient in `lo`, and the remainder in `hi`. Most `long long`s fit one half. Others take a step for each bit.
static ulong4 divided(wide rest, wide divisor) {
    if ((rest.hi | divisor.hi) == 0) {
        ulong nonzero = max(divisor.lo, 1ul), quotient = rest.lo / nonzero;
        return (ulong4)(quotient, 0, rest.lo - quotient * nonzero, 0);
    }
    wide quotient = 0;
    for (int place = min(leading_zeros(divisor) - leading_zeros(rest), 127); place >= 0; place--) {
        wide part = __vulcl_wide_shl(divisor, place);
        bool fits = !is_below(rest, part);
        rest = fits ? __vulcl_wide_sub(rest, part) : rest;
        quotient = __vulcl_wide_shl(quotient, 1) | (wide)(fits, 0);
    }
    return (ulong4)(quotient, rest);
}

ROUTINE wide __vulcl_wide_udiv(wide a, wide b) { return divided(a, b).lo; }
ROUTINE wide __vulcl_wide_urem(wide a, wide b) { return divided(a, b).hi; }
ROUTINE wide __vulcl_wide_sdiv(wide a, wide b) { return negated_if(is_negative(a ^ b), divided(magnitude(a), magnitude(b)).lo); }
ROUTINE wide __vulcl_wide_srem(wide a, wide b) { return negated_if(is_negative(a), divided(magnitude(a), magnitude(b)).hi); }

// The first 64 bits round as the whole does, if the last of them is set where any later one is.
#define CONVERSIONS(T)                                                                         \
    ROUTINE T __vulcl_wide_unsigned_to_##T(wide a) {                                           \
        int dropped = 64 - clz(a.hi);                                                          \
        bool is_inexact = dropped > 0 && a.lo << (64 - dropped) != 0;                          \
        return ldexp((T)(__vulcl_wide_lshr(a, dropped).lo | is_inexact), dropped);             \
    }                                                                                          \
    ROUTINE T __vulcl_wide_signed_to_##T(wide a) {                                             \
        T size = __vulcl_wide_unsigned_to_##T(magnitude(a));                                   \
        return is_negative(a) ? -size : size;                                                  \
    }                                                                                          \
    ROUTINE wide __vulcl_wide_from_##T(T x) {                                                  \
        T high = floor(fabs(x) * 0x1p-64f);                                                    \
        return negated_if(x < 0, (wide)(convert_ulong_sat(fabs(x) - high * 0x1p64f), convert_ulong_sat(high))); \
    }
CONVERSIONS(float)
CONVERSIONS(double)
