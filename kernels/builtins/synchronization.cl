// Barriers and fences.
#include "intrinsics.h"

OVERLOAD void barrier(cl_mem_fence_flags flags) { __vulcl_barrier(flags); }
OVERLOAD void work_group_barrier(cl_mem_fence_flags flags) { __vulcl_barrier(flags); }

OVERLOAD void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    // The barrier itself orders memory only within the group.
    bool beyond_group = scope > memory_scope_work_group;
    if (beyond_group) __vulcl_fence(flags);
    __vulcl_barrier(flags);
    if (beyond_group) __vulcl_fence(flags);
}

// OpenCL asks only that these order memory within a group, but programs also use them to pass data between groups.
OVERLOAD void mem_fence(cl_mem_fence_flags flags) { __vulcl_fence(flags); }
OVERLOAD void read_mem_fence(cl_mem_fence_flags flags) { __vulcl_fence(flags); }
OVERLOAD void write_mem_fence(cl_mem_fence_flags flags) { __vulcl_fence(flags); }
