// The body of a kernel that combines its ids with each atomic. The sums are exact, so their order doesn't matter.
#define COMBINE(T, all)                                                          \
    local atomic_##T ours;                                                       \
    T id = get_global_id(0);                                                     \
    if (get_local_id(0) == 0) atomic_init(&ours, 0);                             \
    barrier(CLK_LOCAL_MEM_FENCE);                                                \
    atomic_fetch_add_explicit(&ours, get_local_id(0), memory_order_relaxed);     \
    barrier(CLK_LOCAL_MEM_FENCE);                                                \
    atomic_fetch_add(all, id);                                                   \
    atomic_fetch_sub_explicit(all + 1, 0.25f, memory_order_relaxed);             \
    atomic_fetch_min(all + 2, id - 100);                                         \
    atomic_fetch_max(all + 3, id - 100);                                         \
    if (get_local_id(0) == 0) atomic_fetch_add(all + 4, atomic_load(&ours));
