// Reductions and scans over the active lanes of a sub-group: `reduce_OP`, `scan_inclusive_OP`, `scan_exclusive_OP`,
// and `clustered_OP` over each aligned run of lanes. `apply_OP` is the operation itself.
//
// Types of up to 32 bits use Vulkan's operations. Wider types, which Vulkan may lack, and clusters take log2(n)
// shuffles.
#pragma once
#include "lanes.h"

// An inclusive scan over the `members` among a run of `count` lanes. Each lane's link starts at the member before it
// and jumps twice as far in each step, so the members needn't be neighbours.
#define BY_SHUFFLES(T, op, result)                                                    \
    static inline OVERLOAD T apply_##op(T a, T b) { return result; }                  \
    static inline OVERLOAD T linked_scan_##op(T x, ulong members, uint count) {       \
        int link = last_of(members & lanes_below());                                  \
        for (uint span = 1; span < count; span *= 2) {                                \
            uint source = link < 0 ? LANE : link;                                     \
            T both = apply_##op(from_lane(x, source), x);                             \
            x = link < 0 ? x : both;                                                  \
            link = from_lane(link, source);                                           \
        }                                                                             \
        return x;                                                                     \
    }                                                                                 \
    static inline OVERLOAD T clustered_##op(T x, uint count) {                        \
        count = clamp(count, 1u, FULL_SIZE);                                          \
        ulong members = ACTIVE_LANES & first_lanes(count) << (LANE & -count);         \
        return from_lane(linked_scan_##op(x, members, count), last_of(members));      \
    }

#define WIDE(T, op, identity, result)                                                 \
    BY_SHUFFLES(T, op, result)                                                        \
    static inline OVERLOAD T reduce_##op(T x) { return clustered_##op(x, FULL_SIZE); } \
    static inline OVERLOAD T scan_inclusive_##op(T x) { return linked_scan_##op(x, ACTIVE_LANES, FULL_SIZE); } \
    static inline OVERLOAD T scan_exclusive_##op(T x) {                               \
        int before = last_of(ACTIVE_LANES & lanes_below());                           \
        T theirs = from_lane(scan_inclusive_##op(x), before < 0 ? LANE : before);     \
        return before < 0 ? identity : theirs;                                        \
    }

#define WORD(T, op, identity, result)                                                 \
    BY_SHUFFLES(T, op, result)                                                        \
    OVERLOAD T __vulcl_subgroup_reduce_##op(T);                                       \
    OVERLOAD T __vulcl_subgroup_inclusive_##op(T);                                    \
    OVERLOAD T __vulcl_subgroup_exclusive_##op(T);                                    \
    static inline OVERLOAD T reduce_##op(T x) { return __vulcl_subgroup_reduce_##op(x); }            \
    static inline OVERLOAD T scan_inclusive_##op(T x) { return __vulcl_subgroup_inclusive_##op(x); } \
    static inline OVERLOAD T scan_exclusive_##op(T x) { return __vulcl_subgroup_exclusive_##op(x); }

// A `Word` holds every value of T, but has other limits, which the first lane of an exclusive scan would get.
#define IN_WORD(Word, T, op, identity, result)                                                 \
    BY_SHUFFLES(T, op, result)                                                                 \
    static inline OVERLOAD T reduce_##op(T x) { return reduce_##op((Word)x); }                 \
    static inline OVERLOAD T scan_inclusive_##op(T x) { return scan_inclusive_##op((Word)x); } \
    static inline OVERLOAD T scan_exclusive_##op(T x) { return apply_##op((Word)identity, scan_exclusive_##op((Word)x)); }
#define NARROW(...) IN_WORD(int, __VA_ARGS__)
#define HALF(...) IN_WORD(float, __VA_ARGS__)

// Each calls `M(type, operation, identity, the operation on a and b)`.
#define INTEGER_BASICS(M, T) \
    M(T, add, (T)0, (ulong)a + (ulong)b) M(T, min, HIGHEST(T), a < b ? a : b) M(T, max, LOWEST(T), a < b ? b : a)
#define INTEGER_OTHERS(M, T) \
    M(T, mul, (T)1, (ulong)a * (ulong)b) M(T, and, (T)-1, a & b) M(T, or, (T)0, a | b) M(T, xor, (T)0, a ^ b)
#define FLOAT_BASICS(M, T) M(T, add, (T)0, a + b) M(T, min, (T)INFINITY, fmin(a, b)) M(T, max, (T)-INFINITY, fmax(a, b))
#define FLOAT_OTHERS(M, T) M(T, mul, (T)1, a * b)

#define INTEGER(M, T) INTEGER_BASICS(M, T) INTEGER_OTHERS(M, T)
#define FLOAT(M, T) FLOAT_BASICS(M, T) FLOAT_OTHERS(M, T)
INTEGER(WORD, int) INTEGER(WORD, uint) FLOAT(WORD, float)
INTEGER(WIDE, long) INTEGER(WIDE, ulong) FLOAT(WIDE, double)
INTEGER(NARROW, char) INTEGER(NARROW, uchar) INTEGER(NARROW, short) INTEGER(NARROW, ushort) FLOAT(HALF, half)
