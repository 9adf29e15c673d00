// Writes through global, local and private pointers that are chosen for the whole group or for each work-item.
kernel void pointer_choice(global uint *a, global uint *b, uint k)
{
    local uint local_a[64], local_b[64];
    uint private_a[4], private_b[4];
    size_t i = get_global_id(0), me = get_local_id(0);
    for (uint pass = 0; pass < 2; pass++) {
        bool is_a = ((k % 3 == 2 ? me : k % 3) + pass) % 2 == 0;
        global uint *g = is_a ? a : b;
        local uint *l = is_a ? local_a : local_b;
        private uint *p = is_a ? private_a : private_b;
        local_a[me] = local_b[me] = private_a[i % 4] = private_b[i % 4] = 0;
        l[me] = k;
        p[i % 4] = 1000;
        g[i] = g[i] * 31 + local_a[me] - local_b[me] + private_a[i % 4] - private_b[i % 4];
    }
}
