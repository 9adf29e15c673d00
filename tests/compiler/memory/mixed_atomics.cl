// A 64-bit atomic widens the words of the local array; 32-bit atomics and narrow stores must still be whole.
//@ requires cl_khr_int64_base_atomics
//@ run mixed 64/64
//@   out long 0x4000000040 64 -63 2016
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

kernel void mixed(global long *out)
{
    local long wide;
    local int pair[2];
    local char ids[64];
    int me = get_local_id(0);
    if (me == 0) wide = pair[0] = pair[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(&wide, 0x100000001);
    atomic_inc(&pair[0]);
    atomic_min(&pair[1], -me);
    ids[me] = me;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me) return;
    out[0] = wide;
    out[1] = pair[0];
    out[2] = pair[1];
    out[3] = 0;
    for (int i = 0; i < 64; i++) out[3] += ids[i];
}
