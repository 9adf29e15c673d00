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

// Vector forms whose last operands are scalars that stand for every lane.
#define SPREAD_LAST_(n, T, name) PURE T##n name(T##n a, T b) { return name(a, (T##n)b); }
#define SPREAD_LAST_TWO_(n, T, name) PURE T##n name(T##n a, T b, T c) { return name(a, (T##n)b, (T##n)c); }
#define SPREAD_LAST(...) FOR_VECTOR_WIDTHS(SPREAD_LAST_, __VA_ARGS__)
#define SPREAD_LAST_TWO(...) FOR_VECTOR_WIDTHS(SPREAD_LAST_TWO_, __VA_ARGS__)

// Each calls `M(type, signed type, unsigned type, ...)`, all three of one size.
#define FOR_INTEGERS(M, ...)                                                    \
    M(char, char, uchar, __VA_ARGS__) M(uchar, char, uchar, __VA_ARGS__)        \
    M(short, short, ushort, __VA_ARGS__) M(ushort, short, ushort, __VA_ARGS__)  \
    M(int, int, uint, __VA_ARGS__) M(uint, int, uint, __VA_ARGS__)              \
    M(long, long, ulong, __VA_ARGS__) M(ulong, long, ulong, __VA_ARGS__)
#define FOR_FLOATS(M, ...) \
    M(half, short, ushort, __VA_ARGS__) M(float, int, uint, __VA_ARGS__) M(double, long, ulong, __VA_ARGS__)
#define FOR_TYPES(M, ...) FOR_INTEGERS(M, __VA_ARGS__) FOR_FLOATS(M, __VA_ARGS__)

// Constant facts about an integer type.
#define BITS(T) (8 * (int)sizeof(T))
#define IS_SIGNED(T) ((T)-1 < 0)
#define HIGHEST(T) ((T)(ULONG_MAX >> (64 - BITS(T) + IS_SIGNED(T))))
#define LOWEST(T) ((T)~HIGHEST(T))
