// Functions that take a value from another work-item of the sub-group.
#include "lanes.h"

#define BROADCASTS(T)                                                                                      \
    OVERLOAD T sub_group_broadcast(T value, uint lane) { return from_lane(value, lane); }                  \
    OVERLOAD T sub_group_non_uniform_broadcast(T value, uint lane) { return from_lane(value, lane); }

#define VECTOR(n, T) BROADCASTS(T##n)

// Each calls `from_lane` with a lane that is an expression in `n`.
#define SHUFFLE(T, name, lane) OVERLOAD T sub_group_##name(T value, uint n) { return from_lane(value, lane); }

#define TYPE(T, ...)                                                                                \
    BROADCASTS(T) FOR_VECTOR_WIDTHS(VECTOR, T)                                                      \
    SHUFFLE(T, shuffle, n) SHUFFLE(T, shuffle_xor, LANE ^ n)                                        \
    SHUFFLE(T, shuffle_up, LANE - n) SHUFFLE(T, shuffle_down, LANE + n)                             \
    OVERLOAD T sub_group_broadcast_first(T value) { return from_lane(value, ctz(ACTIVE_LANES)); }   \
    OVERLOAD T sub_group_rotate(T value, int delta) { return from_lane(value, LANE + delta); }      \
    OVERLOAD T sub_group_clustered_rotate(T value, int delta, uint count) {                         \
        return from_lane(value, (LANE & -count) | ((LANE + delta) & (count - 1)));                  \
    }
FOR_TYPES(TYPE)
