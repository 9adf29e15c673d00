// cl_ext_float_atomics. Each is a loop around a compare-exchange, but for sums in global memory on a device that has
// an instruction for them.
#include "orders.h"

PURE bool __vulcl_has_atomic_add32(void);
PURE bool __vulcl_has_atomic_add64(void);

#define LOOP(space, T, Bits, name, result)                                                                    \
    static OVERLOAD T name(volatile space T *p, T value) {                                                    \
        volatile space Bits *bits = (volatile space Bits *)p;                                                 \
        Bits seen = __atomic_load_n(bits, __ATOMIC_RELAXED);                                                  \
        for (;;) {                                                                                            \
            T old = as_##T(seen);                                                                             \
            Bits next = as_##Bits(result);                                                                    \
            if (__atomic_compare_exchange_n(bits, &seen, next, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))    \
                return old;                                                                                   \
        }                                                                                                     \
    }

#define FETCH(space, T, operation, call) UPDATE(space, T, T, atomic_fetch_##operation, T old = call)

// `is_native` says whether the device adds in this space.
#define IN_SPACE(space, T, Bits, is_native)                                                          \
    LOOP(space, T, Bits, add_in_loop, old + value)                                                   \
    LOOP(space, T, Bits, lower, fmin(old, value))                                                    \
    LOOP(space, T, Bits, raise, fmax(old, value))                                                    \
    static OVERLOAD T add(volatile space T *p, T value) {                                            \
        return is_native ? __atomic_fetch_add(p, value, __ATOMIC_RELAXED) : add_in_loop(p, value);   \
    }                                                                                                \
    FETCH(space, T, add, add((volatile space T *)p, value))                                          \
    FETCH(space, T, sub, add((volatile space T *)p, -value))                                         \
    FETCH(space, T, min, lower((volatile space T *)p, value))                                        \
    FETCH(space, T, max, raise((volatile space T *)p, value))

#define TYPE(T, Bits, size)                                   \
    IN_SPACE(global, T, Bits, __vulcl_has_atomic_add##size()) \
    IN_SPACE(local, T, Bits, false) IN_SPACE(private, T, Bits, false)
TYPE(float, uint, 32)
TYPE(double, ulong, 64)
