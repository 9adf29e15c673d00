// Orders and scopes. A C11 atomic is a relaxed operation, with the widest scope of its address space, between the
// fences that its order calls for.
//
// Vulkan has no sequential consistency. So here such an operation always writes, even a load, and both acquires and
// releases. Each then synchronises with the next on its object, so no two work-items can see them in different orders.
#pragma once
#include "types.h"

// Orders this work-item's accesses as its group sees them.
OVERLOAD void __vulcl_group_fence(cl_mem_fence_flags flags);

#define SEQ_CST ((memory_order)__ATOMIC_SEQ_CST)

static inline void fence(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope == memory_scope_device || scope == __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES) __vulcl_fence(flags);
    else __vulcl_group_fence(flags);
}

static inline void fence_before(memory_order order, memory_scope scope) {
    if (order >= memory_order_release) fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, scope);
}

static inline void fence_after(memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed && order != memory_order_release)
        fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, scope);
}

// The scope that an operation on an object in each space needs: no other group can see any but a global one.
#define SCOPE_global scope
#define SCOPE_local memory_scope_work_group
#define SCOPE_private memory_scope_work_group

// Runs a statement between the fences for the `order` and `scope` at hand.
#define ORDERED(space, statement) fence_before(order, SCOPE_##space); statement; fence_after(order, SCOPE_##space)

// The forms of `name_explicit` that leave out its scope, and its order too. The macro's last two arguments are lists in
// parentheses.
#define SPREAD(...) __VA_ARGS__
#define SHORTER_FORMS(R, name, parameters, arguments)                               \
    OVERLOAD R name##_explicit(SPREAD parameters, memory_order order) {             \
        return name##_explicit(SPREAD arguments, order, memory_scope_device);       \
    }                                                                               \
    OVERLOAD R name(SPREAD parameters) { return name##_explicit(SPREAD arguments, SEQ_CST); }

// A function whose result is `old`, which `statement` declares.
#define UPDATE(space, T, Operand, name, statement)                                                                    \
    OVERLOAD T name##_explicit(volatile space atomic_##T *p, Operand value, memory_order order, memory_scope scope) { \
        ORDERED(space, statement);                                                                                    \
        return old;                                                                                                   \
    }                                                                                                                 \
    SHORTER_FORMS(T, name, (volatile space atomic_##T *p, Operand value), (p, value))
