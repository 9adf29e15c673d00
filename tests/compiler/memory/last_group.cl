// The group that finishes last adds up what all groups wrote. The fences carry the data between groups.
//@ run total 2048/32
//@   out int 2016
//@   out int 0..64
//@   inout int 0 -> int 64
kernel void total(global int *out, volatile global int *partial, global int *finished)
{
    if (get_local_id(0)) return;
    partial[get_group_id(0)] = get_group_id(0);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_inc(finished) != get_num_groups(0) - 1) return;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    int sum = 0;
    for (int i = 0; i < get_num_groups(0); i++) sum += partial[i];
    *out = sum;
}
