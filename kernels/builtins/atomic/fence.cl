// The C11 fence.
#include "orders.h"

// Sequentially consistent fences all update this word, which puts them in one order.
static global uint turn __asm__("vulcl.turn");

OVERLOAD void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order == SEQ_CST && scope != memory_scope_work_item) {
        fence(flags | CLK_GLOBAL_MEM_FENCE, scope);
        __atomic_fetch_add(&turn, 1, __ATOMIC_RELAXED);
        fence(flags | CLK_GLOBAL_MEM_FENCE, scope);
    } else if (order != memory_order_relaxed) {
        fence(flags, scope);
    }
}
