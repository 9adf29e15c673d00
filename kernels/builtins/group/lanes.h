// What the sub-group and work-group functions share. A sub-group is Vulkan's, of at most 64 lanes, so a set of lanes
// is a `ulong`. A kernel that calls any of these intrinsics has its work-items in lanes in order of local linear id.
#pragma once
#include "types.h"

PURE uint __vulcl_subgroup_size(void); // of a full one
PURE uint __vulcl_subgroup_id(void);
PURE uint __vulcl_subgroup_lane(void);
OVERLOAD ulong __vulcl_subgroup_ballot(bool);
OVERLOAD uint __vulcl_subgroup_shuffle(uint value, uint lane);
OVERLOAD void __vulcl_subgroup_barrier(cl_mem_fence_flags flags);

#define FULL_SIZE __vulcl_subgroup_size()
#define LANE __vulcl_subgroup_lane()
#define ACTIVE_LANES __vulcl_subgroup_ballot(true)

static inline uint group_items(void) {
    return __vulcl_dispatch_group_size(0) * __vulcl_dispatch_group_size(1) * __vulcl_dispatch_group_size(2);
}

static inline uint sub_groups_for(uint items) { return (items + FULL_SIZE - 1) / FULL_SIZE; }

// `count` is 1 to 64.
static inline ulong first_lanes(uint count) { return ULONG_MAX >> (64 - count); }
static inline ulong lanes_below(void) { return first_lanes(LANE + 1) >> 1; }

// -1 for no lanes.
static inline int last_of(ulong lanes) { return 63 - (int)clz(lanes); }

#define FROM_LANE(T, U)                                                           \
    static inline OVERLOAD T from_lane(T value, uint lane) {                      \
        return as_##T((U)__vulcl_subgroup_shuffle(as_##U(value), lane % FULL_SIZE)); \
    }
#define FROM_LANE_IN_WORDS(T)                                                     \
    static inline OVERLOAD T from_lane(T value, uint lane) {                      \
        uint2 words = as_uint2(value);                                            \
        return as_##T((uint2)(from_lane(words.x, lane), from_lane(words.y, lane))); \
    }
FROM_LANE(char, uchar) FROM_LANE(uchar, uchar) FROM_LANE(short, ushort) FROM_LANE(ushort, ushort)
FROM_LANE(int, uint) FROM_LANE(uint, uint) FROM_LANE(half, ushort) FROM_LANE(float, uint)
FROM_LANE_IN_WORDS(long) FROM_LANE_IN_WORDS(ulong) FROM_LANE_IN_WORDS(double)

#define VECTOR_FROM_LANE(n, T)                                          \
    static inline OVERLOAD T##n from_lane(T##n value, uint source) {    \
        EACH_LANE(n) value[lane] = from_lane(value[lane], source);      \
        return value;                                                   \
    }
#define VECTORS_FROM_LANE(T, ...) FOR_VECTOR_WIDTHS(VECTOR_FROM_LANE, T)
FOR_TYPES(VECTORS_FROM_LANE)
