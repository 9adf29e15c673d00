// The atomics of OpenCL C 1.x: `atomic_*` on 32 bits, `atom_*` on 32 and 64. They order no other access.
#include "types.h"

#define UPDATE(space, T, name, builtin) \
    OVERLOAD T name(volatile space T *p, T value) { return builtin(p, value, __ATOMIC_RELAXED); }

#define ATOMICS(space, T, prefix)                                                                    \
    UPDATE(space, T, prefix##_add, __atomic_fetch_add)                                               \
    UPDATE(space, T, prefix##_sub, __atomic_fetch_sub)                                               \
    UPDATE(space, T, prefix##_min, __atomic_fetch_min)                                               \
    UPDATE(space, T, prefix##_max, __atomic_fetch_max)                                               \
    UPDATE(space, T, prefix##_and, __atomic_fetch_and)                                               \
    UPDATE(space, T, prefix##_or, __atomic_fetch_or)                                                 \
    UPDATE(space, T, prefix##_xor, __atomic_fetch_xor)                                               \
    UPDATE(space, T, prefix##_xchg, __atomic_exchange_n)                                             \
    OVERLOAD T prefix##_inc(volatile space T *p) { return prefix##_add(p, (T)1); }                   \
    OVERLOAD T prefix##_dec(volatile space T *p) { return prefix##_sub(p, (T)1); }                   \
    OVERLOAD T prefix##_cmpxchg(volatile space T *p, T expected, T value) {                          \
        __atomic_compare_exchange_n(p, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
        return expected;                                                                             \
    }

#define IN_SPACE(space)                                                         \
    ATOMICS(space, int, atomic) ATOMICS(space, uint, atomic)                    \
    ATOMICS(space, int, atom) ATOMICS(space, uint, atom)                        \
    ATOMICS(space, long, atom) ATOMICS(space, ulong, atom)                      \
    OVERLOAD float atomic_xchg(volatile space float *p, float value) {          \
        return as_float(atomic_xchg((volatile space uint *)p, as_uint(value))); \
    }

IN_SPACE(global)
IN_SPACE(local)
