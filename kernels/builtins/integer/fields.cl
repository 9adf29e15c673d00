// cl_khr_extended_bit_ops. A field may be empty, and may be the whole value.
#include "types.h"

// The vector forms, in which the offset and the count stay scalars.
#define INSERT(n, T)                                                                        \
    PURE T##n bitfield_insert(T##n base, T##n field, uint offset, uint count) {             \
        EACH_LANE(n) base[lane] = bitfield_insert(base[lane], field[lane], offset, count);  \
        return base;                                                                        \
    }
#define EXTRACT(n, R, name, T)                                      \
    PURE R##n name(T##n base, uint offset, uint count) {            \
        R##n field = 0;                                             \
        EACH_LANE(n) field[lane] = name(base[lane], offset, count); \
        return field;                                               \
    }

// Both extractions raise the field to the top, and shift it down as their result's sign demands.
#define EXTRACTION(R, name, T, U)                                                                   \
    PURE R name(T base, uint offset, uint count) {                                                  \
        return count == 0 ? 0 : (R)((U)base << (BITS(T) - offset - count)) >> (BITS(T) - count);    \
    }                                                                                               \
    FOR_VECTOR_WIDTHS(EXTRACT, R, name, T)

#define TYPE(T, S, U, size)                                                           \
    PURE T bitfield_insert(T base, T field, uint offset, uint count) {                \
        U mask = count == 0 ? 0 : HIGHEST(U) >> (BITS(T) - count) << offset;          \
        return (base & ~mask) | ((U)field << offset & mask);                          \
    }                                                                                 \
    FOR_VECTOR_WIDTHS(INSERT, T)                                                      \
    EXTRACTION(S, bitfield_extract_signed, T, U)                                      \
    EXTRACTION(U, bitfield_extract_unsigned, T, U)                                    \
    PURE T bit_reverse(T base) { return __builtin_bitreverse##size(base); }           \
    LANEWISE1(T, bit_reverse, T)
#define SIZE(T, size) TYPE(T, T, u##T, size) TYPE(u##T, T, u##T, size)
SIZE(char, 8)
SIZE(short, 16)
SIZE(int, 32)
SIZE(long, 64)
