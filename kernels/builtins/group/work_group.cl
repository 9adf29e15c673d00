// The work-group collective functions. Each sub-group works out its own part, and leaves it in local memory.
//
// A second barrier ends each function, so that the next may use that memory.
#include "combine.h"

// Room for one value of each sub-group.
PURE local ulong *__vulcl_group_scratch(void);

#define SLOTS(T) ((local T *)__vulcl_group_scratch())

// `of_first` combines the partial results of the first sub-groups in a fixed order, so that all work-items get the same
// rounding.
#define OPERATION(T, op, identity, ...)                                                       \
    static OVERLOAD T of_first_##op(T part, bool is_writer, uint count) {                     \
        if (is_writer) SLOTS(T)[__vulcl_subgroup_id()] = part;                                \
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);                                                 \
        T all = identity;                                                                     \
        for (uint index = 0; index < count; index++) all = apply_##op(all, SLOTS(T)[index]);  \
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);                                                 \
        return all;                                                                           \
    }                                                                                         \
    static OVERLOAD T of_earlier_##op(T inclusive) {                                          \
        return of_first_##op(inclusive, LANE == FULL_SIZE - 1, __vulcl_subgroup_id());        \
    }                                                                                         \
    OVERLOAD T work_group_reduce_##op(T x) {                                                  \
        return of_first_##op(reduce_##op(x), LANE == 0, sub_groups_for(group_items()));       \
    }                                                                                         \
    OVERLOAD T work_group_scan_inclusive_##op(T x) {                                          \
        T inclusive = scan_inclusive_##op(x);                                                 \
        return apply_##op(of_earlier_##op(inclusive), inclusive);                             \
    }                                                                                         \
    OVERLOAD T work_group_scan_exclusive_##op(T x) {                                          \
        T exclusive = scan_exclusive_##op(x);                                                 \
        return apply_##op(of_earlier_##op(apply_##op(exclusive, x)), exclusive);              \
    }

#define BROADCAST(T)                                                                                      \
    OVERLOAD T work_group_broadcast(T value, size_t x, size_t y, size_t z) {                              \
        if (get_local_id(0) == x && get_local_id(1) == y && get_local_id(2) == z) *SLOTS(T) = value;      \
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);                                                             \
        value = *SLOTS(T);                                                                                \
        __vulcl_barrier(CLK_LOCAL_MEM_FENCE);                                                             \
        return value;                                                                                     \
    }                                                                                                     \
    OVERLOAD T work_group_broadcast(T value, size_t x, size_t y) { return work_group_broadcast(value, x, y, 0); } \
    OVERLOAD T work_group_broadcast(T value, size_t x) { return work_group_broadcast(value, x, 0, 0); }

// Only SPIR-V has the products, the bitwise and logical operations, and the narrow integers.
#define INTEGER_TYPE(T, ...) INTEGER(OPERATION, T) BROADCAST(T)
#define FLOAT_TYPE(T, ...) FLOAT(OPERATION, T) BROADCAST(T)
FOR_INTEGERS(INTEGER_TYPE)
FOR_FLOATS(FLOAT_TYPE)

#define LOGICAL_FORM(form, op) OVERLOAD int form##_logical_##op(int x) { return form##_##op((int)(x != 0)) & 1; }
#define LOGICAL(op) \
    LOGICAL_FORM(work_group_reduce, op) LOGICAL_FORM(work_group_scan_inclusive, op) LOGICAL_FORM(work_group_scan_exclusive, op)
LOGICAL(and)
LOGICAL(or)
LOGICAL(xor)

OVERLOAD int work_group_any(int predicate) { return work_group_reduce_max((uint)(predicate != 0)); }
OVERLOAD int work_group_all(int predicate) { return !work_group_any(!predicate); }
