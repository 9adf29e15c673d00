// The C11 atomics that OpenCL C 3.0 has without optional features: those that name both order and scope.
//
// Each is a relaxed operation on the object's bits, with the widest scope of its address space, between the fences
// that its order calls for.
#include "types.h"

static void fence_before(memory_order order) {
    if (order >= memory_order_release) __vulcl_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

static void fence_after(memory_order order) {
    if (order != memory_order_relaxed && order != memory_order_release)
        __vulcl_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// `Bits` is the integer type that the operation works in.
#define UPDATE(space, T, Bits, Operand, name, builtin)                                                     \
    OVERLOAD T name(volatile space atomic_##T *p, Operand value, memory_order order, memory_scope scope) { \
        fence_before(order);                                                                               \
        Bits old = builtin((volatile space Bits *)p, as_##Bits(value), __ATOMIC_RELAXED);                  \
        fence_after(order);                                                                                \
        return as_##T(old);                                                                                \
    }

// The order on failure is never the stronger of the two.
#define COMPARE_EXCHANGE(expected_space, space, T, Bits, name)                                               \
    OVERLOAD bool name(volatile space atomic_##T *p, expected_space T *expected, T value,                    \
                       memory_order success, memory_order failure, memory_scope scope) {                     \
        Bits seen = as_##Bits(*expected);                                                                    \
        fence_before(success);                                                                               \
        bool swapped = __atomic_compare_exchange_n((volatile space Bits *)p, &seen, as_##Bits(value), false, \
                                                   __ATOMIC_RELAXED, __ATOMIC_RELAXED);                      \
        fence_after(success);                                                                                \
        if (!swapped) *expected = as_##T(seen);                                                              \
        return swapped;                                                                                      \
    }

#define ACCESS(space, T, Bits)                                                                              \
    OVERLOAD void atomic_init(volatile space atomic_##T *p, T value) { *(space T *)p = value; }             \
    OVERLOAD T atomic_load_explicit(volatile space atomic_##T *p, memory_order order, memory_scope scope) { \
        Bits bits = __atomic_load_n((volatile space Bits *)p, __ATOMIC_RELAXED);                            \
        fence_after(order);                                                                                 \
        return as_##T(bits);                                                                                \
    }                                                                                                       \
    OVERLOAD void atomic_store_explicit(volatile space atomic_##T *p, T value, memory_order order,          \
                                        memory_scope scope) {                                               \
        fence_before(order);                                                                                \
        __atomic_store_n((volatile space Bits *)p, as_##Bits(value), __ATOMIC_RELAXED);                     \
    }                                                                                                       \
    UPDATE(space, T, Bits, T, atomic_exchange_explicit, __atomic_exchange_n)                                \
    FOR_WRITABLE_SPACES(COMPARE_EXCHANGE, space, T, Bits, atomic_compare_exchange_strong_explicit)          \
    FOR_WRITABLE_SPACES(COMPARE_EXCHANGE, space, T, Bits, atomic_compare_exchange_weak_explicit)

#define FETCH(space, T, Operand, operation) \
    UPDATE(space, T, T, Operand, atomic_fetch_##operation##_explicit, __atomic_fetch_##operation)

#define INTEGER(space, T)                                                                           \
    ACCESS(space, T, T)                                                                             \
    FETCH(space, T, T, add) FETCH(space, T, T, sub) FETCH(space, T, T, min) FETCH(space, T, T, max) \
    FETCH(space, T, T, and) FETCH(space, T, T, or) FETCH(space, T, T, xor)

#define IN_SPACE(space)                                                                                \
    INTEGER(space, int) INTEGER(space, uint) INTEGER(space, long) INTEGER(space, ulong)                \
    ACCESS(space, float, uint) ACCESS(space, double, ulong)                                            \
    /* An `atomic_uintptr_t` moves by a `ptrdiff_t`. */                                                \
    FETCH(space, uintptr_t, ptrdiff_t, add) FETCH(space, uintptr_t, ptrdiff_t, sub)                    \
    OVERLOAD bool atomic_flag_test_and_set_explicit(volatile space atomic_flag *p, memory_order order, \
                                                    memory_scope scope) {                              \
        return atomic_exchange_explicit(p, 1, order, scope);                                           \
    }                                                                                                  \
    OVERLOAD void atomic_flag_clear_explicit(volatile space atomic_flag *p, memory_order order,        \
                                             memory_scope scope) {                                     \
        atomic_store_explicit(p, 0, order, scope);                                                     \
    }

IN_SPACE(global)
IN_SPACE(local)
