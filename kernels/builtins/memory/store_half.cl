// `vstore_half` and its vector forms, from floats and doubles, in each rounding mode.
#include "convert/rounding.h"

NARROWING(float_to_half, ushort, 11, 16, float, uint, FLT_MANT_DIG, FLT_MAX_EXP)
NARROWING(to_half, ushort, 11, 16, double, ulong, DBL_MANT_DIG, DBL_MAX_EXP)

// The usual case, in half the instructions: no shift depends on the value.
static PURE ushort nearest_half(float x) {
    uint magnitude = as_uint(x) & INT_MAX;
    uint rebiased = magnitude - ((127 - 15) << 23);
    uint normal = min((rebiased + 0xfff + (magnitude >> 13 & 1)) >> 13, 0x7c00u);
    // The floats from 0.5 on are as far apart as denormal halves, so this sum does the rounding.
    uint denormal = as_uint(as_float(magnitude) + 0.5f) - as_uint(0.5f);
    uint bits = magnitude < as_uint(0x1p-14f) ? denormal : magnitude > as_uint(INFINITY) ? 0x7e00 : normal;
    return bits | (as_uint(x) >> 16 & 0x8000);
}

static PURE ushort to_half(float x, enum rounding mode) {
    return mode == TO_EVEN ? nearest_half(x) : float_to_half(x, mode);
}

#define TO_HALVES(n, T)                                         \
    static PURE ushort##n to_half(T##n x, enum rounding mode) { \
        ushort##n r = 0;                                        \
        EACH_LANE(n) r[lane] = to_half(x[lane], mode);          \
        return r;                                               \
    }
FOR_VECTOR_WIDTHS(TO_HALVES, float)
FOR_VECTOR_WIDTHS(TO_HALVES, double)

#define VECTOR(n, space, T, suffix, mode)                                        \
    OVERLOAD void vstore_half##n##suffix(T##n x, size_t offset, space half *p) { \
        vstore##n(to_half(x, mode), offset, (space ushort *)p);                  \
    }
#define ALIGNED(n, space, T, suffix, mode)                                        \
    OVERLOAD void vstorea_half##n##suffix(T##n x, size_t offset, space half *p) { \
        ((space ushort##n *)p)[offset] = to_half(x, mode);                        \
    }

#define STORES(space, T, suffix, mode)                                          \
    OVERLOAD void vstore_half##suffix(T x, size_t offset, space half *p) {      \
        ((space ushort *)p)[offset] = to_half(x, mode);                         \
    }                                                                           \
    FOR_VECTOR_WIDTHS(VECTOR, space, T, suffix, mode)                           \
    ALIGNED(2, space, T, suffix, mode) ALIGNED(4, space, T, suffix, mode)       \
    ALIGNED(8, space, T, suffix, mode) ALIGNED(16, space, T, suffix, mode)      \
    /* The fourth half is left as it is. */                                     \
    OVERLOAD void vstorea_half3##suffix(T##3 x, size_t offset, space half *p) { \
        vstorea_half2##suffix(x.xy, 2 * offset, p);                             \
        vstore_half##suffix(x.z, 4 * offset + 2, p);                            \
    }

#define SPACE(space, T)                                                                         \
    STORES(space, T, , TO_EVEN) STORES(space, T, _rte, TO_EVEN) STORES(space, T, _rtz, TO_ZERO) \
    STORES(space, T, _rtp, UPWARD) STORES(space, T, _rtn, DOWNWARD)
FOR_WRITABLE_SPACES(SPACE, float)
FOR_WRITABLE_SPACES(SPACE, double)
