// cl_khr_integer_dot_product. Four products of bytes can't overflow an `int`, so only the accumulation saturates.
#include "types.h"

#define DOT(R, A, B, signs)                                                                                \
    PURE R dot(A##4 a, B##4 b) {                                                                           \
        if (__vulcl_has_dot_product()) return __vulcl_dot_##signs(as_uint(a), as_uint(b));                 \
        return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                              \
    }                                                                                                      \
    PURE R dot_acc_sat(A##4 a, B##4 b, R sum) { return add_sat(dot(a, b), sum); }                          \
    PURE R dot_4x8packed_##signs##_##R(uint a, uint b) { return dot(as_##A##4(a), as_##B##4(b)); }         \
    PURE R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R sum) {                                    \
        return dot_acc_sat(as_##A##4(a), as_##B##4(b), sum);                                               \
    }
DOT(uint, uchar, uchar, uu)
DOT(int, char, char, ss)
DOT(int, uchar, char, us)
DOT(int, char, uchar, su)
