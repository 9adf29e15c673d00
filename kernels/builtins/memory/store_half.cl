// `vstore_half` and its vector forms, from floats and doubles, in each rounding mode.
#include "convert/rounding.h"

NARROWING(to_half, ushort, 11, 16, float, uint, FLT_MANT_DIG, FLT_MAX_EXP)
NARROWING(to_half, ushort, 11, 16, double, ulong, DBL_MANT_DIG, DBL_MAX_EXP)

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
