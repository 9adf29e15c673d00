// Common functions, but for `min`, `max` and `clamp`, which min_max.cl has.
#include "types.h"

#pragma OPENCL FP_CONTRACT ON

#define WHOLE(n, T)                                           \
    PURE T##n degrees(T##n x) { return x * (T)(180 / M_PI); } \
    PURE T##n radians(T##n x) { return x * (T)(M_PI / 180); } \
    PURE T##n mix(T##n x, T##n y, T##n a) { return x + (y - x) * a; }

#define SPREAD(n, T)                                                  \
    PURE T##n mix(T##n x, T##n y, T a) { return mix(x, y, (T##n)a); } \
    PURE T##n step(T edge, T##n x) { return step((T##n)edge, x); }    \
    PURE T##n smoothstep(T low, T high, T##n x) { return smoothstep((T##n)low, (T##n)high, x); }

#define COMMON(T, ...)                                                                                \
    PURE T step(T edge, T x) { return x < edge ? (T)0 : (T)1; }                                       \
    PURE T sign(T x) { return x != x ? 0 : __builtin_elementwise_copysign(x == 0 ? (T)0 : (T)1, x); } \
    PURE T smoothstep(T low, T high, T x) {                                                           \
        T t = __vulcl_hardware_min(__vulcl_hardware_max((x - low) / (high - low), (T)0), (T)1);       \
        return t * t * (3 - 2 * t);                                                                   \
    }                                                                                                 \
    LANEWISE1(T, sign, T) LANEWISE2(T, step, T, T) LANEWISE3(T, smoothstep, T, T, T)                  \
    FOR_WIDTHS(WHOLE, T) FOR_VECTOR_WIDTHS(SPREAD, T)
FOR_FLOATS(COMMON)
