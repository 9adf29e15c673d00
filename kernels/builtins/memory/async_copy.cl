// Copies between global and local memory by a whole group.
//
// Each work-item copies its share at once, so an event stands for nothing, and waiting is a barrier.
#include "types.h"

OVERLOAD void wait_group_events(int count, private event_t *events) {
    __vulcl_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// clang 19 calls it with a generic pointer in every version of the language, and so do the binaries that it made.
void _Z17wait_group_eventsiPU3AS49ocl_event(int count, __attribute__((address_space(4))) void *events) {
    wait_group_events(count, (private event_t *)0);
}

static uint group_size(void) {
    return __vulcl_dispatch_group_size(0) * __vulcl_dispatch_group_size(1) * __vulcl_dispatch_group_size(2);
}

// The count fits 32 bits, as local memory holds that many elements. The stride is that of the global side.
#define COPY(T, Element, to_space, from_space, to_index, from_index)                                                \
    OVERLOAD event_t async_work_group_strided_copy(to_space T *to, const from_space T *from, size_t count,          \
                                                   size_t stride, event_t event) {                                  \
        for (uint i = get_local_linear_id(); i < (uint)count; i += group_size())                                    \
            ((to_space Element *)to)[to_index] = ((const from_space Element *)from)[from_index];                    \
        return event;                                                                                               \
    }                                                                                                               \
    OVERLOAD event_t async_work_group_copy(to_space T *to, const from_space T *from, size_t count, event_t event) { \
        return async_work_group_strided_copy(to, from, count, 1, event);                                            \
    }

// `prefetch` is a hint that Vulkan can't pass on.
#define COPIES(T, Element)                         \
    COPY(T, Element, local, global, i, i * stride) \
    COPY(T, Element, global, local, i * stride, i) \
    OVERLOAD void prefetch(const global T *p, size_t count) {}

// A vector of three is copied as one of four.
#define TYPE(T, ...) \
    COPIES(T, T) COPIES(T##2, T##2) COPIES(T##3, T##4) COPIES(T##4, T##4) COPIES(T##8, T##8) COPIES(T##16, T##16)
FOR_TYPES(TYPE)
