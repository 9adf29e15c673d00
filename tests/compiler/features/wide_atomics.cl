// 64-bit atomics lose no update and no carry, also where they take a lock and all lanes want the same one.
//@ run tally 512/128
//@   inout long 0 0 0 -1 0 -> long 2199023255040 -2199023255040 2194728288256 -512 512
//@   out long (549755813760 -549755813760 -127)*4
//@ shape tally >=3 OpAtomicCompareExchange in loops with --without int64-atomics
kernel void tally(global long *totals, global long *per_group)
{
    local long sums[3];
    long me = get_global_id(0), share = 0xffffffff;
    if (get_local_id(0) < 3) sums[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(&totals[0], share);
    atom_add(&sums[0], share);
    for (long seen = 0, old; (old = atom_cmpxchg(&totals[1], seen, seen - share)) != seen;) seen = old;
    for (long seen = 0, old; (old = atom_cmpxchg(&sums[1], seen, seen - share)) != seen;) seen = old;
    atom_max((global ulong *)&totals[2], (ulong)me << 32);
    atom_and(&totals[3], ~me);
    atom_inc(&totals[4]);
    atom_min(&sums[2], -(long)get_local_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < 3) per_group[3 * get_group_id(0) + get_local_id(0)] = sums[get_local_id(0)];
}
