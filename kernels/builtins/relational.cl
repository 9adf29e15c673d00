// Comparisons and tests of floats. OpenCL C's operators already give 1 for scalars and -1 for vectors.
#include "types.h"

// Classes are read from the bits, so they hold on a device that makes no promise about NaNs and denormals.
#define MAGNITUDE(n, S, x) (as_##S##n(x) & HIGHEST(S))

#define TESTS(n, R, T, S, least)                                                            \
    PURE R isequal(T##n a, T##n b) { return a == b; }                                       \
    PURE R isnotequal(T##n a, T##n b) { return a != b; }                                    \
    PURE R isgreater(T##n a, T##n b) { return a > b; }                                      \
    PURE R isgreaterequal(T##n a, T##n b) { return a >= b; }                                \
    PURE R isless(T##n a, T##n b) { return a < b; }                                         \
    PURE R islessequal(T##n a, T##n b) { return a <= b; }                                   \
    PURE R islessgreater(T##n a, T##n b) { return (a < b) | (a > b); }                      \
    PURE R isfinite(T##n x) { return MAGNITUDE(n, S, x) < as_##S((T)INFINITY); }            \
    PURE R isinf(T##n x) { return MAGNITUDE(n, S, x) == as_##S((T)INFINITY); }              \
    PURE R isnan(T##n x) { return MAGNITUDE(n, S, x) > as_##S((T)INFINITY); }               \
    PURE R isnormal(T##n x) { return isfinite(x) & (MAGNITUDE(n, S, x) >= as_##S(least)); } \
    PURE R isunordered(T##n a, T##n b) { return isnan(a) | isnan(b); }                      \
    PURE R isordered(T##n a, T##n b) { return !isunordered(a, b); }                         \
    PURE R signbit(T##n x) { return as_##S##n(x) < (S)0; }

#define VECTOR_TESTS(n, T, S, least) TESTS(n, S##n, T, S, least)
#define TYPE(...) TESTS(, int, __VA_ARGS__) FOR_VECTOR_WIDTHS(VECTOR_TESTS, __VA_ARGS__)
TYPE(half, short, HALF_MIN)
TYPE(float, int, FLT_MIN)
TYPE(double, long, DBL_MIN)

// These test the top bit of each lane.
#define REDUCE(T, name, op)                                        \
    PURE int name(T x) { return x < 0; }                           \
    PURE int name(T##2 x) { return name((T)(x.x op x.y)); }        \
    PURE int name(T##3 x) { return name((T)(x.x op x.y op x.z)); } \
    PURE int name(T##4 x) { return name(x.lo op x.hi); }           \
    PURE int name(T##8 x) { return name(x.lo op x.hi); }           \
    PURE int name(T##16 x) { return name(x.lo op x.hi); }
#define ANY_ALL(T) REDUCE(T, any, |) REDUCE(T, all, &)
ANY_ALL(char)
ANY_ALL(short)
ANY_ALL(int)
ANY_ALL(long)
