// Integer sums and differences that don't overflow.
#include "types.h"

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max

// The sum of two numbers is twice their common bits plus their differing bits.
#define WIDTH(n, T, U)                                                                                     \
    PURE U##n abs_diff(T##n a, T##n b) { return as_##U##n((T##n)MAX(a, b)) - as_##U##n((T##n)MIN(a, b)); } \
    PURE T##n hadd(T##n a, T##n b) { return (a & b) + ((a ^ b) >> 1); }                                    \
    PURE T##n rhadd(T##n a, T##n b) { return (a | b) - ((a ^ b) >> 1); }
#define TYPE(T, S, U, ...) FOR_WIDTHS(WIDTH, T, U)
FOR_INTEGERS(TYPE)

// clang 19 promotes a narrow scalar to `int` first, where it doesn't saturate. It leaves vectors alone.
#if __clang_major__ < 22
#define ON_SCALARS(builtin, T, a, b) builtin((T##2)a, (T##2)b).x
#else
#define ON_SCALARS(builtin, T, a, b) builtin(a, b)
#endif
#define SATURATING_VECTOR(n, T, name) PURE T##n name(T##n a, T##n b) { return __builtin_elementwise_##name(a, b); }
#define SATURATING(T, S, U, name)                 \
    FOR_VECTOR_WIDTHS(SATURATING_VECTOR, T, name) \
    PURE T name(T a, T b) { return ON_SCALARS(__builtin_elementwise_##name, T, a, b); }
FOR_INTEGERS(SATURATING, add_sat)
FOR_INTEGERS(SATURATING, sub_sat)

#define ABS(n, S, U)                                                                \
    PURE U##n abs(S##n x) { return as_##U##n((S##n)__builtin_elementwise_abs(x)); } \
    PURE U##n abs(U##n x) { return x; }
FOR_WIDTHS(ABS, char, uchar)
FOR_WIDTHS(ABS, short, ushort)
FOR_WIDTHS(ABS, int, uint)
FOR_WIDTHS(ABS, long, ulong)
