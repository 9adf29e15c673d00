// Each work-item fetches another's word, through a local argument whose size depends on k.
kernel void tile(global uint *a, uint k, local uint *tiles)
{
    local uint *mine = tiles + k % 3 * 1024;
    size_t i = get_global_id(0), me = get_local_id(0), other = get_local_size(0) - 1 - me;
    mine[other] = a[i - me + other];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    a[i] = mine[me] * 31 + k;
}
