// Work-item functions. One launch may be several Vulkan dispatches, so ids are a base plus the dispatch's own.
#include "intrinsics.h"

// `value` is an expression in the constant `d`; `outside` is the answer for a dimension that can't exist.
#define BY_DIMENSION(name, outside, value)                   \
    PURE size_t name(uint dimension) {                       \
        size_t result = outside;                             \
        if (dimension == 0) { enum { d = 0 }; result = value; } \
        if (dimension == 1) { enum { d = 1 }; result = value; } \
        if (dimension == 2) { enum { d = 2 }; result = value; } \
        return result;                                       \
    }

BY_DIMENSION(get_global_id, 0, __vulcl_global_id_base(d) + __vulcl_dispatch_global_id(d))
BY_DIMENSION(get_group_id, 0, __vulcl_group_id_base(d) + __vulcl_dispatch_group_id(d))
BY_DIMENSION(get_local_id, 0, __vulcl_dispatch_local_id(d))
BY_DIMENSION(get_global_offset, 0, __vulcl_global_offset(d))
BY_DIMENSION(get_global_size, 1, __vulcl_global_size(d))
BY_DIMENSION(get_num_groups, 1, __vulcl_group_count(d))
BY_DIMENSION(get_local_size, 1, __vulcl_dispatch_group_size(d))
BY_DIMENSION(get_enqueued_local_size, 1, __vulcl_enqueued_group_size(d))

PURE uint get_work_dim(void) { return __vulcl_dimensions(); }

PURE size_t get_global_linear_id(void) {
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

PURE size_t get_local_linear_id(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}
