// The math functions on halves. Most are the float function, rounded: every half is a normal float, and a float's
// errors are a thousandth of a half's last place. A result that is exact as a float stays exact, or rounds once.
#include "../extremes.h"
#include "through_float.h"

// A name, once declared here, hides the float forms that clang knows. So each macro declares the one that it calls.
#define UNARY_(n, name)           \
    PURE float##n name(float##n); \
    PURE half##n name(half##n x) { return narrow(name(widen(x))); }
#define BINARY_(n, name)                    \
    PURE float##n name(float##n, float##n); \
    PURE half##n name(half##n x, half##n y) { return narrow(name(widen(x), widen(y))); }
#define WITH_INT_(n, name)                \
    PURE float##n name(float##n, int##n); \
    PURE half##n name(half##n x, int##n k) { return narrow(name(widen(x), k)); }
#define UNARY(name) FOR_WIDTHS(UNARY_, name)
#define BINARY(name) FOR_WIDTHS(BINARY_, name)
#define WITH_INT(name) FOR_WIDTHS(WITH_INT_, name)

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh) UNARY(atanpi)
UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanh) UNARY(tanpi)
UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(logb)
UNARY(cbrt) UNARY(erf) UNARY(erfc) UNARY(lgamma) UNARY(tgamma)
UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(round) UNARY(trunc)
BINARY(atan2) BINARY(atan2pi) BINARY(hypot) BINARY(pow) BINARY(powr)
BINARY(fdim) BINARY(fmod) BINARY(remainder) BINARY(maxmag) BINARY(minmag)
WITH_INT(ldexp) WITH_INT(pown) WITH_INT(rootn)

// The hardware's float instructions are close enough for these.
PURE half __vulcl_divide(half x, half y) { return __vulcl_hardware_divide((float)x, (float)y); }
PURE half sqrt(half x) { return __vulcl_hardware_sqrt((float)x); }
PURE half rsqrt(half x) { return __vulcl_hardware_rsqrt((float)x); }

PURE half fabs(half x) { return __builtin_elementwise_abs(x); }
PURE half copysign(half x, half y) { return __builtin_elementwise_copysign(x, y); }
PURE half fmin(half x, half y) { return checked_extreme(__vulcl_hardware_min(x, y)); }
PURE half fmax(half x, half y) { return checked_extreme(__vulcl_hardware_max(x, y)); }
PURE half nan(ushort code) { return as_half((ushort)(0x7e00 | (code & 0x3ff))); }

PURE half mad(half a, half b, half c) {
#pragma OPENCL FP_CONTRACT ON
    return a * b + c;
}

// A product of halves is exact as a float, and a sum rounded to odd there rounds rightly to half.
PURE half fma(half a, half b, half c) {
    if (__vulcl_has_fused_fma16()) return __vulcl_hardware_fma(a, b, c);
    float product = (float)a * (float)b, sum = product + (float)c, from_c = sum - product;
    float error = (product - (sum - from_c)) + ((float)c - from_c);
    int bits = as_int(sum), inward = (bits ^ as_int(error)) >> 31;
    return as_float(error < 0 || error > 0 ? (bits + inward) | 1 : bits);
}

// Maps halves to integers of the same order, with both zeros at 0.
static int rank(half x) { return as_short(x) < 0 ? -(as_short(x) & SHRT_MAX) : as_short(x); }

PURE half nextafter(half x, half y) {
    int from = rank(x), to = rank(y), next = from < to ? from + 1 : from - 1;
    ushort stepped = next == 0 ? as_ushort(x) & 0x8000 : next < 0 ? 0x8000 - next : next;
    return x != x || y != y ? x + y : from == to ? y : as_half(stepped);
}

LANEWISE1(half, sqrt, half)
LANEWISE1(half, rsqrt, half)
LANEWISE1(half, fabs, half)
LANEWISE1(half, nan, ushort)
LANEWISE2(half, copysign, half, half)
LANEWISE2(half, fmin, half, half)
LANEWISE2(half, fmax, half, half)
LANEWISE2(half, nextafter, half, half)
LANEWISE3(half, mad, half, half, half)
LANEWISE3(half, fma, half, half, half)
SPREAD_LAST(half, fmin)
SPREAD_LAST(half, fmax)

#define ILOGB(n, ...)            \
    PURE int##n ilogb(float##n); \
    PURE int##n ilogb(half##n x) { return ilogb(widen(x)); }
FOR_WIDTHS(ILOGB)

#define LDEXP(n, ...) PURE half##n ldexp(half##n x, int k) { return ldexp(x, (int##n)k); }
FOR_VECTOR_WIDTHS(LDEXP)

// A fraction that would round up to 1 becomes the half before it.
#define BELOW_ONE(x) ((x) > 0x1.ffcp-1f ? 0x1.ffcp-1f : (x))

#define WITH_HALF_OUT(space, n, name, FINISH)              \
    OVERLOAD float##n name(float##n, private float##n *);  \
    OVERLOAD half##n name(half##n x, space half##n *out) { \
        float##n second, first = name(widen(x), &second);  \
        *out = narrow(second);                             \
        return narrow(FINISH(first));                      \
    }
#define WITH_INT_OUT(space, n, name)                  \
    OVERLOAD float##n name(float##n, space int##n *); \
    OVERLOAD half##n name(half##n x, space int##n *out) { return narrow(name(widen(x), out)); }
#define WITH_POINTERS(space, n)                                        \
    WITH_HALF_OUT(space, n, fract, BELOW_ONE)                          \
    WITH_HALF_OUT(space, n, modf, )                                    \
    WITH_HALF_OUT(space, n, sincos, )                                  \
    WITH_INT_OUT(space, n, frexp)                                      \
    WITH_INT_OUT(space, n, lgamma_r)                                   \
    OVERLOAD float##n remquo(float##n, float##n, space int##n *);      \
    OVERLOAD half##n remquo(half##n x, half##n y, space int##n *out) { \
        return narrow(remquo(widen(x), widen(y), out));                \
    }
#define IN_EVERY_SPACE(n, ...) FOR_WRITABLE_SPACES(WITH_POINTERS, n)
FOR_WIDTHS(IN_EVERY_SPACE)
