// Geometric functions.
#include "types.h"

#pragma OPENCL FP_CONTRACT ON

#define ABS __builtin_elementwise_abs
#define COPYSIGN __builtin_elementwise_copysign

#define PRODUCTS(T, ...)                                                      \
    PURE T dot(T a, T b) { return a * b; }                                    \
    PURE T dot(T##2 a, T##2 b) { return a.y * b.y + dot(a.x, b.x); }          \
    PURE T dot(T##3 a, T##3 b) { return a.z * b.z + dot(a.xy, b.xy); }        \
    PURE T dot(T##4 a, T##4 b) { return a.w * b.w + dot(a.xyz, b.xyz); }      \
    PURE T##3 cross(T##3 a, T##3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; } \
    PURE T##4 cross(T##4 a, T##4 b) { return (T##4)(cross(a.xyz, b.xyz), 0); }
FOR_FLOATS(PRODUCTS)

// The sum of squares is first taken as it stands. It is good unless it overflowed, or is so small that a square lost
// to underflow could matter: below `least`. The vector is then scaled by a power of two, `up` or `down` twice over.
// `normalize` applies one of the two to the vector and one to its factor, so that neither leaves the normal range.
#define NORM(n, T, least, greatest, up, down)                                           \
    PURE T length(T##n p) {                                                             \
        T sum = dot(p, p), unscale = 1;                                                 \
        if (!(sum >= least && sum <= greatest)) {                                       \
            p *= sum < least ? up * up : down * down;                                   \
            unscale = sum < least ? 1 / (up * up) : 1 / (down * down);                  \
            sum = dot(p, p);                                                            \
        }                                                                               \
        return sqrt(sum) * unscale;                                                     \
    }                                                                                   \
    PURE T##n normalize(T##n p) {                                                       \
        T sum = dot(p, p), scale = 1;                                                   \
        if (!(sum >= least && sum <= greatest)) {                                       \
            scale = sum < least ? up : down;                                            \
            p *= scale;                                                                 \
            sum = dot(p * scale, p * scale);                                            \
            if (sum > greatest) {                                                       \
                /* Infinite elements share the direction equally. */                    \
                EACH_LANE(n) p[lane] = COPYSIGN((T)(ABS(p[lane]) > greatest), p[lane]); \
                sum = dot(p, p);                                                        \
                scale = 1;                                                              \
            }                                                                           \
            if (sum == 0) sum = 1;                                                      \
        }                                                                               \
        return p * (rsqrt(sum) * scale);                                                \
    }                                                                                   \
    PURE T distance(T##n a, T##n b) { return length(a - b); }

#define NORMS(T, ...)                                                       \
    PURE T length(T p) { return ABS(p); }                                   \
    PURE T normalize(T p) { return p != p ? p : COPYSIGN((T)(p != 0), p); } \
    PURE T distance(T a, T b) { return ABS(a - b); }                        \
    NORM(2, T, __VA_ARGS__) NORM(3, T, __VA_ARGS__) NORM(4, T, __VA_ARGS__)
NORMS(float, 0x1p-96f, FLT_MAX, 0x1p50f, 0x1p-33f)
NORMS(double, 0x1p-960, DBL_MAX, 0x1p300, 0x1p-260)

#define FAST_NORM(n)                                                                \
    PURE float fast_length(float##n p) { return __vulcl_hardware_sqrt(dot(p, p)); } \
    PURE float fast_distance(float##n a, float##n b) { return fast_length(a - b); } \
    PURE float##n fast_normalize(float##n p) {                                      \
        float sum = dot(p, p);                                                      \
        return p * (sum < FLT_MIN ? 1 : __vulcl_hardware_rsqrt(sum));               \
    }
FAST_NORM() FAST_NORM(2) FAST_NORM(3) FAST_NORM(4)
