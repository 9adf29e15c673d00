// `min`, `max` and `clamp`, for integers and floats. On floats a NaN gives the other operand, as `clamp` requires.
#include "extremes.h"
#include "types.h"

#define INTEGER_WIDTH(n, T)                                                   \
    PURE T##n min(T##n a, T##n b) { return __builtin_elementwise_min(a, b); } \
    PURE T##n max(T##n a, T##n b) { return __builtin_elementwise_max(a, b); }
#define INTEGER(T, ...) FOR_WIDTHS(INTEGER_WIDTH, T)
FOR_INTEGERS(INTEGER)

#define FLOAT(T, ...)                                                            \
    PURE T min(T a, T b) { return checked_extreme(__vulcl_hardware_min(a, b)); } \
    PURE T max(T a, T b) { return checked_extreme(__vulcl_hardware_max(a, b)); } \
    LANEWISE2(T, min, T, T) LANEWISE2(T, max, T, T)
FOR_FLOATS(FLOAT)

#define CLAMP(n, T) PURE T##n clamp(T##n x, T##n low, T##n high) { return min(max(x, low), high); }
#define DERIVED(T, ...) FOR_WIDTHS(CLAMP, T) SPREAD_LAST(T, min) SPREAD_LAST(T, max) SPREAD_LAST_TWO(T, clamp)
FOR_TYPES(DERIVED)
