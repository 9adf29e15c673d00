// Counts how often each byte occurs. A group counts its share in local memory, then adds that to the totals.
kernel void histogram(global const uchar *bytes, uint length, global uint *totals)
{
    local uint counts[256];
    for (uint value = get_local_id(0); value < 256; value += get_local_size(0))
        counts[value] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = get_global_id(0); i < length; i += get_global_size(0))
        atomic_inc(&counts[bytes[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint value = get_local_id(0); value < 256; value += get_local_size(0))
        atomic_add(&totals[value], counts[value]);
}
