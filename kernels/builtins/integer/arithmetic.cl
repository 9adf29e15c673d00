// Integer sums and differences that don't overflow.
#include "types.h"

#define MIN __builtin_elementwise_min
#define MAX __builtin_elementwise_max

// The sum of two numbers is twice their common bits plus their differing bits.
#define WIDTH(n, T, U)                                                                                     \
    PURE U##n abs_diff(T##n a, T##n b) { return as_##U##n((T##n)MAX(a, b)) - as_##U##n((T##n)MIN(a, b)); } \
    PURE T##n add_sat(T##n a, T##n b) { return __builtin_elementwise_add_sat(a, b); }                      \
    PURE T##n sub_sat(T##n a, T##n b) { return __builtin_elementwise_sub_sat(a, b); }                      \
    PURE T##n hadd(T##n a, T##n b) { return (a & b) + ((a ^ b) >> 1); }                                    \
    PURE T##n rhadd(T##n a, T##n b) { return (a | b) - ((a ^ b) >> 1); }
#define TYPE(T, S, U, ...) FOR_WIDTHS(WIDTH, T, U)
FOR_INTEGERS(TYPE)

#define ABS(n, S, U)                                                                \
    PURE U##n abs(S##n x) { return as_##U##n((S##n)__builtin_elementwise_abs(x)); } \
    PURE U##n abs(U##n x) { return x; }
FOR_WIDTHS(ABS, char, uchar)
FOR_WIDTHS(ABS, short, ushort)
FOR_WIDTHS(ABS, int, uint)
FOR_WIDTHS(ABS, long, ulong)
