// Macros that write a built-in once for many types and widths.
#pragma once
#include "intrinsics.h"

#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)

// Each calls `M(width, ...)`. A scalar's width is empty, so `float##width` names the type.
#define FOR_VECTOR_WIDTHS(M, ...) \
    M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)
#define FOR_WIDTHS(M, ...) M(, __VA_ARGS__) FOR_VECTOR_WIDTHS(M, __VA_ARGS__)

// Each calls `M(space, ...)`.
#define FOR_WRITABLE_SPACES(M, ...) M(global, __VA_ARGS__) M(local, __VA_ARGS__) M(private, __VA_ARGS__)
#define FOR_READABLE_SPACES(M, ...) FOR_WRITABLE_SPACES(M, __VA_ARGS__) M(constant, __VA_ARGS__)

// Repeats the statement that follows with `lane` from 0 to `width` - 1, as straight-line code.
#define EACH_LANE(width) _Pragma("unroll") for (int lane = 0; lane < width; lane++)

// Vector forms of a scalar function with result type R and operand types A, B and C.
#define LANEWISE1_(n, R, name, A) \
    PURE R##n name(A##n a) { R##n r = 0; EACH_LANE(n) r[lane] = name(a[lane]); return r; }
#define LANEWISE2_(n, R, name, A, B) \
    PURE R##n name(A##n a, B##n b) { R##n r = 0; EACH_LANE(n) r[lane] = name(a[lane], b[lane]); return r; }
#define LANEWISE3_(n, R, name, A, B, C) \
    PURE R##n name(A##n a, B##n b, C##n c) { \
        R##n r = 0; EACH_LANE(n) r[lane] = name(a[lane], b[lane], c[lane]); return r; }
#define LANEWISE1(...) FOR_VECTOR_WIDTHS(LANEWISE1_, __VA_ARGS__)
#define LANEWISE2(...) FOR_VECTOR_WIDTHS(LANEWISE2_, __VA_ARGS__)
#define LANEWISE3(...) FOR_VECTOR_WIDTHS(LANEWISE3_, __VA_ARGS__)
