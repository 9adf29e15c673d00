// Work-items that share words and bytes. Every loop has a bound, whatever the others do.

// Each byte gets eight different values, of one bit each: from distant work-items in the first half, and from
// neighbours in the second.
kernel void racing_bytes(global uchar *bytes)
{
    uint i = get_global_id(0), half_size = get_global_size(0) / 8;
    bytes[i % half_size] = 1 << (i / half_size);
    bytes[half_size + i / 8] = 1 << (i % 8);
}

#ifdef POLL
#define RELAXED memory_order_relaxed, memory_scope_device
#define ROUNDS 20000

// The first group sets a flag, which the others poll. Each of those gives 1 if it had to wait for the flag, and 2 if it
// still missed the flag long after the store. They learn of that from a word that they add 0 to, which no cache can
// answer, and have no fence, which would clear the cache.
kernel void poll(global atomic_uint *words, global uint *out)
{
    global atomic_uint *flag = words, *arrived = words + 64, *is_stored = words + 128;
    if (get_group_id(0) == 0) {
        for (uint round = 0; round < ROUNDS / 4; round++)
            if (atomic_fetch_add_explicit(arrived, 0, RELAXED) == get_num_groups(0) - 1) break;
        atomic_store_explicit(flag, 1, RELAXED);
        atomic_fetch_add_explicit(is_stored, 1, memory_order_release, memory_scope_device);
        return;
    }
    uint is_set = atomic_load_explicit(flag, RELAXED), waited = !is_set, late_rounds = 0;
    atomic_fetch_add_explicit(arrived, 1, RELAXED);
    for (uint round = 0; round < ROUNDS && !is_set; round++) {
        late_rounds += atomic_fetch_add_explicit(is_stored, 0, RELAXED);
        is_set = atomic_load_explicit(flag, RELAXED);
    }
    out[get_group_id(0)] = is_set ? waited : late_rounds > ROUNDS / 4 ? 2 : 0;
}
#endif
