// Sub-groups pass different numbers of their own barriers between two of the group's, and meet again after branches.
//@ requires __opencl_c_subgroups
//@ options -cl-std=CL3.0
//@ run uneven 200/200
//@   out int 1*200
//@ run rejoined 200/200
//@   in int 0..200
//@   out int 1*200

kernel void uneven(global int *out)
{
    local int passed[200], done[200];
    int me = get_local_id(0), lane = get_sub_group_local_id(), size = get_sub_group_size(), first = me - lane;
    int value = lane, iterations = get_sub_group_id();
    for (int iteration = 0; iteration < iterations; iteration++) {
        passed[me] = value;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        value = passed[first + (lane + 1) % size];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_sub_group);
    }
    done[me] = value == (lane + iterations) % size;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[me] = done[199 - me];
}

kernel void rejoined(global const int *in, global int *out)
{
    int me = get_local_id(0), sum = 0;
    out[me] = 1;
    if (get_sub_group_id() % 2) return;
    for (int i = 0; i < 200; i++) {
        if (in[i] == me) break;
        if (in[i] % 3 == me % 3) continue;
        sum += in[i];
    }
    if (sum % 2) sum = in[sum % 200];
    out[me] = sub_group_reduce_add(sum < 0 ? 0 : 1) == get_sub_group_size();
}
