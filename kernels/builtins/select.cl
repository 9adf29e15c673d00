// `select` and `bitselect`.
#include "types.h"

// A vector chooses by each lane's top bit, and a scalar by its whole value. A true choice in each lane is one
// instruction, where `?:` on vectors would be made of masks.
#define VECTOR_SELECT(n, T, S, U)                               \
    PURE T##n select(T##n a, T##n b, S##n c) {                  \
        EACH_LANE(n) a[lane] = c[lane] < 0 ? b[lane] : a[lane]; \
        return a;                                               \
    }                                                           \
    PURE T##n select(T##n a, T##n b, U##n c) { return select(a, b, as_##S##n(c)); }

#define BITSELECT(n, T, U)                                                         \
    PURE T##n bitselect(T##n a, T##n b, T##n c) {                                  \
        U##n bits = as_##U##n(a) ^ ((as_##U##n(a) ^ as_##U##n(b)) & as_##U##n(c)); \
        return as_##T##n(bits);                                                    \
    }

#define TYPE(T, S, U, ...)                             \
    PURE T select(T a, T b, S c) { return c ? b : a; } \
    PURE T select(T a, T b, U c) { return c ? b : a; } \
    FOR_VECTOR_WIDTHS(VECTOR_SELECT, T, S, U) FOR_WIDTHS(BITSELECT, T, U)
FOR_TYPES(TYPE)
