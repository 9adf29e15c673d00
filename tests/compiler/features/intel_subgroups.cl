// Intel's sub-group functions. The results are made to be the same for any size of sub-group.
//@ requires cl_intel_subgroups
#define NAME(x) intel_sub##_group_##x

// Each line gives the work-item's own id.
//@ run shuffles 64/64
//@   out int 0..64 0..64 0..64 0..64 0..64
kernel void shuffles(global int *out)
{
    int me = get_global_id(0), size = get_max_sub_group_size(), lane = get_sub_group_local_id(), first = me - lane;
    out[me] = NAME(shuffle)((float3)(0, 0, first + size - 1 - lane), size - 1 - lane).z;
    out[64 + me] = NAME(shuffle_xor)((ulong)(me ^ 3) << 32, 3u) >> 32;
    out[128 + me] = NAME(shuffle_down)((short2)me, (short2)(me + size), lane / 2 + 1).y - (lane / 2 + 1);
    out[192 + me] = NAME(shuffle_up)((char)(me - size), (char)me, 3u) + 3;
    out[256 + me] = NAME(broadcast)((uchar)me, 0u) + NAME(scan_exclusive_add)((short)1);
}

// Blocks are copied by way of local memory, and each element is checked against its place.
//@ run blocks 64/64
//@   in ushort 0..256
//@   out ushort 0..256
//@   out int 1*64
kernel void blocks(global const ushort *in, global ushort *out, global int *is_right)
{
    local ulong between[64];
    uint me = get_global_id(0), size = get_max_sub_group_size(), lane = get_sub_group_local_id(), first = me - lane;
    // Only the first lane's address counts.
    ushort4 rows = NAME(block_read_us4)(in + 4 * me);
    is_right[me] = all(convert_uint4(rows) == 4 * first + lane + size * (uint4)(0, 1, 2, 3));
    NAME(block_write_us4)((local ushort *)(between + first), rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    NAME(block_write2)((global uint *)out + 2 * first, NAME(block_read_ui2)((local uint *)(between + first)));
    is_right[me] &= NAME(block_read_ul)(between + first) == ((global const ulong *)in)[me];
    is_right[me] &= NAME(block_read_uc8)((global const uchar *)(in + 4 * first)).s0 == (lane % 2 ? 0 : 4 * first + lane / 2);
}
