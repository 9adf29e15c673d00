// The extensions that OpenCL C 3.1 took in are there, and so are the optional features of 3.0.
//@ requires __opencl_c_subgroups
//@ options -cl-std=CL3.1 -Werror
#if __OPENCL_C_VERSION__ != CL_VERSION_3_1 || !defined __opencl_c_generic_address_space || !defined __opencl_c_int64
#error
#endif

//@ run promoted 2/2
//@   out uint 10 0x80000000 10 1 1 0 0 0x40000000 10 0 0 1
//@ prints 2 -1
kernel void promoted(global uint *out)
{
    uint lane = get_sub_group_local_id();
    out += 6 * lane;
    out[0] = bitfield_extract_unsigned(0xa0u, 4 + 4 * lane, 4);
    out[1] = bit_reverse(1 + lane);
    out[2] = dot((uchar4)(1, 2, 3, 4), (uchar4)1);
    out[3] = sub_group_shuffle_xor(lane, 1);
    out[4] = sub_group_clustered_rotate(lane, 1, 2);
    out[5] = sub_group_reduce_min((uchar)0) + lane;
    if (lane == 0) printf("%zu %td\n", get_global_size(0), (ptrdiff_t)-1);
}
