// NVIDIA's compiler never returns from an empty loop without an exit that stands before a barrier. None is entered.
void trap(uint n)
{
    if (n == 99)
        for (;;) {}
    if (n + get_local_id(0) == 1000)
        for (;;)
            for (uint i = 0; i < n; i++) {}
}

//@ run reverse 64/64
//@   out uint 63..-1:-1
//@   value uint 1
kernel void reverse(global uint *out, uint n)
{
    local uint ids[64];
    ids[get_local_id(0)] = get_local_id(0);
    trap(n);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = ids[63 - get_local_id(0)];
}
