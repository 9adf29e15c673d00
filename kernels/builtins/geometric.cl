// Geometric functions.
#include "types.h"

#pragma OPENCL FP_CONTRACT ON

#define PRODUCTS(T, ...)                                                                 \
    PURE T dot(T a, T b) { return a * b; }                                               \
    PURE T dot(T##2 a, T##2 b) { return a.y * b.y + dot(a.x, b.x); }                     \
    PURE T dot(T##3 a, T##3 b) { return a.z * b.z + dot(a.xy, b.xy); }                   \
    PURE T dot(T##4 a, T##4 b) { return a.w * b.w + dot(a.xyz, b.xyz); }                 \
    PURE T##3 cross(T##3 a, T##3 b) { return a.yzx * b.zxy - a.zxy * b.yzx; }            \
    PURE T##4 cross(T##4 a, T##4 b) { return (T##4)(cross(a.xyz, b.xyz), 0); }
FOR_FLOATS(PRODUCTS)
