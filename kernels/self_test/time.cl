kernel void copy(global uint4 *to, global const uint4 *from)
{
    to[get_global_id(0)] = from[get_global_id(0)];
}

// Each work-item is short. Each also counts itself, in one of 1,024 counters.
kernel void spin(global uint *counters, global uint *sink)
{
    uint hash = get_global_id(0);
    for (uint iteration = 0; iteration < 10000; iteration++)
        hash = hash * 1664525 + (hash >> 13);
    if (hash == 1) *sink = hash;
    atomic_inc(&counters[get_global_id(0) % 1024]);
}

// One long chain of steps.
kernel void chain(global uint *hash, uint iterations)
{
    uint own = *hash;
    for (uint iteration = 0; iteration < iterations; iteration++)
        own = own * 1664525 + (own >> 13) + 1;
    *hash = own;
}
