// 64-bit atomics where the device has none. Each holds one of a table of locks, which its address chooses.
//
// The lanes of a sub-group may run in step, so one that has the lock must not wait for the others to get it. It therefore
// works inside the loop in which they try. Then all lanes meet and try to unlock, which only it can. Whether a lane leaves
// depends on what that read, so no compiler can part the lanes: NVIDIA's would let those without the lock spin first.
#include "orders.h"

#define FENCE_local __vulcl_group_fence(CLK_LOCAL_MEM_FENCE)
#define FENCE_global __vulcl_fence(CLK_GLOBAL_MEM_FENCE)

// `count` is a power of two. Only a compare-exchange has a `b`.
#define LOCKED(space, name, result)                                                                             \
    ulong __vulcl_locked_##name##_##space(volatile space ulong *p, ulong a, ulong b, volatile space uint *locks, \
                                          uint count) {                                                         \
        volatile space uint *lock = locks + ((uint)((size_t)p / sizeof *p) & (count - 1));                      \
        ulong old = 0;                                                                                          \
        uint expected;                                                                                          \
        do {                                                                                                    \
            uint is_busy = __atomic_exchange_n(lock, 1, __ATOMIC_RELAXED);                                      \
            if (!is_busy) {                                                                                     \
                FENCE_##space;                                                                                  \
                old = *p;                                                                                       \
                ulong next = result;                                                                            \
                if (next != old) *p = next;                                                                     \
                FENCE_##space;                                                                                  \
            }                                                                                                   \
            expected = 1 + is_busy;                                                                             \
        } while (!__atomic_compare_exchange_n(lock, &expected, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED));  \
        return old;                                                                                             \
    }

#define IN_SPACE(space)                                                                                      \
    LOCKED(space, load, old) LOCKED(space, exchange, a) LOCKED(space, compare_exchange, old == a ? b : old)  \
    LOCKED(space, add, old + a) LOCKED(space, sub, old - a)                                                  \
    LOCKED(space, and, old & a) LOCKED(space, or, old | a) LOCKED(space, xor, old ^ a)                       \
    LOCKED(space, min, min((long)old, (long)a)) LOCKED(space, max, max((long)old, (long)a))                  \
    LOCKED(space, umin, min(old, a)) LOCKED(space, umax, max(old, a))
IN_SPACE(global)
IN_SPACE(local)

// Every work-item of the group calls this first.
void __vulcl_clear_locks(volatile local uint *locks, uint count) {
    uint items = get_local_size(0) * get_local_size(1) * get_local_size(2);
    for (uint index = get_local_linear_id(); index < count; index += items) locks[index] = 0;
    __vulcl_barrier(CLK_LOCAL_MEM_FENCE);
}
