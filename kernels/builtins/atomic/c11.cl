// The C11 atomics. Their private forms serve generic pointers.
#include "orders.h"

// `Bits` is the integer type that the operation works in.
#define BITS_AT(space, Bits) ((volatile space Bits *)p)
#define APPLY(space, T, Bits, builtin) T old = as_##T(builtin(BITS_AT(space, Bits), as_##Bits(value), __ATOMIC_RELAXED))

// The order on failure is never the stronger of the two.
#define COMPARE_EXCHANGE(expected_space, space, T, Bits, name)                                                   \
    OVERLOAD bool name##_explicit(volatile space atomic_##T *p, expected_space T *expected, T value,             \
                                  memory_order order, memory_order failure, memory_scope scope) {                \
        Bits seen = as_##Bits(*expected);                                                                        \
        ORDERED(space, bool swapped = __atomic_compare_exchange_n(BITS_AT(space, Bits), &seen, as_##Bits(value), \
                                                                  false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));   \
        if (!swapped) *expected = as_##T(seen);                                                                  \
        return swapped;                                                                                          \
    }                                                                                                            \
    OVERLOAD bool name##_explicit(volatile space atomic_##T *p, expected_space T *expected, T value,             \
                                  memory_order order, memory_order failure) {                                    \
        return name##_explicit(p, expected, value, order, failure, memory_scope_device);                         \
    }                                                                                                            \
    OVERLOAD bool name(volatile space atomic_##T *p, expected_space T *expected, T value) {                      \
        return name##_explicit(p, expected, value, SEQ_CST, SEQ_CST);                                            \
    }

#define ACCESS(space, T, Bits)                                                                                   \
    OVERLOAD void atomic_init(volatile space atomic_##T *p, T value) { *(space T *)p = value; }                  \
    OVERLOAD T atomic_load_explicit(volatile space atomic_##T *p, memory_order order, memory_scope scope) {      \
        ORDERED(space, Bits bits = order == SEQ_CST ? __atomic_fetch_or(BITS_AT(space, Bits), 0, __ATOMIC_RELAXED) \
                                                    : __atomic_load_n(BITS_AT(space, Bits), __ATOMIC_RELAXED));  \
        return as_##T(bits);                                                                                     \
    }                                                                                                            \
    SHORTER_FORMS(T, atomic_load, (volatile space atomic_##T *p), (p))                                           \
    UPDATE(space, T, T, atomic_exchange, APPLY(space, T, Bits, __atomic_exchange_n))                             \
    OVERLOAD void atomic_store_explicit(volatile space atomic_##T *p, T value, memory_order order,               \
                                        memory_scope scope) {                                                    \
        atomic_exchange_explicit(p, value, order, scope);                                                        \
    }                                                                                                            \
    SHORTER_FORMS(void, atomic_store, (volatile space atomic_##T *p, T value), (p, value))                       \
    FOR_WRITABLE_SPACES(COMPARE_EXCHANGE, space, T, Bits, atomic_compare_exchange_strong)                        \
    FOR_WRITABLE_SPACES(COMPARE_EXCHANGE, space, T, Bits, atomic_compare_exchange_weak)

#define FETCH(space, T, Operand, operation) \
    UPDATE(space, T, Operand, atomic_fetch_##operation, APPLY(space, T, T, __atomic_fetch_##operation))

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
    SHORTER_FORMS(bool, atomic_flag_test_and_set, (volatile space atomic_flag *p), (p))                \
    OVERLOAD void atomic_flag_clear_explicit(volatile space atomic_flag *p, memory_order order,        \
                                             memory_scope scope) {                                     \
        atomic_store_explicit(p, 0, order, scope);                                                     \
    }                                                                                                  \
    SHORTER_FORMS(void, atomic_flag_clear, (volatile space atomic_flag *p), (p))

IN_SPACE(global)
IN_SPACE(local)
IN_SPACE(private)
