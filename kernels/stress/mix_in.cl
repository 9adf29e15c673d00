kernel void mix_in(global uint *a, global const uint *b, uint k)
{
    size_t i = get_global_id(0);
    a[i] = a[i] * 31 + b[i] + k;
}
