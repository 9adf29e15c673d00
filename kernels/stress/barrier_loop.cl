// Loops whose condition lives in local memory. The bound on `iterations` ends them even where they are miscompiled.
#define COUNT(slot)                                    \
    if (get_local_id(0) == 0)                          \
        counters[slot] = 0;                            \
    barrier(CLK_LOCAL_MEM_FENCE);                      \
    while (counters[slot] <= k % 8 && iterations < 1000) {   \
        barrier(CLK_LOCAL_MEM_FENCE);                  \
        if (get_local_id(0) == 0)                      \
            counters[slot]++;                          \
        iterations++;                                        \
        barrier(CLK_LOCAL_MEM_FENCE);                  \
    }

kernel void barrier_loop(global uint *a, uint k, local uint *counters)
{
    uint iterations = 0;
    COUNT(0)
    COUNT(1)
    COUNT(63)
    a[get_global_id(0)] = a[get_global_id(0)] * 31 + iterations;
}
