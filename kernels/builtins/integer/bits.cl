// Integer functions that count and move bits.
#include "types.h"
#include "zeros.h"

#define BITS_OF(T, U, size)                                                      \
    PURE T clz(T x) { return leading_zeros((U)x); }                              \
    PURE T ctz(T x) { return trailing_zeros((U)x); }                             \
    PURE T popcount(T x) { return __builtin_popcountg((U)x); }                   \
    PURE T rotate(T x, T count) { return __builtin_rotateleft##size(x, count); } \
    LANEWISE1(T, clz, T) LANEWISE1(T, ctz, T) LANEWISE1(T, popcount, T) LANEWISE2(T, rotate, T, T)
#define SIZE(T, size) BITS_OF(T, u##T, size) BITS_OF(u##T, u##T, size)
SIZE(char, 8)
SIZE(short, 16)
SIZE(int, 32)
SIZE(long, 64)

#define UPSAMPLE(Wide, T, U)                                                  \
    PURE Wide upsample(T high, U low) { return (Wide)high << BITS(T) | low; } \
    LANEWISE2(Wide, upsample, T, U)
#define UPSAMPLES(Wide, T) UPSAMPLE(Wide, T, u##T) UPSAMPLE(u##Wide, u##T, u##T)
UPSAMPLES(short, char)
UPSAMPLES(int, short)
UPSAMPLES(long, int)
