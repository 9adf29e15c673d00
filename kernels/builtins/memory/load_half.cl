// `vload_half` and its vector forms. A half is read as a `ushort` and widened exactly, denormals included.
#include "types.h"

static PURE float widen(ushort bits) {
    uint magnitude = bits & 0x7fff;
    uint rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    uint normal = (magnitude << 13) + (rebias << 23);
    uint denormal = as_uint((float)magnitude * 0x1p-24f);
    return as_float((magnitude < 0x400 ? denormal : normal) | (uint)(bits & 0x8000) << 16);
}

#define WIDEN(n, ...) static LANEWISE1_(n, float, widen, ushort)
FOR_VECTOR_WIDTHS(WIDEN)

#define VECTOR(n, space)                                                  \
    OVERLOAD float##n vload_half##n(size_t offset, const space half *p) { \
        return widen(vload##n(offset, (const space ushort *)p));          \
    }
#define ALIGNED(n, space)                                                  \
    OVERLOAD float##n vloada_half##n(size_t offset, const space half *p) { \
        return widen(((const space ushort##n *)p)[offset]);                \
    }

#define SPACE(space, ...)                                                                                     \
    OVERLOAD float vload_half(size_t offset, const space half *p) {                                           \
        return widen(((const space ushort *)p)[offset]);                                                      \
    }                                                                                                         \
    FOR_VECTOR_WIDTHS(VECTOR, space) ALIGNED(2, space) ALIGNED(4, space) ALIGNED(8, space) ALIGNED(16, space) \
    /* The fourth half may lie outside the buffer. */                                                         \
    OVERLOAD float3 vloada_half3(size_t offset, const space half *p) {                                        \
        return (float3)(vloada_half2(2 * offset, p), vload_half(4 * offset + 2, p));                          \
    }
FOR_READABLE_SPACES(SPACE)
